//! Tiles loaded with a job, and running steps on them.

mod check;
mod launch;
mod load;
mod runner;
mod tensors;
mod verify;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

pub use check::Checked;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{ContextId, Tile};
use launch::Launches;
pub(crate) use runner::{Cost, Packet, Runner, Share, Tool, Watched};

use crate::job::check_tile;
use crate::layout::Chip;
use crate::plan::Plan;
use crate::{Error, Finding, Job, Result, Step, Vertex};

/// One or more tiles, loaded with a [`Job`].
///
/// Memory, registers and counters carry over from each run to the next. After a fault the machine can still be read and
/// run, but the tiles that follow the faulting one may or may not have run that step.
pub struct Machine {
    pub(crate) setup: Setup,
    pub(crate) plan: Plan,
    pub(crate) tiles: Vec<Tile>,
    pub(crate) totals: Totals,
    /// If the job is recording: its tensors as they were loaded, and a step for all that has been done since.
    history: Option<Job>,
    uncounted: BTreeSet<String>,
}

/// What all the tiles of a machine share.
pub(crate) struct Setup {
    pub(crate) job: Job,
    pub(crate) chip: Chip,
    /// Present under the sanitizer, which cannot observe C++: each launch adds its own stray accesses.
    pub(crate) cpp_findings: Option<Mutex<Vec<Finding>>>,
}

/// The counters of the whole machine.
#[derive(Default)]
pub(crate) struct Totals {
    steps: u64,
    /// The cycle at which the next step starts.
    cycles: u64,
    /// How many tiles, from the first, have a state that does not depend on the timing of threads.
    pub(crate) counted: usize,
}

impl Machine {
    /// Runs the job's steps in order.
    ///
    /// If several tiles fault in a step, the error is that of the lowest.
    pub fn run(&mut self) -> Result<()> {
        self.repeat(1)
    }

    /// Runs the job's steps `times` times over the same memory.
    pub fn repeat(&mut self, times: u64) -> Result<()> {
        self.record_run(times);
        self.runner(&mut vec![(); self.tiles.len()])?.run(times)
    }

    /// Runs one vertex, as a [step](Machine::perform) of its own.
    pub fn launch(&mut self, vertex: &Vertex) -> Result<()> {
        self.perform(&vertex.clone().into())
    }

    /// Runs one step. It need not be in the job, but uses the job's tensors and structs.
    pub fn perform(&mut self, step: &Step) -> Result<()> {
        let (marks, _measuring) = (self.setup.chip.marks(), self.setup.job.measure(1));
        let outcome = Plan::new(std::slice::from_ref(step), &self.setup.job, &mut self.setup.chip).and_then(|plan| {
            self.record(|| step.clone());
            self.uncounted.extend(self.setup.job.uncounted_in(std::slice::from_ref(step)));
            let Self { setup, tiles, totals, .. } = self;
            tiles.iter_mut().enumerate().for_each(|(id, tile)| load::write_records(setup.chip.layout(id), tile));
            Runner::new(setup, setup.job.engine, &plan, tiles, totals, &mut vec![(); setup.job.tiles])?.run(1)
        });
        self.setup.chip.rewind(marks);
        outcome
    }

    /// A job that does all that this machine has done: its runs, its later launches and steps, and the host's writes.
    /// [`Job::sanitize`], [`Job::profile`] and the other tools then cover them all. The machine's own job must be
    /// [recording](Job::recording). What its tensors expect is dropped once the machine has done more than run it.
    pub fn replay(&self) -> Result<Job> {
        self.history
            .clone()
            .ok_or_else(|| Error::input("this machine cannot be replayed, since its job was not recording"))
    }

    /// The number of tiles.
    pub fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    /// The bundles and solo instructions executed so far, over all contexts and tiles.
    pub fn steps(&self) -> u64 {
        self.totals.steps
    }

    /// The modelled tile cycles so far. Each step has lasted as long as its slowest tile. The
    /// [uncounted](Machine::uncounted) vertices add none.
    pub fn cycles(&self) -> u64 {
        self.totals.cycles
    }

    /// The names of the vertices, of its job or launched since, that run as C++. They have no cycle count.
    pub fn uncounted(&self) -> Vec<String> {
        self.uncounted.iter().cloned().collect()
    }

    /// The tile cycles for which each of the six workers has been busy, on the tile where that is most.
    pub fn worker_cycles(&self) -> Vec<u64> {
        let busiest = |worker| {
            self.tiles[..self.totals.counted]
                .iter()
                .map(|tile| tile.context(ContextId::worker(worker)).cycles())
                .fold(0, u64::max)
        };
        (0..WORKERS).map(busiest).collect()
    }

    pub(crate) fn tile_index(&self, tile: usize) -> Result<usize> {
        check_tile(tile, self.tiles.len())
    }

    /// What runs the job's steps on its engine, with one of `tools` for each tile.
    pub(crate) fn runner<'a, T: Tool>(&'a mut self, tools: &'a mut [T]) -> Result<Runner<'a, T>> {
        Runner::new(&self.setup, self.setup.job.engine, &self.plan, &mut self.tiles, &mut self.totals, tools)
    }

    fn record_run(&mut self, times: u64) {
        let Some(history) = &mut self.history else { return };
        let run = Step::repeat(times, self.setup.job.steps.clone());
        if history.steps.is_empty() { history.steps.push(run) } else { self.record(|| run) }
    }

    /// Adds to the history, if there is one, something that the job's expectations do not allow for.
    fn record(&mut self, step: impl FnOnce() -> Step) {
        if let Some(history) = &mut self.history {
            history.steps.push(step());
            history.tensors.iter_mut().for_each(|(_, buffer)| buffer.expected = None);
        }
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut machine = f.debug_struct("Machine");
        machine.field("tiles", &self.tiles.len()).field("steps", &self.steps()).finish_non_exhaustive()
    }
}
