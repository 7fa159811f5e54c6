//! Tiles loaded with a job, and running vertices on them.

mod load;
mod tensors;
mod verify;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use ipujit_ir::layout::WORKERS;
use ipujit_tile::{ContextId, Fault, FaultKind, Launch, Tile};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::layout::{Call, Layout};
use crate::{Error, Finding, Job, Result, Vertex, VertexKind};

/// One or more tiles, loaded with a [`Job`].
///
/// Memory, registers and counters carry over from each run to the next. After a fault the machine
/// can still be read and run, but the tiles that follow the faulting one may or may not have run.
pub struct Machine {
    pub(crate) setup: Setup,
    pub(crate) tiles: Vec<Tile>,
    /// The tiles whose counters do not depend on the timing of threads.
    pub(crate) counted: usize,
    uncounted: BTreeSet<String>,
}

/// What all the tiles of a machine share.
pub(crate) struct Setup {
    pub(crate) job: Job,
    pub(crate) layout: Layout,
    /// Present under the sanitizer, which cannot observe C++: each launch adds its own stray accesses.
    pub(crate) cpp_findings: Option<Mutex<Vec<Finding>>>,
    /// Rayon's global pool serves unless the job gives a number of threads.
    pool: Option<ThreadPool>,
}

impl Machine {
    /// Runs the job's vertices in order, on every tile.
    ///
    /// If several tiles fault, the error is that of the lowest.
    pub fn run(&mut self) -> Result<()> {
        self.repeat(1)
    }

    /// Runs the job's vertices `times` times over the same memory.
    pub fn repeat(&mut self, times: u64) -> Result<()> {
        self.on_each_tile(|setup, id, tile| {
            let mut engine = setup.job.program.executor(setup.job.engine)?;
            let run_once = |_| setup.layout.calls.iter().try_for_each(|&call| setup.call(id, tile, call, &mut engine));
            (0..if setup.layout.calls.is_empty() { 0 } else { times }).try_for_each(run_once)
        })
    }

    /// Runs one vertex on every tile. It need not be in the job, but uses the job's tensors and structs.
    pub fn launch(&mut self, vertex: &Vertex) -> Result<()> {
        let mut layout = self.setup.layout.clone();
        layout.records.clear();
        let call = layout.add_vertex(vertex, &self.setup.job.program)?;
        let class = call.class.filter(|_| call.runs_cpp);
        self.uncounted.extend(class.map(|index| self.setup.job.program.classes[index].name.clone()));
        self.on_each_tile(|setup, id, tile| {
            load::write_records(&layout, tile);
            let mut engine = setup.job.program.executor(setup.job.engine)?;
            setup.call(id, tile, call, &mut engine)
        })
    }

    /// The number of tiles.
    pub fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    /// The bundles and solo instructions executed so far, over all contexts and tiles.
    pub fn steps(&self) -> u64 {
        self.tiles[..self.counted].iter().map(Tile::steps).sum()
    }

    /// The modelled tile cycles so far, on the slowest tile. The [uncounted](Machine::uncounted) vertices add none.
    pub fn cycles(&self) -> u64 {
        self.tiles[..self.counted].iter().map(Tile::cycles).fold(0, u64::max)
    }

    /// The names of the vertices, of its job or launched since, that run as C++. They have no cycle count.
    pub fn uncounted(&self) -> Vec<String> {
        self.uncounted.iter().cloned().collect()
    }

    /// The tile cycles for which each of the six workers has been busy, on the tile where that is most.
    pub fn worker_cycles(&self) -> Vec<u64> {
        let busiest = |worker| {
            self.tiles[..self.counted]
                .iter()
                .map(|tile| tile.context(ContextId::worker(worker)).cycles())
                .fold(0, u64::max)
        };
        (0..WORKERS).map(busiest).collect()
    }

    pub(crate) fn tile_index(&self, tile: usize) -> Result<usize> {
        let count = self.tiles.len();
        let missing = || Error::input(format!("there is no tile {tile}: the last is {}", count - 1));
        Some(tile).filter(|&tile| tile < count).ok_or_else(missing)
    }

    /// Does `work` on the tiles in parallel, and gives up on those after one on which it fails.
    pub(crate) fn on_each_tile(&mut self, work: impl Fn(&Setup, usize, &mut Tile) -> Result<()> + Sync) -> Result<()> {
        let setup = &self.setup;
        let failure = setup.first_among(&mut self.tiles, |id, tile| {
            let outcome = work(setup, id, tile);
            setup.job.progress.iter().for_each(|progress| (progress.0)());
            outcome.err().map(|error| (id, error))
        });
        self.counted = failure.as_ref().map_or(self.tiles.len(), |(id, _)| id + 1);
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Setup {
    /// The first thing that `work` returns, in the order of `tiles`.
    fn first_among<T: Send>(
        &self,
        tiles: &mut [Tile],
        work: impl Fn(usize, &mut Tile) -> Option<T> + Sync,
    ) -> Option<T> {
        if tiles.len() == 1 || self.job.threads == 1 {
            return tiles.iter_mut().enumerate().find_map(|(id, tile)| work(id, tile));
        }
        let mut search =
            || tiles.par_iter_mut().with_max_len(1).enumerate().find_map_first(|(id, tile)| work(id, tile));
        match &self.pool {
            Some(pool) => pool.install(search),
            None => search(),
        }
    }

    /// Runs one vertex on tile `id`.
    pub(crate) fn call(
        &self,
        id: usize,
        tile: &mut Tile,
        call: Call,
        engine: &mut dyn ipujit_tile::Engine,
    ) -> Result<()> {
        if call.runs_cpp {
            return self.call_cpp(id, tile, call);
        }
        call.arguments.load(tile);
        self.launch(tile, &self.launch_of(call), engine).map_err(|fault| self.error(fault, call, id))
    }

    fn launch(&self, tile: &mut Tile, launch: &Launch, engine: &mut dyn ipujit_tile::Engine) -> Result<(), Fault> {
        tile.launch_until(&self.job.program.code, launch, engine, || {
            self.job.cancel.as_ref().is_some_and(|wanted| (wanted.0)())
        })
    }

    fn launch_of(&self, Call { kind, entry, state, .. }: Call) -> Launch {
        let kind = match kind {
            VertexKind::Worker => ipujit_tile::VertexKind::Worker,
            VertexKind::Multi => ipujit_tile::VertexKind::Multi,
            VertexKind::Supervisor => ipujit_tile::VertexKind::Supervisor,
        };
        Launch { entry, kind, state, max_steps: self.job.max_steps }
    }

    fn error(&self, fault: Fault, call: Call, tile: usize) -> Error {
        match fault.kind {
            FaultKind::Interrupted => Error::cancelled(),
            _ => Error::faulted(Finding::of_fault(fault, call, &self.job, &self.layout, tile)),
        }
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut machine = f.debug_struct("Machine");
        machine.field("tiles", &self.tiles.len()).field("steps", &self.steps()).finish_non_exhaustive()
    }
}
