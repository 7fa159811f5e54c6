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
  ipujit sanitize job.toml --placements 20 --json")]
pub(super) struct Sanitize {
    /// Also try this many crowded layouts, at the weakest alignment that the job allows
    #[arg(long, value_name = "N", default_value_t = 0)]
    placements: u32,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Sanitize {
    pub(super) fn execute(self) -> Outcome {
        let placements = u64::from(self.placements);
        let (job, bar) = self.job.load_with_progress(placements + 1)?;
        let found = job.sanitize(placements);
        bar.finish_and_clear();
        Report::of_sanitizer(found?, job.tile_count()).show(self.json)
    }
}
