//! Where the cycles of a whole program go: by step, and by tile.

use std::fmt::{self, Display, Formatter};

use ipujit_ir::counted;
use ipujit_ir::layout::MEMORY_BYTES;
use serde::Serialize;

use super::report::{percent, ratio};
use super::text::print_table;
use crate::lines::printable;

/// The headings of [`StepProfile::cells`].
pub(super) const STEP_HEADINGS: [&str; 7] = ["line", "runs", "cycles", "share", "balance", "slowest tile", "bytes"];

/// The steps of a program, and the memory of its tiles.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChipProfile {
    /// The tile that the rest of the profile is about.
    pub tile: usize,
    /// The length of the whole run.
    pub cycles: u64,
    /// The part of it in compute sets.
    pub compute_cycles: u64,
    /// The part in copies and conditions.
    pub exchange_cycles: u64,
    /// The compute sets, copies and conditions, in the order of the job.
    pub steps: Vec<StepProfile>,
    /// For each tile, the bytes of its code, stacks, tensors and state, without padding.
    pub tile_bytes: Vec<u32>,
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    /// Runs a compute set.
    Execute,
    /// Moves data.
    Copy,
    /// Decides a branch.
    If,
    /// Decides whether a loop goes on.
    While,
}

/// All runs of one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepProfile {
    /// What it does.
    pub kind: StepKind,
    /// The job's name for it, or else what it runs, writes or tests.
    pub name: String,
    /// Its line in the job file.
    pub line: Option<u32>,
    /// How often it ran.
    pub runs: u64,
    /// How long that took.
    pub cycles: u64,
    /// What tiles received in it.
    pub bytes: u64,
    /// For each tile, the cycles in which it computed, or sent or received.
    pub tile_cycles: Vec<u64>,
}

impl ChipProfile {
    /// Adds up `steps`.
    pub fn new(tile: usize, steps: Vec<StepProfile>, tile_bytes: Vec<u32>) -> Self {
        let cycles = steps.iter().map(|step| step.cycles).sum();
        let compute_cycles = steps.iter().filter(|step| step.kind == StepKind::Execute).map(|step| step.cycles).sum();
        Self { tile, cycles, compute_cycles, exchange_cycles: cycles - compute_cycles, steps, tile_bytes }
    }

    /// Whether it says more than the profile of the one tile does.
    pub(super) fn is_telling(&self) -> bool {
        self.tile_bytes.len() > 1 || self.steps.len() > 1
    }

    /// For each tile, its cycles in all compute sets.
    pub(super) fn tile_compute_cycles(&self) -> Vec<u64> {
        let sets = || self.steps.iter().filter(|step| step.kind == StepKind::Execute);
        (0..self.tile_bytes.len()).map(|tile| sets().filter_map(|step| step.tile_cycles.get(tile)).sum()).collect()
    }

    /// The share of all tiles' time in compute sets for which they were not waiting.
    pub(super) fn balance(&self) -> f64 {
        ratio(self.tile_compute_cycles().iter().sum(), self.compute_cycles * self.tile_bytes.len() as u64)
    }

    pub(super) fn memory(&self) -> Vec<u64> {
        self.tile_bytes.iter().map(|&bytes| bytes.into()).collect()
    }
}

impl StepProfile {
    pub(super) fn title(&self) -> String {
        format!("{} {}", fmt::from_fn(|f| self.kind.serialize(f)), printable(&self.name))
    }

    pub(super) fn cells(&self, all_cycles: u64) -> [String; 7] {
        let slowest = highest(&self.tile_cycles).filter(|&(_, cycles)| cycles > 0);
        let balance = |(_, most)| percent(ratio(self.tile_cycles.iter().sum(), most * self.tile_cycles.len() as u64));
        [
            self.line.map(|line| line.to_string()),
            Some(self.runs.to_string()),
            Some(self.cycles.to_string()),
            Some(percent(ratio(self.cycles, all_cycles))),
            slowest.map(balance),
            slowest.map(|(tile, _)| tile.to_string()),
            (self.kind == StepKind::Copy).then(|| self.bytes.to_string()),
        ]
        .map(Option::unwrap_or_default)
    }
}

/// The first tile with the highest value, and that value.
pub(super) fn highest(by_tile: &[u64]) -> Option<(usize, u64)> {
    by_tile.iter().copied().enumerate().rev().max_by_key(|&(_, value)| value)
}

impl Display for ChipProfile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some((fullest, bytes)) = highest(&self.memory()).filter(|_| self.is_telling()) else { return Ok(()) };
        print_table(f, ("step", STEP_HEADINGS), self.steps.iter().map(|step| (step.title(), step.cells(self.cycles))))?;
        let [compute, exchange] =
            [self.compute_cycles, self.exchange_cycles].map(|part| percent(ratio(part, self.cycles)));
        let (cycles, tiles) = (counted(self.cycles, "cycle"), counted(self.tile_bytes.len() as u64, "tile"));
        writeln!(
            f,
            "{cycles} on {tiles}: {compute} compute, {exchange} exchange, tile balance {}",
            percent(self.balance())
        )?;
        writeln!(
            f,
            "the fullest is tile {fullest}, with {bytes} bytes ({})",
            percent(ratio(bytes, MEMORY_BYTES as u64))
        )?;
        writeln!(f, "\ntile {}:", self.tile)
    }
}
