//! Runs a vertex from its start to its end.

use ipujit_ir::MReg;
use ipujit_ir::layout::{RETURN_ADDRESS, WORKERS};

use super::{Duty, Run, Schedule};
use crate::{Code, ContextId, Engine, EventKind, Fault, FaultKind, Tile, stacks, with_standard_floats};

/// The most steps between two chances to interrupt a launch.
const SLICE: u64 = 1 << 21;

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
}

impl Tile {
    /// Runs a vertex until every context has finished. After a fault the tile shows the state in which it was met,
    /// and can be launched again.
    pub fn launch(&mut self, code: &Code, launch: &Launch, engine: &mut (impl Engine + ?Sized)) -> Result<(), Fault> {
        self.launch_until(code, launch, engine, || false)
    }

    /// Like [`Tile::launch`], but asks `interrupt` now and then whether to give up.
    pub fn launch_until(
        &mut self,
        code: &Code,
        launch: &Launch,
        engine: &mut (impl Engine + ?Sized),
        interrupt: impl FnMut() -> bool,
    ) -> Result<(), Fault> {
        self.launch_together(code, std::slice::from_ref(launch), engine, interrupt)
    }

    /// Like [`Tile::launch_until`], for one vertex of any kind, or for up to six worker vertices. Those run side by
    /// side on the workers in order, within the step limit of the first.
    pub fn launch_together(
        &mut self,
        code: &Code,
        launches: &[Launch],
        engine: &mut (impl Engine + ?Sized),
        mut interrupt: impl FnMut() -> bool,
    ) -> Result<(), Fault> {
        let mut run = Run::start(self, code, &launches[0], engine)?;
        (1..).zip(&launches[1..]).try_for_each(|(worker, launch)| run.join(worker, launch, engine))?;
        with_standard_floats(|| {
            while !run.is_over() {
                let left = launches[0].max_steps - run.steps();
                let reason = if interrupt() {
                    Some(FaultKind::Interrupted)
                } else {
                    (left == 0).then_some(FaultKind::StepLimit)
                };
                if let Some(kind) = reason {
                    return Err(run.fault(kind, run.next().expect("the launch is not over").context));
                }
                engine.advance(&mut run, left.min(SLICE))?;
            }
            Ok(())
        })
    }
}

impl<'a> Run<'a> {
    /// Starts the vertex's contexts, and runs nothing yet.
    #[inline]
    pub fn start(
        tile: &'a mut Tile,
        code: &'a Code,
        launch @ &Launch { entry, kind, state, .. }: &Launch,
        engine: &mut (impl Engine + ?Sized),
    ) -> Result<Self, Fault> {
        let Some(entry) = code.index_of(entry) else {
            let context = if kind == VertexKind::Supervisor { ContextId::SUPERVISOR } else { ContextId::worker(0) };
            return Err(Fault::new(code.program(), FaultKind::InvalidPc { address: entry }, context, None));
        };
        tile.shared.active = [false; WORKERS];
        let (origin, earlier_steps) = (tile.cycles(), tile.steps());
        let schedule = Schedule { origin, earlier_steps, launch: *launch, supervisor: Duty::Finished };
        let mut run = Self { code, tile, schedule };
        run.supervisor().wait_until(origin);
        match kind {
            VertexKind::Worker => run.start_worker(0, origin, entry, state, engine),
            VertexKind::Multi => (0..WORKERS).for_each(|worker| run.start_worker(worker, origin, entry, state, engine)),
            VertexKind::Supervisor => run.call_supervisor(entry, state, engine),
        }
        Ok(run)
    }

    /// Starts one more worker vertex in the first round.
    fn join(&mut self, worker: usize, launch: &Launch, engine: &mut (impl Engine + ?Sized)) -> Result<(), Fault> {
        let invalid = FaultKind::InvalidPc { address: launch.entry };
        let entry = self.code.index_of(launch.entry);
        let entry = entry.ok_or_else(|| Fault::new(self.code.program(), invalid, ContextId::worker(worker), None))?;
        self.start_worker(worker, self.schedule.origin, entry, launch.state, engine);
        Ok(())
    }

    fn call_supervisor(&mut self, entry: u32, state: u32, engine: &mut (impl Engine + ?Sized)) {
        self.schedule.supervisor = Duty::Running;
        let supervisor = self.supervisor();
        supervisor.pc = entry;
        supervisor.set(MReg(0), state);
        supervisor.set(MReg::LINK, RETURN_ADDRESS);
        supervisor.set(MReg::STACK, stacks::stack(ContextId::SUPERVISOR).end);
        self.announce(EventKind::Start, ContextId::SUPERVISOR, engine);
    }
}
