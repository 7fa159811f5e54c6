//! Runs a job for its verdict alone.
//!
//! A fresh page of the host's costs more than a kernel's work on it. So where tiles exchange nothing, each thread takes them
//! one after another through the same memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{Bundle, Csr, MainOp};
use ipujit_tile::{Engine, Memory, Tile};

use super::runner::{Share, within};
use super::{Machine, Setup};
use crate::plan::{ComputeSet, Node};
use crate::threads::{Pace, spread_with, thread_count};
use crate::{Error, ErrorKind, Job, Result};

/// The first tile runs by itself, which should be a small part of the whole.
const LEAST_TILES_PER_THREAD: usize = 8;
/// Bounds the list of steps.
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
    /// many tiles that exchange nothing, that takes far less time and memory, unless it fails. The result is an error only if the job is
    /// bad or is cancelled.
    pub fn check(self, times: u64) -> Result<Checked> {
        let measuring = self.measure(1);
        let mut machine = Machine::empty(self)?;
        // The report of a failure may need all tiles as they then are, so that is left to a second run.
        if let Some(Ok(checked)) = Course::of(&machine, times).map(Course::run) {
            return Ok(checked);
        }
        drop(measuring);
        let _measuring = machine.setup.job.measure(1);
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

/// The way of all tiles through the steps, each by itself.
struct Course<'a> {
    setup: &'a Setup,
    /// Those of all rounds, each with the cycles of the slowest tile so far.
    sets: Vec<(&'a ComputeSet, AtomicU64)>,
    rounds: u64,
    steps: AtomicU64,
    worker_cycles: [AtomicU64; WORKERS],
}

/// A tile has faulted or is wrong, or the job is cancelled.
struct Failed;

impl<'a> Course<'a> {
    /// There is none unless no tile could tell that the others do not keep up with it.
    fn of(Machine { setup, plan, uncounted, .. }: &'a Machine, rounds: u64) -> Option<Self> {
        let (job, mut sets) = (&setup.job, Vec::new());
        // C++ can print, and so must not be run twice.
        if job.tiles < LEAST_TILES_PER_THREAD * thread_count(job.threads) || !uncounted.is_empty() {
            return None;
        }
        add_sets(&mut sets, &plan.nodes, rounds)?;
        let reads_clock =
            |bundle: &Bundle| matches!(bundle.main_op(), MainOp::GetCsr { csr: Csr::COUNT_L | Csr::COUNT_U, .. });
        if sets.len() > 1 && job.program.ir().bundles.iter().any(reads_clock) {
            return None;
        }
        let (sets, (steps, worker_cycles)) =
            (sets.into_iter().map(|set| (set, 0.into())).collect(), Default::default());
        Some(Self { setup, sets, rounds, steps, worker_cycles })
    }

    fn run(self) -> Result<Checked, Failed> {
        let job = &self.setup.job;
        job.meter.iter().for_each(|meter| meter.expect(Some(self.sets.len() as u64), job.tiles));
        let mut engine = job.program.executor(job.engine).map_err(|_| Failed)?;
        let first = self.run_tile(0, Memory::default(), &mut engine, None)?;
        let fresh = || (job.program.executor(job.engine).expect("the caller's thread has this engine"), None);
        let run = |(engine, spare): &mut (Box<dyn Engine>, Option<Memory>), id| {
            let memory = spare.take().map(Memory::cleared).unwrap_or_default();
            self.run_tile(id, memory, engine, Some(&first)).map(|tile| *spare = Some(tile.shared.memory))
        };
        spread_with(job.threads, &Pace::default(), 1..job.tiles, (&mut (engine, None), fresh), run)
            .map_err(|_| Failed)?;
        (0..job.tiles).for_each(|_| job.report_tile_done());
        Ok(Checked {
            error: None,
            steps: self.steps.into_inner(),
            cycles: self.sets.into_iter().map(|(_, cycles)| cycles.into_inner()).sum(),
            worker_cycles: self.worker_cycles.map(AtomicU64::into_inner).into(),
        })
    }

    /// Loads tile `id` into `memory`, runs it and checks it. What it shares with the `first` is known to be right.
    fn run_tile(
        &self,
        id: usize,
        memory: Memory,
        engine: &mut dyn Engine,
        first: Option<&Tile>,
    ) -> Result<Tile, Failed> {
        let (setup, mut tile) = (self.setup, self.setup.tile(id, memory));
        for (number, (set, slowest)) in (0..).zip(&self.sets) {
            let round = number * self.rounds / self.sets.len() as u64;
            let (nth, total) = within((id as u64, setup.job.tiles as u64), round, self.rounds);
            engine.forecast(nth, total);
            let (share, start) =
                (Share { setup, id, launches: set.launches(id, &setup.chip), is_last: false }, tile.cycles());
            share.run(&mut tile, engine).map_err(|_| Failed)?;
            setup.job.advance(1);
            raise(slowest, tile.cycles() - start);
        }
        self.steps.fetch_add(tile.steps(), Relaxed);
        self.worker_cycles.iter().zip(&tile.contexts).for_each(|(busiest, worker)| raise(busiest, worker.cycles()));
        let is_right = !setup.job.is_cancelled() && setup.is_right((id, &tile), first.map(|first| (0, first)));
        is_right.then_some(tile).ok_or(Failed)
    }
}

/// It is mostly high enough already, and then threads only read it.
fn raise(greatest: &AtomicU64, value: u64) {
    if value > greatest.load(Relaxed) {
        greatest.fetch_max(value, Relaxed);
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
