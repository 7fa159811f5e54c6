//! `ipujit twin`.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ipujit::limits::DEFAULT_MAX_STEPS;
use ipujit::{Comparison, Job, TwinReport, Verdict};
use serde_json::json;

use super::Status;
use super::options::{SourceOptions, is_job};
use super::output::{Failure, Outcome, complain, print, tally, warn};

/// The most vertices whose differences and findings are shown in full.
const SHOWN_IN_FULL: usize = 5;

/// Compare each vertex's assembly with its C++, on a job or on generated inputs
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit twin job.toml
  ipujit twin kernel.cpp kernel.S
  ipujit twin lib --name 'popops::ScaledAdd*' --hints hints.toml --json")]
pub(super) struct Twin {
    /// One job file; or C++ and assembly sources, and folders of them
    #[arg(required = true, value_name = "JOB|SOURCE|DIR")]
    paths: Vec<PathBuf>,
    /// Keep to the classes whose names match this pattern
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,
    /// A file that states relations between fields, and tolerances
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// Save each difference as a job in this folder [default: twin-differences]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The most steps that one launch of a job may take
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STEPS)]
    max_steps: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SourceOptions,
}

impl Twin {
    pub(super) fn execute(self) -> Outcome {
        let report = if self.paths.iter().any(|path| is_job(path)) { self.of_job()? } else { self.generated()? };
        explain(&report);
        let counts = [Verdict::Agreed, Verdict::Differed, Verdict::NotExercised].map(|verdict| report.count(verdict));
        let [agreed, differed, not_exercised] = counts;
        let with_findings = report.vertices.iter().filter(|vertex| !vertex.findings.is_empty()).count();
        let status = match () {
            () if differed > 0 => "mismatch",
            () if !report.errors.is_empty() => "error",
            () if with_findings > 0 => "findings",
            () if agreed == 0 => "not-exercised",
            () => "ok",
        };
        if self.json {
            let mut object = json!(report);
            let totals =
                json!({ "status": status, "agreed": agreed, "differed": differed, "not_exercised": not_exercised });
            object
                .as_object_mut()
                .into_iter()
                .zip(totals.as_object().cloned())
                .for_each(|(all, more)| all.extend(more));
            print(object)?;
        } else {
            let findings = if with_findings > 0 {
                format!("; the sanitizer has findings in {with_findings}")
            } else {
                String::new()
            };
            print(format_args!(
                "{}{agreed} agreed, {differed} differed, {not_exercised} not exercised{findings}",
                table(&report)
            ))?;
        }
        Ok(match status {
            "ok" => Status::Ok,
            "error" => Status::BadInput,
            _ => Status::KernelWrong,
        })
    }

    fn of_job(&self) -> Result<TwinReport, Failure> {
        let ([path], true) = (&self.paths[..], self.name.is_empty() && self.hints.is_none() && self.out.is_none())
        else {
            return Err(Failure::Command(
                "a job goes alone, with no source, `--name`, `--hints` or `--out`".to_owned(),
            ));
        };
        let job = Job::from_file_with(path, self.options.assembler())?;
        warn(job.program());
        Ok(job.max_steps(self.max_steps).twin()?)
    }

    fn generated(&self) -> ipujit::Result<TwinReport> {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} sources and vertices, {elapsed}")
            .expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let twin = ipujit::Twin::new(&self.paths).assembler(self.options.assembler());
        let twin = self.hints.iter().fold(self.name.iter().fold(twin, ipujit::Twin::name), ipujit::Twin::hints);
        let twin = twin.save_to(self.out.clone().unwrap_or_else(|| "twin-differences".into()));
        twin.on_progress(move |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
        .run()
    }
}

/// Shows the first few problems with their source lines, on standard error.
fn explain(report: &TwinReport) {
    report.errors.iter().for_each(|error| complain(error.render(true) + "\n"));
    if !report.unmatched_hints.is_empty() {
        let (shown, rest) = report.unmatched_hints.split_at(report.unmatched_hints.len().min(SHOWN_IN_FULL));
        let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
        complain(format!("warning: hints name no class of these sources: `{}`{more}\n", shown.join("`, `")));
    }
    let errors = report.vertices.iter().filter_map(|vertex| vertex.error.as_ref()).map(|error| error.render(true));
    let mut places = HashSet::new();
    let findings = report.vertices.iter().flat_map(|vertex| &vertex.findings);
    let findings = findings.filter(|finding| places.insert((&finding.kind, &finding.file, finding.line)));
    let problems = errors.take(SHOWN_IN_FULL).chain(findings.take(SHOWN_IN_FULL).map(|finding| finding.render(true)));
    problems.for_each(|problem| complain(problem + "\n"));
}

fn discarded(vertex: &Comparison) -> Option<String> {
    let causes = Vec::from_iter(vertex.discarded.iter().map(|(cause, count)| format!("{count} as {cause}")));
    (vertex.inputs > 0 && !causes.is_empty()).then(|| format!("; discarded {}", causes.join(", ")))
}

fn table(report: &TwinReport) -> String {
    let mut lines = Vec::new();
    for (verdict, word) in
        [(Verdict::Agreed, "agreed"), (Verdict::NotExercised, "not exercised"), (Verdict::Differed, "differed")]
    {
        for vertex in report.vertices.iter().filter(|vertex| vertex.verdict == verdict) {
            let findings =
                (!vertex.findings.is_empty()).then(|| format!("; {}", tally(vertex.findings.len(), "finding")));
            let job = vertex.job.as_ref().map(|path| format!("; saved as {}", path.display()));
            lines.push(format!(
                "{word:<14}{}: {}{}\n",
                vertex.name,
                vertex.reason,
                String::from_iter(discarded(vertex).into_iter().chain(findings).chain(job))
            ));
        }
    }
    lines.concat()
}
