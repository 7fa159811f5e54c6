//! `ipujit profile`.

use std::path::PathBuf;

use clap::Args;
use ipujit::Error;

use super::Status;
use super::options::JobOptions;
use super::output::{Outcome, complain, print, save};
use super::report::{Report, no_cycles};

/// Show where a job's cycles go, by step, tile, line, loop and worker
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit profile job.toml
  ipujit profile job.toml --html profile.html")]
pub(super) struct Profile {
    /// Write a self-contained web page instead of printing the profile
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The tile whose lines, loops and workers are shown
    #[arg(long, value_name = "N", default_value_t = 0)]
    tile: usize,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

impl Profile {
    pub(super) fn execute(self) -> Outcome {
        let job = self.job.load()?.show_progress();
        self.html.iter().try_for_each(|path| job.check_output(path))?;
        let profile = job.profile(self.tile)?;
        if !job.uncounted().is_empty() {
            complain(format_args!("note: there is {}, so the profile leaves it out", no_cycles(&job.uncounted())));
        }
        match &self.html {
            Some(path) if profile.error.as_ref().and_then(Error::fault).is_none() => {
                save(path, profile.to_html(&self.job.name()))?
            }
            None if !self.json => {
                print(&profile)?;
                return profile.error.map_or(Ok(Status::Ok), |error| Err(error.into()));
            }
            _ => {}
        }
        Report::of_profile(profile).without(job.uncounted()).show(self.json)
    }
}
