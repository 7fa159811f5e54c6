//! `ipujit demo`.

mod save;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use indicatif::HumanCount;
use ipujit::samples::{self, Codelet, JOB_FILE, MakeDemo, clock};
use ipujit::{Engine, Job, Machine};

use crate::cli::Status;
use crate::cli::output::{Failure, Outcome, print, tally};

/// How long each engine runs each demo.
const BUDGET: Duration = Duration::from_millis(40);

/// Run the built-in kernels on both engines, or save one as a job to start from
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit demo
  ipujit demo matmul
  ipujit demo gather --write work")]
pub(crate) struct Demo {
    /// One kernel, rather than all of them
    #[arg(value_parser = names())]
    name: Option<String>,
    /// Save the job, sources and data here instead of running; with no NAME, in a folder for each kernel
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
}

impl Demo {
    pub(crate) fn execute(self) -> Outcome {
        match &self.write {
            Some(folder) => self.save(folder),
            None => self.run(),
        }
    }

    fn chosen(&self) -> impl Iterator<Item = (Codelet, MakeDemo)> {
        all().filter(|(codelet, _)| self.name.as_ref().is_none_or(|name| name == codelet.name))
    }

    fn run(&self) -> Outcome {
        print(row(["kernel", "steps", "interpreter", "JIT", "speed-up", ""]))?;
        for (codelet, make) in self.chosen() {
            let job = make()?.job().map_err(|cause| Failure::Command(format!("cannot load the demo: {cause}")))?;
            let (steps, slow) = measure(&job, Engine::Interp)?;
            let (_, fast) = measure(&job, Engine::Jit)?;
            let (steps, speed_up) = (HumanCount(steps).to_string(), format!("{:.1}x", slow.div_duration_f64(fast)));
            print(row([codelet.name, &steps, &readable(slow), &readable(fast), &speed_up, summary(&codelet)]))?;
        }
        print("\nBoth engines agree with host arithmetic. Times are for one run, after compiling.")?;
        if cfg!(debug_assertions) {
            print("This is a debug build, whose slow interpreter inflates the speed-ups. Build with `--release`.")?;
        }
        Ok(Status::Ok)
    }

    fn save(&self, root: &Path) -> Outcome {
        let folder = |name| if self.name.is_some() { root.to_owned() } else { root.join(name) };
        let mut files = Vec::new();
        for (codelet, make) in self.chosen() {
            files.extend(make()?.files.into_iter().map(|(name, bytes)| (folder(codelet.name).join(name), bytes)));
        }
        save::without_replacing(&files)?;
        let which = if self.name.is_some() { "The job to run is" } else { "Each folder has a job, such as" };
        let job = folder(samples::ALL[0].0.name).join(JOB_FILE);
        print(format!("Saved {}. {which} `{}`.", tally(files.len(), "file"), job.display()))?;
        Ok(Status::Ok)
    }
}

/// The steps and the time of one run, whose results are checked.
fn measure(job: &Job, engine: Engine) -> ipujit::Result<(u64, Duration)> {
    // A program changes its own inputs, so it is timed once. It is long enough for compiling not to show.
    if job.tile_count() > 1 {
        let mut machine = Machine::new(job.clone().engine(engine).show_progress())?;
        let start = Instant::now();
        let time = machine.run().map(|()| start.elapsed())?;
        return machine.check().map(|()| (machine.steps(), time));
    }
    let mut machine = job.clone().engine(engine).run()?;
    let steps = machine.steps();
    let time = clock::quickest(BUDGET, || machine.run())?;
    machine.check().map(|()| (steps, time))
}

fn all() -> impl Iterator<Item = (Codelet, MakeDemo)> {
    samples::ALL.into_iter().chain(samples::chip::ALL)
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(all().map(|(codelet, _)| PossibleValue::new(codelet.name).help(summary(&codelet))))
}

/// The comment that opens the job file.
fn summary(codelet: &Codelet) -> &'static str {
    codelet.job.lines().next().unwrap_or_default().trim_start_matches("# ")
}

fn readable(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        milliseconds @ 10.0.. => format!("{milliseconds:.1} ms"),
        milliseconds => format!("{:.1} µs", milliseconds * 1e3),
    }
}

fn row([name, steps, interpreter, jit, speed_up, summary]: [&str; 6]) -> String {
    format!("{name:<9} {steps:>11} {interpreter:>12} {jit:>10} {speed_up:>9}  {summary}").trim_end().to_owned()
}
