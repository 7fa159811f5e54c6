//! Runs a job under the sanitizer, on every tile and in several layouts.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ipujit_inspect::{Sanitizer, merge_findings};
use ipujit_tile::Observer;

use super::kernel_error;
use crate::{Error, Finding, Job, Machine, Result};

/// What [`Job::sanitize`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Sanitized {
    /// Each kind of mistake on each source line, once.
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

impl Job {
    /// Runs the job under the sanitizer: in its own layout, and then in the [placements](Job::placement)
    /// numbered 1 to `placements`. The result is an error only if the job is bad or is cancelled.
    pub fn sanitize(&self, placements: u64) -> Result<Sanitized> {
        let (mut report, mut seen) = (Sanitized::default(), Vec::new());
        for round in 0..=placements {
            let job = if round == 0 { self.clone() } else { self.clone().placement(round) };
            let mut machine = Machine::new(job.clone())?;
            let outcome = machine.sanitize(&mut seen, &mut report.findings).and_then(|()| machine.check());
            if round == 0 {
                (report.steps, report.cycles) = (machine.steps(), machine.cycles());
            }
            drop(machine);
            report.error = kernel_error(outcome)?.map(|error| job.explain(error));
            if report.error.is_some() {
                break;
            }
        }
        Ok(report)
    }

    /// Lets loads reach this many bytes beyond either end of a tensor before the sanitizer reports them. The default is
    /// 24.
    pub fn allow_over_read(mut self, bytes: u32) -> Self {
        self.sanitizer.over_read = bytes;
        self
    }
}

impl Machine {
    /// Adds to `findings` those of all tiles, unless `seen` has them from an earlier layout.
    fn sanitize(&mut self, seen: &mut Vec<ipujit_inspect::Finding>, findings: &mut Vec<Finding>) -> Result<()> {
        let by_tile = Mutex::new(BTreeMap::new());
        let outcome = self.on_each_tile(|setup, id, tile| {
            let mut sanitizer = Sanitizer::new(setup.job.program.ir(), &setup.layout.regions, &setup.job.sanitizer);
            let mut loaded = tile.clone();
            let mut outcome = setup.observe(id, tile, &mut sanitizer);
            if sanitizer.rewind() {
                let again = setup.observe(id, &mut loaded, &mut sanitizer);
                outcome = if sanitizer.has_seen_enough() { outcome } else { again };
            }
            let found = sanitizer.finish();
            by_tile.lock().expect("nothing panics under this lock").insert(id, found);
            outcome
        });
        let by_tile = by_tile.into_inner().expect("nothing panics under this lock");
        let (mut merged, mut first_tiles) = (Vec::new(), Vec::new());
        for (tile, found) in by_tile.into_iter().take(self.counted) {
            merge_findings(&mut merged, found);
            first_tiles.resize(merged.len(), tile);
        }
        for (found, tile) in merged.into_iter().zip(first_tiles) {
            if !seen.iter().any(|earlier| earlier.is_like(&found)) {
                seen.push(found.clone());
                findings.push(Finding::of_sanitizer(found, &self.setup.job, tile));
            }
        }
        outcome
    }
}
