//! `ipujit trace`.

use std::io::stdout;
use std::ops::Range;

use clap::Args;
use ipujit::TraceFilter;

use super::Status;
use super::options::JobOptions;
use super::output::Outcome;

/// Print each bundle that runs, with what it changed
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit trace job.toml --worker 0 --steps 100-200
  ipujit trace job.toml --line 40-44 | less")]
pub(super) struct Trace {
    /// Show only these workers, from 0 to 5
    #[arg(long, value_name = "N", value_delimiter = ',')]
    worker: Vec<usize>,
    /// Show only the supervisor, and any workers named
    #[arg(long)]
    supervisor: bool,
    /// Show only these source lines
    #[arg(long, value_name = "[FILE:]N[-M]")]
    line: Vec<String>,
    /// Show only these steps, counted from 0, and stop after them: N, N-M, N- or -M
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true, value_parser = steps)]
    steps: Option<Range<u64>>,
    /// The tile to show
    #[arg(long, value_name = "N", default_value_t = 0)]
    tile: usize,
    #[command(flatten)]
    job: JobOptions,
}

impl Trace {
    pub(super) fn execute(self) -> Outcome {
        let mut filter = self.worker.into_iter().try_fold(TraceFilter::default(), TraceFilter::worker)?;
        if self.supervisor {
            filter = filter.supervisor();
        }
        filter = self.line.iter().map(String::as_str).try_fold(filter, TraceFilter::lines)?;
        filter = self.steps.into_iter().fold(filter, TraceFilter::steps);
        self.job.load()?.trace(self.tile, filter, stdout().lock())?;
        Ok(Status::Ok)
    }
}

fn steps(text: &str) -> Result<Range<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let end = |text: &str, open: u64| {
        if text.is_empty() { Ok(open) } else { text.parse().or(Err("expected N, N-M, N- or -M")) }
    };
    let range = end(first, 0)?..end(last, u64::MAX)?.saturating_add(1);
    if range.is_empty() { Err("the range ends before it starts") } else { Ok(range) }
}
