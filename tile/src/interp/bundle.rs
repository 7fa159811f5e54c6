//! The meaning of a bundle as a whole.

use arrayvec::ArrayVec;
use ipujit_ir::MainOp;

use super::{Decoded, access, main_lane};
use crate::{Core, FaultKind, Stop};

/// Where control goes after a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Flow {
    /// To the next bundle, or round again at the end of a `rpt` body.
    Next,
    /// Past the body of a `rpt` with no trips, which has this many bundles.
    Skip(u16),
    /// To the bundle with this index.
    Branch(u32),
    /// To the scheduler.
    Stop(Stop),
}

/// Runs both lanes of the bundle at `pc`, without counting it or moving `pc`. After a fault nothing has changed.
#[inline(always)]
pub fn execute(core: &mut Core) -> Result<Flow, FaultKind> {
    let bundle = fetch(core);
    match bundle.fault {
        Some(fault) => Err(fault),
        None => main_lane::execute(&bundle.main, &bundle.aux, core),
    }
}

/// The address of each access that the bundle at `pc` is about to make, valid or not, in the IR's order.
#[inline]
pub fn addresses(core: &Core) -> ArrayVec<u32, 3> {
    match &fetch(core).main {
        MainOp::Memory(accesses) => accesses.iter().map(|each| access::locate(each, core.context).address).collect(),
        MainOp::LoadWeights { .. } => ArrayVec::from_iter([core.shared.weight_pointer]),
        _ => ArrayVec::new(),
    }
}

#[inline]
fn fetch<'a>(core: &Core<'a>) -> &'a Decoded {
    core.code.decoded(core.context.pc, core.context.id.mode())
}
