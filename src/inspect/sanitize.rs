//! Runs a job under the sanitizer, on every tile and in several layouts.

use std::collections::HashSet;
use std::sync::Mutex;

use ipujit_inspect::{FindingKind, merge_findings};
use ipujit_tile::Tile;

use super::kernel_error;
use super::watch::{Pass, Watch};
use crate::limits::MAX_FINDINGS;
use crate::machine::{Runner, Totals};
use crate::{Error, Finding, Job, Machine, Result};

/// What [`Job::sanitize`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Sanitized {
    /// Each kind of mistake on each source line, once. There are at most [`MAX_FINDINGS`].
    pub findings: Vec<Finding>,
    /// How many more there were.
    pub omitted: usize,
    /// Warnings about the allowances that allowed nothing. They do not count as findings.
    pub unused_allowances: Vec<Finding>,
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

impl Job {
    /// Runs the job under the sanitizer: in its own layout, and then in the [placements](Job::placement)
    /// numbered 1 to `placements`. The result is an error only if the job is bad or is cancelled.
    pub fn sanitize(&self, placements: u64) -> Result<Sanitized> {
        let (mut report, mut seen) = (Sanitized::default(), Seen::default());
        let allowing = self.with_all_allowances();
        let _measuring = self.measure(self.layout_count(placements));
        for round in (0..=placements).chain(self.extra_placements()) {
            let job = if round == 0 { allowing.clone() } else { allowing.clone().placement(round) };
            let mut machine = Machine::new(job.clone())?;
            let outcome = machine.sanitize(&mut seen, &mut report.findings, || Ok(Machine::new(job.clone())?.tiles));
            let outcome = outcome.and_then(|()| machine.check());
            if round == 0 {
                (report.steps, report.cycles) = (machine.steps(), machine.cycles());
            }
            drop(machine);
            report.error = kernel_error(outcome)?.map(|error| job.explain(error));
            if report.error.is_some() {
                break;
            }
        }
        report.omitted = seen.omitted;
        if report.error.is_none() {
            report.unused_allowances = self.idle_allowances(&allowing).into_iter().map(Finding::of_allowance).collect();
        }
        Ok(report)
    }

    /// Makes [`Job::sanitize`] also try the layouts that give the least that Poplar promises: tensors at the alignment of
    /// their elements unless they state one, and pairs of them at the two ends of one memory element.
    pub fn worst_placements(mut self, is_wanted: bool) -> Self {
        self.sanitizer.worst_placements = is_wanted;
        self
    }

    /// Whether the sanitizer reports arithmetic on undefined data even if nothing uses the result. That matters only when
    /// floating-point traps are on. The default is that it does.
    pub fn dropped_arithmetic(mut self, is_reported: bool) -> Self {
        self.sanitizer.dropped_arithmetic = is_reported;
        self
    }

    /// How many layouts [`Job::sanitize`] tries with this many `placements`, unless one of them faults.
    fn layout_count(&self, placements: u64) -> u64 {
        placements.saturating_add(1 + self.extra_placements().count() as u64)
    }

    fn extra_placements(&self) -> impl Iterator<Item = u64> {
        self.sanitizer.worst_placements.then(|| self.worst_placement_numbers()).into_iter().flatten()
    }

    /// Lets loads reach this many bytes beyond either end of a tensor before the sanitizer reports them. The default is
    /// 24.
    pub fn allow_over_read(mut self, bytes: u32) -> Self {
        self.sanitizer.over_read = bytes;
        self
    }
}

/// The findings of earlier layouts.
#[derive(Default)]
pub(crate) struct Seen {
    identities: HashSet<(FindingKind, u32, String)>,
    omitted: usize,
}

impl Seen {
    /// Whether `found` is new, and there is room for it.
    fn admits(&mut self, found: &ipujit_inspect::Finding) -> bool {
        self.admits_identity(found.identity())
    }

    fn admits_identity(&mut self, identity: (FindingKind, u32, String)) -> bool {
        let is_new = self.identities.insert(identity);
        self.omitted = self.identities.len().saturating_sub(MAX_FINDINGS);
        is_new && self.omitted == 0
    }
}

impl Machine {
    /// Adds to `findings` those of all tiles, unless `seen` has them from an earlier layout. A second pass, if one is
    /// needed, runs on tiles that are `loaded` as these are now.
    pub(crate) fn sanitize(
        &mut self,
        seen: &mut Seen,
        findings: &mut Vec<Finding>,
        loaded: impl FnOnce() -> Result<Vec<Tile>>,
    ) -> Result<()> {
        self.setup.cpp_findings = Some(Mutex::default());
        let Self { setup, plan, tiles, totals, .. } = self;
        let mut watches: Vec<_> = (0..tiles.len()).map(|id| Watch::new(setup, plan, id)).collect();
        let outcome = kernel_error(Runner::new(setup, setup.job.engine, plan, tiles, totals, &mut watches)?.run(1))?;
        watches.iter_mut().for_each(|watch| watch.end_pass(outcome.is_none()));
        if watches.iter().any(|watch| watch.pass == Pass::Second) {
            let (tiles, totals) = (&mut loaded()?, &mut Totals::default());
            kernel_error(Runner::new(setup, setup.job.engine, plan, tiles, totals, &mut watches)?.run(1))?;
        }
        let (mut merged, mut first_tiles, mut of_steps) = (Vec::new(), Vec::new(), Vec::new());
        for (tile, watch) in watches.into_iter().enumerate().take(totals.counted) {
            let (found, more) = watch.finish(outcome.is_none())?;
            merge_findings(&mut merged, found);
            of_steps.extend(more);
            first_tiles.resize(merged.len(), tile);
        }
        for (found, tile) in merged.into_iter().zip(first_tiles) {
            if seen.admits(&found) {
                findings.push(Finding::of_sanitizer(found, &setup.job, tile));
            }
        }
        for found in of_steps {
            let (file, line) = (found.file.as_deref().unwrap_or_default(), found.line.unwrap_or(0));
            if setup.job.sanitizer.allow.iter().any(|allow| allow.accepts(&found.kind, file, line)) {
                continue;
            }
            if seen.admits_identity((FindingKind::UndefinedValue, line, found.message.clone())) {
                findings.push(found);
            }
        }
        self.add_cpp_findings(findings);
        outcome.map_or(Ok(()), Err)
    }

    /// Each kind is added once for each line, as the lowest tile met it.
    fn add_cpp_findings(&mut self, findings: &mut Vec<Finding>) {
        let found = self.setup.cpp_findings.take().unwrap_or_default();
        let mut found = found.into_inner().expect("nothing panics under this lock");
        found.sort_by_key(|finding| finding.tile);
        for finding in found.into_iter().filter(|finding| finding.tile < self.totals.counted) {
            let is_like = |known: &Finding| {
                (&known.kind, &known.file, known.line) == (&finding.kind, &finding.file, finding.line)
            };
            if !findings.iter().any(is_like) {
                findings.push(finding);
            }
        }
    }
}
