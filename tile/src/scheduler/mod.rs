//! The order in which contexts issue their bundles. It is the hardware's, and it defines what a program does.
//!
//! Time passes in rounds of six cycles, counted from the start of the launch. Cycle `n` of a round is the slot of
//! worker `n`, which holds it from the `run` that starts it until it exits. The supervisor issues in the slots that no
//! worker holds. Each context's [clock](Context::now) says when it is ready for its next bundle, and a bundle takes
//! effect at once, in the cycle in which it issues.

mod launch;
mod transitions;

use ipujit_ir::Mode;
use ipujit_ir::layout::WORKERS;
pub use launch::{Launch, VertexKind};

use crate::{Code, Context, ContextId, Core, Engine, Fault, FaultKind, Stop, Tile};

/// The cycles of one round.
pub const ROUND: u64 = WORKERS as u64;

/// A launch in progress. It can stop after any bundle: the tile and the schedule are all its state.
#[derive(Debug)]
pub struct Run<'a> {
    /// The program.
    pub code: &'a Code,
    /// The tile.
    pub tile: &'a mut Tile,
    /// What the order depends on, besides the tile.
    pub schedule: Schedule,
}

/// The scheduler's own state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The cycle at which the first round began.
    origin: u64,
    /// The steps that the tile had taken by then.
    earlier_steps: u64,
    launch: Launch,
    supervisor: Duty,
}

impl Schedule {
    /// How the launch was started.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The cycle at which that was.
    pub fn origin(&self) -> u64 {
        self.origin
    }
}

/// What the supervisor is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Duty {
    Running,
    /// It waits at a `sync` until no worker is active.
    Syncing,
    /// It has returned, or the vertex is not its own.
    Finished,
}

/// A context's opportunity to issue a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// When.
    pub cycle: u64,
    /// Whose.
    pub context: ContextId,
}

impl Run<'_> {
    /// The bundles that the launch has issued.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.tile.steps() - self.schedule.earlier_steps
    }

    /// Whether every context has finished.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.schedule.supervisor == Duty::Finished && self.tile.shared.active == [false; WORKERS]
    }

    /// The next bundle to issue, unless the launch is over.
    pub fn next(&self) -> Option<Turn> {
        let mut first = self.supervisor_turn();
        for context in self.active_workers() {
            let cycle = self.tile.context(context).now();
            if first.is_none_or(|first| cycle < first.cycle) {
                first = Some(Turn { cycle, context });
            }
        }
        first
    }

    /// The workers that hold their slots.
    pub fn active_workers(&self) -> impl Iterator<Item = ContextId> + use<> {
        let active = self.tile.shared.active;
        (0..WORKERS).filter(move |&worker| active[worker]).map(ContextId::worker)
    }

    /// Whether `context` has started and has more to do, if only after a wait.
    pub fn is_live(&self, context: ContextId) -> bool {
        context.as_worker().map_or(self.schedule.supervisor != Duty::Finished, |worker| self.tile.shared.active[worker])
    }

    /// The supervisor's next turn, unless it is waiting. It comes sooner if an active worker exits before it.
    pub fn supervisor_turn(&self) -> Option<Turn> {
        if self.schedule.supervisor != Duty::Running {
            return None;
        }
        let ready = self.tile.context(ContextId::SUPERVISOR).now();
        let free = (0..WORKERS).filter(|&worker| !self.tile.shared.active[worker]);
        // The clock of a worker that has exited stands at the first turn that it gave up.
        let cycle = free.map(|worker| self.slot_from(ready.max(self.tile.contexts[worker].now()), worker)).min()?;
        Some(Turn { cycle, context: ContextId::SUPERVISOR })
    }

    /// The context that has the tile to itself, if one has. That lasts until it stops.
    pub fn alone(&self) -> Option<ContextId> {
        let mut workers = self.active_workers();
        match (workers.next(), workers.next(), self.schedule.supervisor) {
            (None, _, Duty::Running) => {
                let ready = self.tile.context(ContextId::SUPERVISOR).now();
                let are_free = self.tile.contexts[..WORKERS].iter().all(|worker| worker.now() < ready + ROUND);
                are_free.then_some(ContextId::SUPERVISOR)
            }
            (worker, None, Duty::Syncing | Duty::Finished) => worker,
            _ => None,
        }
    }

    /// Issues bundles one by one, until `steps` have run or the launch is over.
    pub fn step(&mut self, engine: &mut (impl Engine + ?Sized), mut steps: u64) -> Result<(), Fault> {
        while steps > 0 {
            let Some(turn) = self.next() else { break };
            let stopped = match self.alone() {
                Some(context) => self.step_alone(engine, context, &mut steps),
                None => self.step_slots(engine, turn.cycle, &mut steps),
            };
            if let Some((context, stop)) = stopped {
                self.act_on(stop, context, engine)?;
            }
        }
        Ok(())
    }

    /// Goes round the slots from `cycle`, until a context stops.
    fn step_slots(
        &mut self,
        engine: &mut (impl Engine + ?Sized),
        mut cycle: u64,
        steps: &mut u64,
    ) -> Option<(ContextId, Stop)> {
        let mut slot = self.slot_of(cycle);
        while *steps > 0 {
            if let Some(context) = self.issuer(slot, cycle) {
                *steps -= 1;
                if let Some(stop) = engine.issue(&mut self.core(context)) {
                    return Some((context, stop));
                }
            }
            (cycle, slot) = (cycle + 1, if slot + 1 == WORKERS { 0 } else { slot + 1 });
        }
        None
    }

    /// Who issues in `slot` at `cycle`. The supervisor's clock is moved there if it has had to wait.
    #[inline]
    fn issuer(&mut self, slot: usize, cycle: u64) -> Option<ContextId> {
        let worker_is_ready = self.tile.contexts[slot].now_as(Mode::Worker) <= cycle;
        if self.tile.shared.active[slot] {
            return worker_is_ready.then_some(ContextId::worker(slot));
        }
        let is_running = self.schedule.supervisor == Duty::Running;
        (is_running && worker_is_ready && self.supervisor().now() <= cycle).then(|| {
            self.supervisor().wait_until(cycle);
            ContextId::SUPERVISOR
        })
    }

    /// With no other context to give turns to, the slots need not be counted.
    fn step_alone(
        &mut self,
        engine: &mut (impl Engine + ?Sized),
        context: ContextId,
        steps: &mut u64,
    ) -> Option<(ContextId, Stop)> {
        let mut core = self.core(context);
        while *steps > 0 {
            *steps -= 1;
            if let Some(stop) = engine.issue(&mut core) {
                return Some((context, stop));
            }
        }
        None
    }

    /// All that `context` can touch.
    pub fn core(&mut self, context: ContextId) -> Core<'_> {
        Core { code: self.code, context: &mut self.tile.contexts[context.index()], shared: &mut self.tile.shared }
    }

    /// The fault of `context` at its next bundle.
    pub fn fault(&self, kind: FaultKind, context: ContextId) -> Fault {
        Fault::new(self.code.program(), kind, context, Some(self.tile.context(context).pc))
    }

    fn slot_of(&self, cycle: u64) -> usize {
        ((cycle - self.schedule.origin) % ROUND) as usize
    }

    /// The first cycle of `slot` at or after `cycle`.
    fn slot_from(&self, cycle: u64, slot: usize) -> u64 {
        cycle + ((slot + WORKERS - self.slot_of(cycle)) % WORKERS) as u64
    }

    fn supervisor(&mut self) -> &mut Context {
        &mut self.tile.contexts[ContextId::SUPERVISOR.index()]
    }
}
