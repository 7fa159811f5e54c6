//! What the scheduler asks of anything that executes bundles.

use crate::{Code, Context, Fault, FaultKind, Run, Shared, interp};

/// All that one context can touch.
#[derive(Debug)]
pub struct Core<'a> {
    /// The program.
    pub code: &'a Code,
    /// The running context.
    pub context: &'a mut Context,
    /// The rest of the tile.
    pub shared: &'a mut Shared,
}

/// What a bundle asks of the scheduler. Except after a fault, it has been counted and `pc` has moved on from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Stop {
    /// A worker exited with this status.
    Exit(bool),
    /// The supervisor branched to its return address.
    Return,
    /// The supervisor asks for one worker.
    Run {
        /// The index of the worker's first bundle.
        entry: u32,
        /// Its `$mvertex_base`.
        state: u32,
    },
    /// The supervisor asks for all workers.
    RunAll {
        /// The index of their first bundle.
        entry: u32,
        /// Worker 0's `$mvertex_base`.
        state: u32,
        /// What each further worker adds to it.
        stride: u32,
    },
    /// The supervisor waits until no worker is active.
    Sync,
    /// The bundle at `pc` cannot run.
    Fault(FaultKind),
}

/// Something that the scheduler did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What happened.
    pub kind: EventKind,
    /// To whom. [`Context::now`] gives the tile cycle.
    pub context: &'a Context,
}

/// The points at which contexts are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// The context is about to run its first bundle, with its launch registers set.
    Start,
    /// A worker has exited, or the supervisor has returned.
    Exit,
    /// The supervisor's `sync` is over: every worker has exited.
    Sync,
}

/// Executes bundles. With no method of its own, it is the reference interpreter.
pub trait Engine {
    /// Runs the bundle at the context's `pc`.
    #[inline(always)]
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        interp::step(core)
    }

    /// Hears what the scheduler does between bundles.
    fn event(&mut self, _event: Event) {}

    /// Hears that the next launch is number `nth`, from 0, of about `total` like it. Results never depend on that.
    fn forecast(&mut self, _nth: u64, _total: u64) {}

    /// Moves a launch on by at least one bundle, and by at most `steps`.
    ///
    /// An engine may take bundles out of turn where nobody could tell. So it must leave a state from which stepping
    /// would, within the rest of `steps` and with no fault, reach a state that stepping from the start reaches too.
    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        run.step(self, steps)
    }
}

impl<E: Engine + ?Sized> Engine for Box<E> {
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        (**self).issue(core)
    }

    fn event(&mut self, event: Event) {
        (**self).event(event);
    }

    fn forecast(&mut self, nth: u64, total: u64) {
        (**self).forecast(nth, total);
    }

    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        (**self).advance(run, steps)
    }
}
