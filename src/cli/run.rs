//! `ipujit run` and `ipujit verify`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::Args;
use ipujit::{Engine, Machine};

use super::options::{JobOptions, one_of};
use super::output::{Failure, Outcome, print_long};
use super::report::Report;
use super::signals::uninterrupted;

/// Run a job, and check what its tensors expect
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit run job.toml --print y
  ipujit run job.toml --out results --json
  ipujit run job.toml --engine interp -D UNROLL=4")]
pub(super) struct Run {
    /// What executes the code; all give the same results
    #[arg(long, default_value_t, value_parser = one_of(Engine::ALL, Engine::name))]
    engine: Engine,
    /// Write every tensor to DIR/NAME.npy, unless the kernel faults
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the values of this tensor
    #[arg(long, value_name = "TENSOR", conflicts_with = "json")]
    print: Vec<String>,
    /// Go through the steps this many times, keeping memory between rounds
    #[arg(long, value_name = "N", default_value_t = NonZeroU64::MIN)]
    repeat: NonZeroU64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Run {
    pub(super) fn execute(self) -> Outcome {
        let job = self.job.load()?.show_progress();
        let spare = self.job.spare(&job);
        let job = job.engine(self.engine);
        let report = if self.out.is_none() && self.print.is_empty() {
            let (tiles, uncounted) = (job.tile_count(), job.uncounted());
            Report::of_check(job.check(self.repeat.get())?, self.engine.name(), tiles).without(uncounted)
        } else {
            self.run_and_show(Machine::new(job)?)?
        };
        // The last store of one round need not be that of several.
        let is_repeatable = report.is_fault() || self.repeat == NonZeroU64::MIN;
        report.explained(|| spare().filter(|_| is_repeatable).map(|job| job.engine(self.engine))).show(self.json)
    }

    fn run_and_show(&self, mut machine: Machine) -> Result<Report, Failure> {
        // A misspelt name should not cost a whole run.
        self.print.iter().try_for_each(|name| machine.address(name).map(drop))?;
        self.out.iter().try_for_each(|folder| machine.check_save(folder))?;
        let outcome = machine.repeat(self.repeat.get()).and_then(|()| machine.check());
        let report = Report::of_run(&machine, self.engine.name(), outcome)?;
        if !report.is_fault() {
            self.out.iter().try_for_each(|folder| uninterrupted(|| machine.save(folder)))?;
            for name in &self.print {
                print_long(format_args!("{name} = {}", machine.read(name)?))?;
            }
        }
        Ok(report)
    }
}

/// Run a job on both engines, and name the first bundle at which they differ
#[derive(Args)]
#[command(after_help = "Example:\n  ipujit verify job.toml")]
pub(super) struct Verify {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Verify {
    pub(super) fn execute(self) -> Outcome {
        let job = self.job.load()?.show_progress();
        let spare = self.job.spare(&job);
        let mut machine = Machine::new(job)?;
        let verified = machine.verify();
        // A fault is reported only when both engines meet it alike.
        let agreed = verified.as_ref().err().is_none_or(|error| error.mismatch().is_none());
        let outcome = verified.and_then(|()| machine.check());
        let mut report = Report::of_run(&machine, "both", outcome)?;
        report.engines_agree = Some(agreed);
        drop(machine);
        report.explained(spare).show(self.json)
    }
}
