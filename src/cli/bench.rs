//! `ipujit bench`.

use std::time::Duration;

use clap::Args;
use ipujit::{Engine, Machine, Timing};
use serde_json::json;

use super::Status;
use super::options::{JobOptions, one_of};
use super::output::{Outcome, print};
use super::report::Report;

/// Time a job on each engine: compiling, a first run and a later run
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit bench job.toml
  ipujit bench job.toml --engine jit --json")]
pub(super) struct Bench {
    /// The engines to time
    #[arg(long, value_delimiter = ',', default_value = "interp,jit,auto", value_parser = one_of(Engine::ALL, Engine::name))]
    engine: Vec<Engine>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Bench {
    pub(super) fn execute(self) -> Outcome {
        let job = self.job.load()?;
        let mut machine = Machine::new(job.clone())?;
        let mut timings = Vec::new();
        let mut time =
            |&engine: &Engine| job.clone().engine(engine).bench().map(|timing| timings.push((engine, timing)));
        let outcome = machine.run().and_then(|()| self.engine.iter().try_for_each(&mut time));
        let mut report =
            Report::of_run(&machine, if let [only] = self.engine[..] { only.name() } else { "each" }, outcome.clone())?;
        if outcome.is_ok() && !self.json {
            return print(table(&timings)).map(|()| Status::Ok);
        }
        let seconds = |(engine, timing): &(Engine, Timing)| {
            let [compile, one_shot, steady] =
                [timing.compile, timing.one_shot, timing.steady].map(|time| time.as_secs_f64());
            (engine.to_string(), json!({ "compile": compile, "one_shot": one_shot, "steady": steady }))
        };
        report.seconds = Some(timings.iter().map(seconds).collect());
        let compiling = || timings.iter().filter(|(engine, _)| *engine != Engine::Interp);
        report.paths =
            Some(compiling().map(|(engine, timing)| (engine.to_string(), timing.paths().collect())).collect());
        report.steady_paths =
            Some(compiling().map(|(engine, timing)| (engine.to_string(), timing.steady_paths().collect())).collect());
        report.compile_failures = timings.iter().map(|(_, timing)| timing.compile_failures).max();
        report.show(self.json)
    }
}

fn table(timings: &[(Engine, Timing)]) -> String {
    let row = |[engine, compile, one_shot, steady, rate]: [&str; 5]| {
        format!("{engine:<8}{compile:>12}{one_shot:>12}{steady:>12}{rate:>12}\n")
    };
    let mut table = row(["engine", "compile", "one-shot", "steady", "M steps/s"]);
    for (engine, timing) in timings {
        let time = |time: Duration| if time.is_zero() { "-".to_owned() } else { format!("{time:.1?}") };
        let rate = format!("{:.0}", timing.steps as f64 / timing.steady.as_secs_f64() / 1e6);
        table += &row([engine.name(), &time(timing.compile), &time(timing.one_shot), &time(timing.steady), &rate]);
    }
    for (engine, timing) in timings.iter().filter(|(engine, _)| *engine != Engine::Interp) {
        for (run, paths) in [("first", timing.paths().collect::<Vec<_>>()), ("later", timing.steady_paths().collect())]
        {
            let taken: Vec<_> =
                paths.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!("{name} {count}")).collect();
            if !taken.is_empty() {
                table += &format!("\n{run} run on {engine}: {}", taken.join(", "));
            }
        }
    }
    table
}
