//! Runs a job for its verdict alone.
//!
//! A fresh page of the host's costs more than a kernel's work on it. So where tiles exchange nothing, each thread takes them
//! one after another through the same memory.

use std::sync::{Arc, Mutex};

use ipujit_ir::layout::WORKERS;
use ipujit_tile::{ContextId, Engine, Memory, Tile};

use super::runner::{Share, Spent, within};
use super::{Machine, Setup};
use crate::plan::{ComputeSet, Node};
use crate::threads::{Pace, spread_with, thread_count};
use crate::{Error, ErrorKind, Job, Result};

/// The first tile runs by itself, which should be a small part of the whole.
const LEAST_TILES_PER_THREAD: usize = 8;
/// Bounds the list of barriers.
const MOST_STEPS: usize = 1 << 20;

/// What [`Job::check`] has found. The counts are those of a [`Machine`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The fault or wrong result, if there is one.
    pub error: Option<Error>,
    /// As [`Machine::steps`].
    pub steps: u64,
    /// As [`Machine::cycles`].
    pub cycles: u64,
    /// As [`Machine::worker_cycles`].
    pub worker_cycles: Vec<u64>,
}

impl Job {
    /// Runs the steps so many `times` and checks what the tensors expect, as a [`Machine`] would, but keeps no tensor. On
    /// many tiles that exchange nothing, that takes far less time and memory. The result is an error only if the job is
    /// bad or is cancelled.
    pub fn check(self, times: u64) -> Result<Checked> {
        let _measuring = self.measure(1);
        let mut machine = Machine::empty(self)?;
        if let Some(checked) = machine.check_tile_by_tile(times) {
            return Ok(checked);
        }
        machine.load()?;
        match machine.repeat(times).and_then(|()| machine.check()).err() {
            Some(error) if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => Err(error),
            error => Ok(Checked {
                error,
                steps: machine.steps(),
                cycles: machine.cycles(),
                worker_cycles: machine.worker_cycles(),
            }),
        }
    }
}

/// The way of all tiles through the steps.
struct Course<'a> {
    setup: &'a Setup,
    /// Those of all rounds.
    sets: Vec<&'a ComputeSet>,
    rounds: u64,
    totals: Mutex<Checked>,
}

impl Machine {
    /// Gives nothing if the tiles must be kept after all. That includes any failure, whose report may need them.
    fn check_tile_by_tile(&self, times: u64) -> Option<Checked> {
        let (setup, job, mut sets) = (&self.setup, &self.setup.job, Vec::new());
        // C++ can print, and so must not be run twice.
        if job.tiles < LEAST_TILES_PER_THREAD * thread_count(job.threads) || !self.uncounted.is_empty() {
            return None;
        }
        add_sets(&mut sets, &self.plan.nodes, times)?;
        job.meter.iter().for_each(|meter| meter.expect(Some(sets.len() as u64), job.tiles));
        let totals = Mutex::new(Checked { error: None, steps: 0, cycles: 0, worker_cycles: vec![0; WORKERS] });
        let (course, mut engine) =
            (Course { setup, sets, rounds: times, totals }, job.program.executor(job.engine).ok()?);
        // Barriers are taken to come when the first tile reaches them. That is right if no other is later.
        let mut barriers = Vec::new();
        let first = course.run(0, Memory::default(), &mut engine, |_, end| {
            barriers.push(end);
            Some(end)
        })?;
        let fresh = || (job.program.executor(job.engine).expect("the caller's thread has this engine"), None);
        let run = |(engine, spare): &mut (Box<dyn Engine>, Option<Memory>), id| {
            let next_barrier =
                |set: usize, end| Some(barriers[set]).filter(|&barrier| end <= barrier || set + 1 == course.sets.len());
            let tile = course.run(id, spare.take().map(Memory::cleared).unwrap_or_default(), engine, next_barrier);
            *spare = tile.filter(|tile| setup.is_right((id, tile), Some((0, &first)))).map(|tile| tile.shared.memory);
            spare.as_ref().map(drop).ok_or(())
        };
        setup.is_right((0, &first), None).then_some(())?;
        spread_with(job.threads, &Pace::default(), 1..job.tiles, (&mut (engine, None), fresh), run).ok()?;
        (0..job.tiles).for_each(|_| job.report_tile_done());
        course.totals.into_inner().ok()
    }
}

impl Course<'_> {
    /// Loads tile `id` into `memory`, and runs it. `next_barrier` hears of each set and the cycle at which the tile ends it.
    fn run(
        &self,
        id: usize,
        memory: Memory,
        engine: &mut dyn Engine,
        mut next_barrier: impl FnMut(usize, u64) -> Option<u64>,
    ) -> Option<Tile> {
        let (setup, mut tile) = (self.setup, self.setup.tile(id, memory));
        let (mut start, mut end) = (0, 0);
        for (number, set) in self.sets.iter().enumerate() {
            let (share, mut spent) =
                (Share { setup, id, launches: set.launches(id, &setup.chip), is_last: false }, Spent::default());
            let (nth, total) = within(
                (id as u64, setup.job.tiles as u64),
                number as u64 * self.rounds / self.sets.len() as u64,
                self.rounds,
            );
            engine.forecast(nth, total);
            spent.measure(share, start, &mut tile, |share, tile| share.run(tile, engine)).ok()?;
            setup.job.advance(1);
            end = start + spent.cycles;
            start = next_barrier(number, end)?;
        }
        let mut totals = self.totals.lock().ok()?;
        (totals.steps, totals.cycles) = (totals.steps + tile.steps(), totals.cycles.max(end));
        for (worker, busiest) in totals.worker_cycles.iter_mut().enumerate() {
            *busiest = tile.context(ContextId::worker(worker)).cycles().max(*busiest);
        }
        setup.job.check_cancelled().ok().map(|()| tile)
    }
}

/// Adds the compute sets of so many rounds of `nodes`, if they are nothing else, and not too many.
fn add_sets<'a>(sets: &mut Vec<&'a ComputeSet>, nodes: &'a [Arc<Node>], times: u64) -> Option<()> {
    let first = sets.len();
    for node in nodes.iter().filter(|_| times > 0) {
        match &**node {
            Node::Execute(_, set) => sets.push(set),
            Node::Repeat { length: Some(0), .. } => {}
            Node::Repeat { times, body, .. } => add_sets(sets, body, *times)?,
            Node::Copy(..) | Node::If { .. } | Node::While { .. } | Node::Write { .. } => return None,
        }
    }
    let round = first..sets.len();
    let total = usize::try_from(times)
        .ok()?
        .checked_mul(round.len())?
        .checked_add(first)
        .filter(|&total| total <= MOST_STEPS)?;
    while sets.len() < total {
        sets.extend_from_within(round.clone());
    }
    Some(())
}
