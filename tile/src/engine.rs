//! What the scheduler asks of anything that executes bundles.

use crate::{Code, Context, FaultKind, Shared};

/// All that one context can touch during its turn.
#[derive(Debug)]
pub struct Core<'a> {
    /// The program.
    pub code: &'a Code,
    /// The running context.
    pub context: &'a mut Context,
    /// The rest of the tile.
    pub shared: &'a mut Shared,
    /// The turn ends after a taken branch to the same or an earlier bundle that leaves `context.steps` at or above
    /// this.
    pub yield_at: u64,
    /// No bundle starts once `context.steps` has reached this.
    pub limit_at: u64,
}

/// Why a turn ended. Except after a fault, the last bundle has been counted and `pc` has moved on from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The quantum is used up.
    Yield,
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

/// Executes bundles.
pub trait Engine {
    /// Runs one context from its `pc` until its turn ends.
    fn resume(&mut self, core: &mut Core) -> Stop;

    /// Hears what the scheduler does between turns.
    fn event(&mut self, _event: Event) {}
}

impl<E: Engine + ?Sized> Engine for Box<E> {
    fn resume(&mut self, core: &mut Core) -> Stop {
        (**self).resume(core)
    }

    fn event(&mut self, event: Event) {
        (**self).event(event);
    }
}
