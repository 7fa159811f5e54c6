//! Runs a vertex: gives the contexts their turns, and keeps their clocks.
//!
//! A context runs until it exits, waits or has used its quantum. That order decides results. Hardware's round robin
//! shows only in the clocks, which each context keeps for itself and which meet at launches and syncs. A launch can
//! ask for its workers to follow those clocks instead, bundle by bundle.

use ipujit_ir::MReg;
use ipujit_ir::layout::{RETURN_ADDRESS, WORKERS};

use crate::timing::PIPELINE_DEPTH;
use crate::{Code, Context, ContextId, Core, Engine, Event, EventKind, Fault, FaultKind, Repeat, Stop, Tile, stacks};

/// The steps after which a context yields at its next backward branch, so that a spin-wait ends.
pub const QUANTUM: u64 = 1 << 20;

/// How a vertex is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VertexKind {
    /// On worker 0.
    Worker,
    /// On all six workers, with the same state.
    Multi,
    /// As a call in the supervisor, with the state's address in `$m0`.
    Supervisor,
}

/// One vertex to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The address of its first instruction.
    pub entry: u32,
    /// Who runs it.
    pub kind: VertexKind,
    /// The address of its state.
    pub state: u32,
    /// The most bundles that it may execute, over all contexts.
    pub max_steps: u64,
    /// Whether workers take turns bundle by bundle, as on hardware. That is slow, and matters only to code with races.
    pub lockstep: bool,
}

impl Tile {
    /// Runs a vertex until every context has finished. After a fault the tile shows the state in which it was met,
    /// and can be launched again.
    pub fn launch(&mut self, code: &Code, launch: &Launch, engine: &mut (impl Engine + ?Sized)) -> Result<(), Fault> {
        self.launch_until(code, launch, engine, || false)
    }

    /// Like [`Tile::launch`], but asks `interrupt` before each turn whether to give up.
    pub fn launch_until(
        &mut self,
        code: &Code,
        launch: &Launch,
        engine: &mut (impl Engine + ?Sized),
        mut interrupt: impl FnMut() -> bool,
    ) -> Result<(), Fault> {
        let (&Launch { max_steps: steps_left, lockstep, .. }, interrupt) = (launch, &mut interrupt);
        Scheduler { tile: self, code, engine, interrupt, steps_left, lockstep, crowded_since: None }.run(launch)
    }
}

struct Scheduler<'a, E: ?Sized> {
    tile: &'a mut Tile,
    code: &'a Code,
    engine: &'a mut E,
    interrupt: &'a mut dyn FnMut() -> bool,
    steps_left: u64,
    lockstep: bool,
    /// The cycle at which the supervisor gave its last slot to a worker.
    crowded_since: Option<u64>,
}

impl<E: Engine + ?Sized> Scheduler<'_, E> {
    fn run(&mut self, &Launch { entry, kind, state, .. }: &Launch) -> Result<(), Fault> {
        let Some(entry) = self.code.index_of(entry) else {
            let context = if kind == VertexKind::Supervisor { ContextId::SUPERVISOR } else { ContextId::worker(0) };
            return Err(Fault::new(self.code.program(), FaultKind::InvalidPc { address: entry }, context, None));
        };
        self.tile.shared.active = [false; WORKERS];
        let now = self.tile.cycles();
        wait_until(self.supervisor(), now);
        match kind {
            VertexKind::Worker => self.start_worker(0, entry, state),
            VertexKind::Multi => self.start_all(entry, state, 0),
            VertexKind::Supervisor => self.supervise(entry, state)?,
        }
        self.finish_workers()
    }

    fn supervise(&mut self, entry: u32, state: u32) -> Result<(), Fault> {
        let supervisor = self.supervisor();
        supervisor.pc = entry;
        supervisor.set(MReg(0), state);
        supervisor.set(MReg::LINK, RETURN_ADDRESS);
        supervisor.set(MReg::STACK, stacks::stack(ContextId::SUPERVISOR).end);
        self.announce(EventKind::Start, ContextId::SUPERVISOR);
        loop {
            match self.turn(ContextId::SUPERVISOR, u64::MAX)? {
                Stop::Run { entry, state } => {
                    let worker = self.await_free_worker()?;
                    self.start_worker(worker, entry, state);
                    self.note_crowding();
                }
                Stop::RunAll { entry, state, stride } => {
                    self.start_all(entry, state, stride);
                    self.note_crowding();
                }
                Stop::Sync => self.sync()?,
                Stop::Return => break,
                _ => self.round()?,
            }
        }
        self.announce(EventKind::Exit, ContextId::SUPERVISOR);
        Ok(())
    }

    fn start_all(&mut self, entry: u32, state: u32, stride: u32) {
        for worker in 0..WORKERS {
            self.start_worker(worker, entry, state.wrapping_add(stride.wrapping_mul(worker as u32)));
        }
    }

    fn start_worker(&mut self, worker: usize, entry: u32, state: u32) {
        let now = self.supervisor().now();
        let Tile { contexts, shared } = self.tile;
        let context = &mut contexts[worker];
        context.pc = entry;
        context.repeat = Repeat::default();
        context.m[MReg::WORKER_BASE.index()] = shared.worker_bases[worker];
        context.m[MReg::VERTEX_BASE.index()] = state;
        context.fpu.mode = shared.initial_fp.masked();
        context.fpu.status = 0;
        wait_until(context, now);
        shared.active[worker] = true;
        self.announce(EventKind::Start, ContextId::worker(worker));
    }

    /// Picks the worker whose slot comes free first, and of several the lowest.
    fn await_free_worker(&mut self) -> Result<usize, Fault> {
        if self.is_crowded() {
            self.round()?;
        }
        loop {
            let now = self.supervisor().now();
            let stopped = (0..WORKERS).filter(|&worker| !self.tile.shared.active[worker]);
            if let Some((time, worker)) =
                stopped.map(|worker| (self.tile.contexts[worker].now().max(now), worker)).min()
            {
                wait_until(self.supervisor(), time);
                return Ok(worker);
            }
            self.round()?;
        }
    }

    fn sync(&mut self) -> Result<(), Fault> {
        self.finish_workers()?;
        let last_exit = self.worker_clocks().fold(0, u64::max);
        wait_until(self.supervisor(), last_exit + u64::from(PIPELINE_DEPTH));
        self.announce(EventKind::Sync, ContextId::SUPERVISOR);
        Ok(())
    }

    fn finish_workers(&mut self) -> Result<(), Fault> {
        while self.tile.shared.active.contains(&true) {
            self.round()?;
        }
        Ok(())
    }

    /// Gives each active worker one turn.
    fn round(&mut self) -> Result<(), Fault> {
        if self.lockstep {
            self.interleave()?;
        } else {
            (0..WORKERS).try_for_each(|worker| self.work(worker, u64::MAX))?;
        }
        // What the supervisor has done since it lost its slots could only begin when one came free.
        if let Some(since) = self.crowded_since.take() {
            let first_exit = self.worker_clocks().fold(u64::MAX, u64::min);
            self.supervisor().idle += first_exit.saturating_sub(since);
        }
        Ok(())
    }

    /// Runs the workers' bundles in the order of their clocks, for one quantum.
    fn interleave(&mut self) -> Result<(), Fault> {
        for _ in 0..QUANTUM {
            let active = (0..WORKERS).filter(|&worker| self.tile.shared.active[worker]);
            let Some(next) = active.min_by_key(|&worker| self.tile.contexts[worker].now()) else { break };
            self.work(next, 1)?;
        }
        Ok(())
    }

    /// Gives `worker` a turn of at most `slice` bundles, if it is active.
    fn work(&mut self, worker: usize, slice: u64) -> Result<(), Fault> {
        if self.tile.shared.active[worker]
            && let Stop::Exit(status) = self.turn(ContextId::worker(worker), slice)?
        {
            self.tile.shared.active[worker] = false;
            self.tile.shared.consensus &= status;
            self.announce(EventKind::Exit, ContextId::worker(worker));
        }
        Ok(())
    }

    fn turn(&mut self, id: ContextId, slice: u64) -> Result<Stop, Fault> {
        let Tile { contexts, shared } = self.tile;
        let context = &mut contexts[id.index()];
        let before = context.steps;
        let (yield_at, limit_at) = (before + QUANTUM, before.saturating_add(self.steps_left.min(slice)));
        let stop = if (self.interrupt)() {
            Stop::Fault(FaultKind::Interrupted)
        } else {
            self.engine.resume(&mut Core { code: self.code, context, shared, yield_at, limit_at })
        };
        self.steps_left -= context.steps - before;
        match stop {
            // The limit that it met was the slice's, not the launch's.
            Stop::Fault(FaultKind::StepLimit) if context.steps - before == slice => Ok(Stop::Yield),
            Stop::Fault(kind) => Err(Fault::new(self.code.program(), kind, id, Some(context.pc))),
            _ => Ok(stop),
        }
    }

    /// Whether workers hold all six slots at the supervisor's present cycle.
    fn is_crowded(&self) -> bool {
        let now = self.tile.context(ContextId::SUPERVISOR).now();
        self.worker_clocks().zip(self.tile.shared.active).all(|(exit, active)| active || exit > now)
    }

    fn note_crowding(&mut self) {
        self.crowded_since = self.is_crowded().then(|| self.supervisor().now());
    }

    fn worker_clocks(&self) -> impl Iterator<Item = u64> {
        self.tile.contexts[..WORKERS].iter().map(Context::now)
    }

    fn supervisor(&mut self) -> &mut Context {
        &mut self.tile.contexts[ContextId::SUPERVISOR.index()]
    }

    fn announce(&mut self, kind: EventKind, id: ContextId) {
        self.engine.event(Event { kind, context: self.tile.context(id) });
    }
}

fn wait_until(context: &mut Context, time: u64) {
    context.idle += time.saturating_sub(context.now());
}
