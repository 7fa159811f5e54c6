//! The result of running a job, as a line of text or as JSON.

use ipujit::{Checked, Engine, Error, Finding, Job, Machine, Mismatch, Profile, Sanitized};
use serde::Serialize;

use super::Status;
use super::output::{Outcome, complain, print, tally};

#[derive(Serialize)]
pub(super) struct Report {
    status: &'static str,
    engine: &'static str,
    tiles: usize,
    steps: u64,
    /// None if some vertex ran as C++.
    cycles: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    uncounted: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worker_cycles: Option<Vec<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mismatch: Option<Mismatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<Finding>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_findings: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unused_allowances: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Profile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seconds: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) paths: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) steady_paths: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) engines_agree: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) compile_failures: Option<usize>,
    #[serde(skip)]
    error: Option<Error>,
}

impl Report {
    /// Passes on an error that is not about the kernel, since there is then no result to report.
    pub(super) fn of_run(machine: &Machine, engine: &'static str, outcome: ipujit::Result<()>) -> ipujit::Result<Self> {
        match outcome.err() {
            Some(error) if Status::of(&error) == Status::BadInput => Err(error),
            error => Ok(Self {
                worker_cycles: Some(machine.worker_cycles()),
                ..Self::new(engine, machine.tile_count(), machine.steps(), machine.cycles(), error)
            }
            .without(machine.uncounted())),
        }
    }

    pub(super) fn of_check(checked: Checked, engine: &'static str, tiles: usize) -> Self {
        Self {
            worker_cycles: Some(checked.worker_cycles),
            ..Self::new(engine, tiles, checked.steps, checked.cycles, checked.error)
        }
    }

    pub(super) fn of_sanitizer(found: Sanitized, tiles: usize) -> Self {
        let report = Self::new(Engine::Interp.name(), tiles, found.steps, found.cycles, found.error);
        let status = if report.fault.is_none() && !found.findings.is_empty() { "findings" } else { report.status };
        let (omitted_findings, unused_allowances) =
            (Some(found.omitted).filter(|&count| count > 0), found.unused_allowances);
        Self { status, findings: Some(found.findings), omitted_findings, unused_allowances, ..report }
    }

    pub(super) fn of_profile(profile: Profile) -> Self {
        let report = Self::new(Engine::Interp.name(), 1, profile.steps, profile.cycles, profile.error.clone());
        Self { profile: Some(profile), ..report }
    }

    fn new(engine: &'static str, tiles: usize, steps: u64, cycles: u64, error: Option<Error>) -> Self {
        let fault = error.as_ref().and_then(Error::fault).cloned();
        let mismatch = error.as_ref().and_then(Error::mismatch).cloned();
        let status = match (&fault, &mismatch) {
            (Some(_), _) => "fault",
            (None, Some(_)) => "mismatch",
            (None, None) => "ok",
        };
        Self {
            status,
            engine,
            tiles,
            steps,
            cycles: Some(cycles),
            uncounted: vec![],
            worker_cycles: None,
            fault,
            mismatch,
            findings: None,
            omitted_findings: None,
            unused_allowances: vec![],
            profile: None,
            seconds: None,
            paths: None,
            steady_paths: None,
            engines_agree: None,
            compile_failures: None,
            error,
        }
    }

    /// Says more of a fault or a wrong result, by running the job again.
    pub(super) fn explained(self, job: impl FnOnce() -> Option<Job>) -> Self {
        let Some(error) = self.error.clone().and_then(|error| Some(job()?.explain(error))) else { return self };
        Self { fault: error.fault().cloned(), mismatch: error.mismatch().cloned(), error: Some(error), ..self }
    }

    /// Withholds the total of cycles if it leaves any vertices out.
    pub(super) fn without(self, uncounted: Vec<String>) -> Self {
        if uncounted.is_empty() { self } else { Self { cycles: None, worker_cycles: None, uncounted, ..self } }
    }

    pub(super) fn is_fault(&self) -> bool {
        self.fault.is_some()
    }

    /// Shows the problems on standard error, and the JSON or a summary on standard output.
    pub(super) fn show(&self, json: bool) -> Outcome {
        let findings =
            self.findings.iter().flatten().chain(&self.unused_allowances).map(|finding| finding.render(true));
        findings.chain(self.error.iter().map(|error| error.render(true))).for_each(|problem| complain(problem + "\n"));
        print(if json { serde_json::to_string(self).expect("reports have only string keys") } else { self.summary() })?;
        Ok(if self.status == "ok" { Status::Ok } else { Status::KernelWrong })
    }

    fn summary(&self) -> String {
        let findings = self.findings.as_ref().map(|findings| tally(findings.len(), "finding"));
        let findings = findings.into_iter().chain(self.omitted_findings.map(|count| format!("{count} more not shown")));
        let tiles = (self.tiles > 1).then(|| tally(self.tiles, "tile"));
        let steps = (self.steps > 0 || self.cycles.is_some()).then(|| tally(self.steps, "step"));
        let cycles = self.cycles.map_or_else(|| no_cycles(&self.uncounted), |cycles| tally(cycles, "cycle"));
        let facts = findings.chain(tiles).chain(steps).chain([cycles]);
        let verdict = self.engines_agree.map(|agree| if agree { "the engines agree" } else { "the engines differ" });
        let facts = facts.chain(verdict.map(str::to_owned)).collect::<Vec<_>>().join(", ");
        if self.status == "findings" { facts } else { format!("{}: {facts}", self.status) }
    }
}

pub(super) fn no_cycles(uncounted: &[String]) -> String {
    format!("no cycle count for the C++ of `{}`", uncounted.join("`, `"))
}
