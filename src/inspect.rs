//! Runs jobs under the sanitizer, the profiler and the tracer.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::sync::Mutex;

use ipujit_inspect::{FindingKind, Profiler, Sanitizer, Tracer, merge_findings};
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{ContextId, Observed, Observer, Tile};

use crate::machine::Setup;
use crate::named::not_one_of;
use crate::{Error, ErrorKind, Finding, Job, Machine, Result};

/// What [`Job::sanitize`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Sanitized {
    /// Each kind of mistake at each instruction, once.
    pub findings: Vec<Finding>,
    /// The fault or wrong result that ended the search, if any. The findings often explain it.
    pub error: Option<Error>,
    /// The steps of the run in the job's own layout.
    pub steps: u64,
    /// The modelled tile cycles of that run.
    pub cycles: u64,
}

impl Sanitized {
    /// Whether there is nothing to report.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.error.is_none()
    }
}

/// Findings from several runs, each with the details of its first occurrence.
#[derive(Default)]
struct Merged {
    findings: Vec<ipujit_inspect::Finding>,
    /// The tile and placement of each.
    places: Vec<(usize, Option<u64>)>,
}

impl Job {
    /// Runs the job under the sanitizer: in its own layout, and then in the [placements](Job::placement)
    /// numbered 1 to `placements`. The result is an error only if the job is bad or is cancelled.
    pub fn sanitize(&self, placements: u64) -> Result<Sanitized> {
        let (mut report, mut merged) = (Sanitized::default(), Merged::default());
        for round in 0..=placements {
            let mut machine = Machine::new(if round == 0 { self.clone() } else { self.clone().placement(round) })?;
            let outcome = machine.sanitize(&mut merged).and_then(|()| machine.check());
            if round == 0 {
                (report.steps, report.cycles) = (machine.steps(), machine.cycles());
            }
            report.error = kernel_error(outcome)?;
            if report.error.is_some() {
                break;
            }
        }
        let finding = |(found, (tile, placement))| Finding::of_sanitizer(found, self, tile, placement);
        report.findings = merged.findings.into_iter().zip(merged.places).map(finding).collect();
        Ok(report)
    }

    /// Lets loads reach this many bytes past a tensor before the sanitizer reports them. The default is 24.
    pub fn allow_over_read(mut self, bytes: u32) -> Self {
        self.sanitizer.over_read = bytes;
        self
    }
}

/// Where the cycles of a run went. It prints as annotated source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The fault that ended the run, if any. The profile then covers what came before it.
    pub error: Option<Error>,
    /// The steps of the run.
    pub steps: u64,
    /// Its modelled tile cycles.
    pub cycles: u64,
    details: ipujit_inspect::Profile,
}

impl Profile {
    /// One self-contained web page: the annotated source, a timeline and the memory map.
    pub fn to_html(&self, title: &str) -> String {
        self.details.html(title)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.details.fmt(f)
    }
}

impl serde::Serialize for Profile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.details.serialize(serializer)
    }
}

/// Which bundles a trace shows. By default, all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TraceFilter(ipujit_inspect::TraceFilter);

impl TraceFilter {
    /// Shows this worker. Once any context is named, the others are hidden.
    pub fn worker(mut self, worker: usize) -> Result<Self> {
        if worker >= WORKERS {
            return Err(Error::input(format!("there is no worker {worker}: the last is {}", WORKERS - 1)));
        }
        self.0.contexts.push(ContextId::worker(worker));
        Ok(self)
    }

    /// Shows the supervisor.
    pub fn supervisor(mut self) -> Self {
        self.0.contexts.push(ContextId::SUPERVISOR);
        self
    }

    /// Shows these source lines, given as `12`, `10-20` or `kernel.S:10-20`. Once any are named, the others are hidden.
    pub fn lines(mut self, lines: &str) -> Result<Self> {
        self.0.lines.push(lines.parse().map_err(Error::input)?);
        Ok(self)
    }

    /// Shows only these steps, which count from 0 over all contexts.
    pub fn steps(mut self, steps: Range<u64>) -> Self {
        self.0.steps = steps;
        self
    }
}

impl Job {
    /// Runs one tile under the profiler. The result is an error only if the job is bad or is cancelled.
    pub fn profile(&self, tile: usize) -> Result<Profile> {
        let (setup, mut state) = Machine::new(self.clone())?.into_tile(tile)?;
        let mut profiler = Profiler::new(self.program.ir(), &setup.layout.regions);
        let error = kernel_error(setup.observe(tile, &mut state, &mut profiler))?;
        Ok(Profile { error, steps: state.steps(), cycles: state.cycles(), details: profiler.finish(&state) })
    }

    /// Runs one tile, and writes each bundle to `out` with what it changed. It stops early, with no
    /// error, when the filter's steps are over or `out` is a closed pipe.
    pub fn trace(&self, tile: usize, filter: TraceFilter, out: impl Write) -> Result<()> {
        let (setup, mut state) = Machine::new(self.clone())?.into_tile(tile)?;
        let mut tracer = Tracer::new(self.program.ir(), &setup.layout.regions, filter.0, BufWriter::new(out));
        let outcome = setup.observe(tile, &mut state, &mut tracer);
        let is_done = tracer.is_done();
        tracer.finish().map_err(|cause| Error::input(format!("cannot write the trace: {cause}")))?;
        if is_done { Ok(()) } else { outcome }
    }
}

/// Keeps a fault or a wrong result, which belongs in a report, and passes on any other error.
fn kernel_error(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => Err(error),
        _ => Ok(outcome.err()),
    }
}

impl Machine {
    fn into_tile(mut self, tile: usize) -> Result<(Setup, Tile)> {
        let state = self.tiles.swap_remove(self.tile_index(tile)?);
        Ok((self.setup, state))
    }

    fn sanitize(&mut self, merged: &mut Merged) -> Result<()> {
        let by_tile = Mutex::new(BTreeMap::new());
        let outcome = self.on_each_tile(|setup, id, tile| {
            let mut sanitizer = Sanitizer::new(setup.job.program.ir(), &setup.layout.regions, &setup.job.sanitizer);
            let mut loaded = tile.clone();
            let mut outcome = setup.observe(id, tile, &mut sanitizer);
            if sanitizer.rewind() {
                let again = setup.observe(id, &mut loaded, &mut sanitizer);
                outcome = if sanitizer.has_seen_enough() { outcome } else { again };
            }
            let findings = sanitizer.finish();
            by_tile.lock().expect("nothing panics under this lock").insert(id, findings);
            outcome
        });
        let by_tile = by_tile.into_inner().expect("nothing panics under this lock");
        for (tile, findings) in by_tile.into_iter().take(self.counted) {
            merge_findings(&mut merged.findings, findings);
            merged.places.resize(merged.findings.len(), (tile, self.setup.job.placement));
        }
        outcome
    }
}

impl Setup {
    fn observe(&self, id: usize, tile: &mut Tile, tool: &mut impl Observer) -> Result<()> {
        self.run_with(id, |launch| self.launch(tile, launch, &mut Observed(&mut *tool)))
    }
}

pub(crate) fn finding_kind(name: &str) -> Result<FindingKind> {
    let names: Vec<String> = FindingKind::ALL.iter().map(FindingKind::to_string).collect();
    let position = names.iter().position(|known| known == name);
    let unknown = || not_one_of("kind of finding", name, &names.iter().map(String::as_str).collect::<Vec<_>>());
    position.map(|position| FindingKind::ALL[position]).ok_or_else(unknown)
}
