//! `ipujit sanitize`.

use clap::Args;

use super::options::JobOptions;
use super::output::Outcome;
use super::report::Report;

/// Run a job, and report the mistakes that hardware lets pass
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit sanitize job.toml
  ipujit sanitize job.toml --placements 20 --json
  ipujit sanitize job.toml --worst-placements --no-dropped-arithmetic")]
pub(super) struct Sanitize {
    /// Also try this many crowded layouts, at the weakest alignment that the job allows
    #[arg(long, value_name = "N", default_value_t = 0)]
    placements: u32,
    /// Also try the least that Poplar promises: element alignment, and tensors at both ends of a memory element
    #[arg(long)]
    worst_placements: bool,
    /// Leave out arithmetic on undefined data whose result is dropped, which matters only if traps are on
    #[arg(long)]
    no_dropped_arithmetic: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Sanitize {
    pub(super) fn execute(self) -> Outcome {
        let job = self.job.load()?.show_progress().worst_placements(self.worst_placements);
        let job = if self.no_dropped_arithmetic { job.dropped_arithmetic(false) } else { job };
        let found = job.sanitize(self.placements.into())?;
        Report::of_sanitizer(found, job.tile_count()).without(job.uncounted()).show(self.json)
    }
}
