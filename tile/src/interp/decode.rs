//! The form in which the interpreter holds a program: the IR's operations, side by side and checked once.

use ipujit_ir::{AuxOp, Bundle, MainOp, Mode};

use crate::{FaultKind, legality, timing};

/// A bundle, as a context of one mode sees it.
#[derive(Debug)]
pub(crate) struct Decoded {
    /// The main operation, or the fault that the bundle always raises.
    pub(crate) main: Result<MainOp, FaultKind>,
    pub(super) aux: AuxOp,
    pub(crate) stalls: u8,
}

impl Decoded {
    #[inline]
    pub(super) fn is_repeat(&self) -> bool {
        matches!(self.main, Ok(MainOp::Repeat { .. }))
    }
}

pub(crate) fn decode(bundles: &[Bundle], mode: Mode) -> Vec<Decoded> {
    let decode_one = |(index, (bundle, stalls)): (usize, (&Bundle, u8))| {
        let mut main = bundle.main_op().clone();
        if let MainOp::Memory(accesses) = &mut main {
            // Loads see memory as it was.
            accesses.sort_by_key(|access| access.transfer.is_store());
        }
        Decoded {
            main: legality::certain_fault(bundles, index, mode).map_or(Ok(main), Err),
            aux: *bundle.aux_op(),
            stalls,
        }
    };
    bundles.iter().zip(timing::stalls(bundles, mode)).enumerate().map(decode_one).collect()
}
