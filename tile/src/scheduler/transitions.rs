//! How contexts start, wait and finish.

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{MReg, Mode};

use super::{Duty, ROUND, Run};
use crate::timing::SYNC_LATENCY;
use crate::{Context, ContextId, Engine, Event, EventKind, Fault, Stop, Tile};

impl Run<'_> {
    /// Does what the last bundle of `context` has asked for.
    pub fn act_on(&mut self, stop: Stop, context: ContextId, engine: &mut (impl Engine + ?Sized)) -> Result<(), Fault> {
        match stop {
            Stop::Fault(kind) => return Err(self.fault(kind, context)),
            Stop::Exit(status) => {
                self.tile.shared.active[context.index()] = false;
                self.tile.shared.consensus &= status;
                self.announce(EventKind::Exit, context, engine);
            }
            Stop::Return => {
                self.schedule.supervisor = Duty::Finished;
                self.announce(EventKind::Exit, context, engine);
            }
            Stop::Run { entry, state } => {
                self.start_worker(self.free_worker(), self.next_round(), entry, state, engine)
            }
            Stop::RunAll { entry, state, stride } => {
                let round = self.next_round();
                for worker in 0..WORKERS {
                    let state = state.wrapping_add(stride.wrapping_mul(worker as u32));
                    self.start_worker(worker, round, entry, state, engine);
                }
            }
            Stop::Sync => self.schedule.supervisor = Duty::Syncing,
        }
        if self.schedule.supervisor == Duty::Syncing && !self.tile.shared.active.contains(&true) {
            self.end_sync(engine);
        }
        Ok(())
    }

    /// Starts `worker` in its slot of the round that begins at the cycle `round`.
    pub(super) fn start_worker(
        &mut self,
        worker: usize,
        round: u64,
        entry: u32,
        state: u32,
        engine: &mut (impl Engine + ?Sized),
    ) {
        let Tile { contexts, shared } = self.tile;
        let context = &mut contexts[worker];
        context.pc = entry;
        context.repeat.remaining = 0;
        context.m[MReg::WORKER_BASE.index()] = shared.worker_bases[worker];
        context.m[MReg::VERTEX_BASE.index()] = state;
        context.fpu.mode = shared.initial_fp.masked();
        context.fpu.status = 0;
        context.wait_until(round + worker as u64);
        shared.active[worker] = true;
        self.announce(EventKind::Start, ContextId::worker(worker), engine);
    }

    /// The lowest worker that had exited when the supervisor's `run` issued. That of the slot in which it issued is one.
    fn free_worker(&self) -> usize {
        let supervisor = self.tile.context(ContextId::SUPERVISOR);
        let issued = supervisor.now() - 1 - self.code.stalls(supervisor.pc - 1, Mode::Supervisor);
        // Clocks decide, since an engine that runs ahead knows of later exits too.
        let now = supervisor.now().min(issued + ROUND - 1);
        let is_free = |&worker: &usize| !self.tile.shared.active[worker] && self.tile.contexts[worker].now() <= now;
        (0..WORKERS).find(is_free).expect("the supervisor issues only in a free slot")
    }

    /// The start of the first round that the supervisor's last bundle does not reach into.
    fn next_round(&self) -> u64 {
        let origin = self.schedule.origin;
        origin + (self.tile.context(ContextId::SUPERVISOR).now() - origin).next_multiple_of(ROUND)
    }

    fn end_sync(&mut self, engine: &mut (impl Engine + ?Sized)) {
        // Those of earlier launches count as having just exited, so a vertex takes the same time whatever came before it.
        let last_exit = self.tile.contexts[..WORKERS].iter().map(Context::finish).fold(self.schedule.origin, u64::max);
        self.supervisor().wait_until(last_exit + SYNC_LATENCY);
        self.schedule.supervisor = Duty::Running;
        self.announce(EventKind::Sync, ContextId::SUPERVISOR, engine);
    }

    pub(super) fn announce(&self, kind: EventKind, context: ContextId, engine: &mut (impl Engine + ?Sized)) {
        engine.event(Event { kind, context: self.tile.context(context) });
    }
}
