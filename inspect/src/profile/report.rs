//! The figures of a profile, as `--json` prints them.
//!
//! Cycles are tile cycles. Those of a line or a loop are summed over the contexts that ran it, side by side or not.

use std::cmp::Reverse;
use std::ops::AddAssign;

use ipujit_ir::SourceFile;
use ipujit_tile::ContextId;
use serde::Serialize;

use super::ChipProfile;
use super::timeline::Timeline;
use crate::NamedRegion;

/// Where one tile's cycles went. It prints as annotated source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The length of the run.
    pub cycles: u64,
    /// Bundles executed, over all contexts.
    pub steps: u64,
    /// The cycles, over all contexts, of routines that stand in for the SDK's. The real ones take another time.
    pub estimated_cycles: u64,
    /// The workers' mean cycles over the busiest one's: 1 if all work equally.
    pub balance: f64,
    /// The six workers, then the supervisor.
    pub contexts: Vec<ContextProfile>,
    /// The loops that ran, in program order.
    pub loops: Vec<LoopProfile>,
    /// The lines with code that the launched entries could reach, by file and line.
    pub lines: Vec<LineProfile>,
    /// The job's regions, data sections, and the stacks that were used, in address order.
    pub regions: Vec<RegionProfile>,
    /// Every memory bank.
    pub banks: Vec<BankProfile>,
    /// The steps of the whole program, over all tiles.
    pub chip: ChipProfile,
    #[serde(skip)]
    pub(super) timeline: Timeline,
    #[serde(skip)]
    pub(super) files: Vec<SourceFile>,
}

/// Bytes moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// From memory, dummy loads included.
    #[serde(rename = "bytes_loaded")]
    pub loaded: u64,
    /// To memory.
    #[serde(rename = "bytes_stored")]
    pub stored: u64,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.loaded += other.loaded;
        self.stored += other.stored;
    }
}

/// The work of one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextProfile {
    /// The worker's number, or none for the supervisor.
    pub worker: Option<u8>,
    /// How often it was started.
    pub launches: u64,
    /// The bundles that it executed.
    pub steps: u64,
    /// The cycles in which it ran.
    pub cycles: u64,
}

impl ContextProfile {
    pub(super) fn new(id: ContextId) -> Self {
        Self { worker: id.as_worker().map(|worker| worker as u8), launches: 0, steps: 0, cycles: 0 }
    }

    pub(super) fn name(&self) -> String {
        self.worker.map_or("supervisor".into(), |worker| format!("worker {worker}"))
    }
}

/// One counted loop. Its figures include the loops inside it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopProfile {
    /// The file that holds its `rpt` or `brnzdec`.
    pub file: String,
    /// The line of that instruction.
    pub line: u32,
    /// `rpt` or `brnzdec`.
    pub kind: &'static str,
    /// How many loops lie around it.
    pub depth: usize,
    /// The length of its body.
    pub bundles: usize,
    /// How often it ran to its end.
    pub runs: u64,
    /// Trips, over all runs.
    pub trips: u64,
    /// Cycles in its body.
    pub cycles: u64,
    /// Cycles over trips. A worker's bundle takes six.
    pub cycles_per_trip: f64,
    /// The share of its steps in which the main lane did something.
    pub main_lane_use: f64,
    /// The share of its steps in which the auxiliary lane did something.
    pub aux_lane_use: f64,
    /// What keeps it from going faster, if its own bundles take a twentieth of all cycles.
    pub limit: Option<String>,
    /// Bytes moved, over all trips.
    #[serde(flatten)]
    pub traffic: Traffic,
    /// The number by which the timeline and the lines know it.
    #[serde(skip)]
    pub(super) id: u32,
}

/// One source line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineProfile {
    /// Its file.
    pub file: String,
    /// Its number.
    pub line: u32,
    /// How often an instruction written on it ran.
    pub executions: u64,
    /// The cycles of the bundles that start on it.
    pub cycles: u64,
    /// The cycles of the macros that it invokes, which their own lines count too.
    pub macro_cycles: u64,
    /// Whether nothing that it holds or invokes ran.
    pub never_run: bool,
    /// Whether it belongs to a routine that stands in for the SDK's, so that its cycles are an estimate.
    pub estimated: bool,
    #[serde(skip)]
    pub(super) inside: Option<u32>,
}

/// The accesses that start in one region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RegionProfile {
    /// The region.
    #[serde(flatten)]
    pub region: NamedRegion,
    /// Bytes moved.
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// The accesses to one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BankProfile {
    /// Its lowest address.
    pub address: u32,
    /// Bytes moved.
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// One row of annotated source.
pub(super) enum Row<'a> {
    /// The start of a file.
    File(&'a str),
    /// Lines left out.
    Gap,
    /// A line's number and text, and its figures if it has code.
    Line(u32, &'a str, Option<&'a LineProfile>),
}

impl Profile {
    /// The cycles of all contexts together, of which lines and loops have their shares.
    pub(super) fn busy_cycles(&self) -> u64 {
        self.contexts.iter().map(|context| context.cycles).sum()
    }

    /// What a reader must know if some cycles are estimates.
    pub(super) fn estimate_note(&self) -> Option<String> {
        let share = percent(ratio(self.estimated_cycles, self.busy_cycles()));
        (self.estimated_cycles > 0).then(|| {
            format!("~ marks estimates: {share} of the cycles are in ipujit's stand-ins for the SDK's routines")
        })
    }

    /// The lines that have figures, with up to `context` others on each side. The costliest file comes first.
    pub(super) fn rows(&self, context: u32) -> Vec<Row<'_>> {
        let mut rows = vec![];
        let mut by_file: Vec<_> = self.lines.chunk_by(|one, next| one.file == next.file).collect();
        by_file.sort_by_key(|lines| Reverse(lines.iter().map(|line| line.cycles).sum::<u64>()));
        for lines in by_file {
            let Some(file) = self.files.iter().find(|file| file.name == lines[0].file) else { continue };
            rows.push(Row::File(&file.name));
            let mut previous = None;
            for (number, text) in (1u32..).zip(file.text.lines()) {
                let near = lines.get(lines.partition_point(|line| line.line + context < number));
                if near.is_some_and(|line| line.line <= number + context) {
                    rows.extend(previous.replace(number).filter(|previous| previous + 1 < number).map(|_| Row::Gap));
                    let figures = lines.binary_search_by_key(&number, |line| line.line).ok();
                    rows.push(Row::Line(number, text, figures.map(|position| &lines[position])));
                }
            }
        }
        rows
    }
}

/// `part / whole`, or zero of nothing.
pub(super) fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// A share as a whole percentage.
pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A mean, to one decimal place unless it is whole.
pub(super) fn mean(value: f64) -> String {
    ((10.0 * value).round() / 10.0).to_string()
}
