//! What compiled code and Rust say to each other while a guest runs.

pub(crate) mod matrix;
#[cfg(target_arch = "x86_64")]
mod matrix_avx;

use ipujit_ir::{AuxOp, Mode};
use ipujit_tile::{Context, Core, Shared, aux_lane};

use crate::host::float_mode::set_flushing;
use crate::region::UNCHECKED_STEPS;

/// Why compiled code returned. The context's `pc` is the next bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Exit {
    /// The bundle is in another function.
    Continue,
    /// A backward branch has been taken, and the turn may be over.
    Backward,
    /// The bundle is not one that is compiled.
    Interpret,
    /// A check failed, at this bundle or soon after.
    Decline,
}

/// What a call of compiled code needs only now and then.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) shared: *mut Shared,
    /// A backward branch returns when the fuel is down to this.
    pub(crate) floor: i64,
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
    /// Runs compiled code until it returns. More than [`UNCHECKED_STEPS`] must be left before the limit.
    ///
    /// # Safety
    /// The function must still be installed, and compiled from `core.code` for the context's variant.
    pub(crate) unsafe fn run(self, core: &mut Core, limit: u64) -> Exit {
        // Far more than a turn takes, and little enough that range checks on a loop cannot overflow.
        const MOST_FUEL: u64 = 1 << 30;
        let left = |end: u64| end.saturating_sub(core.context.steps).min(MOST_FUEL) as i64;
        let fuel = left(limit);
        let floor = UNCHECKED_STEPS;
        if core.context.id.mode() == Mode::Worker {
            // Workers cannot change the weights, so the matrix routines will not have to convert them.
            core.shared.weights.wide();
        }
        let memory = core.shared.memory.bytes_mut().as_mut_ptr();
        let mut frame = Frame { shared: core.shared, floor, exit: Exit::Decline };
        // SAFETY: the caller vouches for the function. It touches the context and the shared state only at
        // their fields' offsets, and tile memory only at addresses that it has checked; we hold all three
        // exclusively. The Rust code that it calls stops flushing first, or computes by intrinsics alone.
        let unused = unsafe {
            set_flushing(true);
            let unused = (self.function)(core.context, memory, &mut frame, self.number, fuel);
            set_flushing(false);
            unused
        };
        core.context.steps += (fuel - unused) as u64;
        frame.exit
    }
}

/// Runs the tile's meaning of `op`. Gives 1, having changed nothing, if it faults.
///
/// # Safety
/// For compiled code only, which passes on the frame and the context that it was given.
pub(crate) unsafe extern "C" fn run_meaning(frame: &mut Frame, context: &mut Context, op: &AuxOp) -> u32 {
    #[inline(never)]
    fn faults(op: &AuxOp, context: &mut Context, weights: &mut ipujit_tile::Weights) -> bool {
        aux_lane::execute(op, context, weights).is_err()
    }
    // SAFETY: `shared` is valid and ours for the whole call of compiled code. All the arithmetic is in a
    // function that is not inlined, so that none of it can move to where the host flushes.
    unsafe {
        set_flushing(false);
        let faulted = faults(op, context, &mut (*frame.shared).weights);
        set_flushing(true);
        faulted.into()
    }
}
