//! What compiled code and Rust say to each other while a guest runs.

pub(crate) mod functions;
pub(crate) mod matrix;
#[cfg(target_arch = "x86_64")]
mod matrix_avx;

use ipujit_ir::{AuxOp, Mode};
use ipujit_tile::{Context, Core, Shared, aux_lane};

use crate::host::float_mode;
use crate::order::{Access, Journal, Overwritten};

/// Why compiled code returned. The context's `pc` is the next bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Exit {
    /// The bundle is in another function, or starts a loop that the engine should look at.
    Continue,
    /// The fuel does not cover the next block.
    Spent,
    /// The bundle is not one that is compiled.
    Interpret,
    /// A check failed, at this bundle or soon after.
    Decline,
    /// The worker has exited with this status.
    ExitedTrue,
    ExitedFalse,
}

/// What a call of compiled code needs only now and then.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) shared: *mut Shared,
    /// The ends of the journal's two lists.
    pub(crate) reads: *mut Access,
    pub(crate) writes: *mut Overwritten,
    /// The Rust function that compiled code is calling.
    pub(crate) routine: usize,
    /// The top of a loop that the engine has just refused to run from a plan.
    pub(crate) refused: u32,
    pub(crate) exit: Exit,
}

/// Takes the context, tile memory, the frame, the number of an entry and the fuel, and returns the fuel.
pub(crate) type HostFunction = unsafe extern "C" fn(*mut Context, *mut u8, *mut Frame, u32, i64) -> i64;

/// A place at which compiled code can start.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) function: HostFunction,
    pub(crate) number: u32,
}

impl Entry {
    /// Far more than a call takes, and little enough that range checks on a loop cannot overflow.
    pub(crate) const MOST_FUEL: u64 = 1 << 30;

    /// Runs compiled code for at most `fuel` turns, which is at most [`Entry::MOST_FUEL`].
    ///
    /// # Safety
    /// The function must still be installed, and compiled from `core.code` for the context's variant. If that variant
    /// keeps a journal, there must be one.
    #[inline]
    pub(crate) unsafe fn run(
        self,
        core: &mut Core,
        fuel: u64,
        mut journal: Option<&mut Journal>,
        refused: Option<u32>,
    ) -> Exit {
        if core.context.id.mode() == Mode::Worker {
            // Workers cannot change the weights, so the matrix routines will not have to convert them.
            core.shared.weights.wide();
        }
        let (reads, writes) = journal.as_mut().map_or_else(Default::default, |journal| journal.room_for(fuel));
        let (memory, stalls) = (core.shared.memory.bytes_mut().as_mut_ptr(), core.context.stalls);
        let refused = refused.unwrap_or(u32::MAX);
        let mut frame = Frame { shared: core.shared, reads, writes, routine: 0, refused, exit: Exit::Decline };
        // SAFETY: the caller vouches for the function. It touches the context and the shared state only at their
        // fields' offsets, tile memory only at addresses that it has checked, and no more of the journal than its fuel
        // pays for. We hold all four exclusively.
        let unused = unsafe { float_mode::enter(self, core.context, memory, &mut frame, fuel as i64) };
        core.context.steps += fuel - unused as u64 - (core.context.stalls - stalls);
        if let Some(journal) = journal {
            // SAFETY: compiled code has written every entry before these ends.
            unsafe { journal.filled_to(frame.reads, frame.writes) };
        }
        frame.exit
    }
}

/// Runs the tile's meaning of `op`. Gives 1, having changed nothing, if it faults.
///
/// # Safety
/// For compiled code only, which passes on the frame and the context that it was given.
pub(crate) unsafe extern "C" fn run_meaning(frame: &mut Frame, context: &mut Context, op: &AuxOp) -> u32 {
    // SAFETY: `shared` is valid and ours for the whole call of compiled code.
    aux_lane::execute(op, context, unsafe { &mut (*frame.shared).weights }).is_err().into()
}
