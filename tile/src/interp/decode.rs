//! What is known of each bundle before it runs.

use ipujit_ir::{AuxOp, Bundle, MainOp, Mode, Program};

use crate::{FaultKind, legality, timing};

/// A bundle, as a context of one mode sees it.
#[derive(Debug)]
pub(crate) struct Decoded {
    pub(super) main: MainOp,
    pub(super) aux: AuxOp,
    /// The fault that it raises whatever the registers hold.
    pub(super) fault: Option<FaultKind>,
    pub(crate) stalls: u8,
    pub(crate) is_legal: bool,
}

pub(crate) fn decode(program: &Program, mode: Mode) -> Vec<Decoded> {
    let bundles = &program.bundles;
    let decode_one = |(index, (bundle, stalls)): (usize, (&Bundle, u8))| {
        let (main, aux) = (bundle.main_op().clone(), *bundle.aux_op());
        let fault = legality::certain_fault(bundles, index, mode);
        Decoded { main, aux, fault, stalls, is_legal: fault.is_none() }
    };
    bundles.iter().zip(timing::stalls(program, mode)).enumerate().map(decode_one).collect()
}
