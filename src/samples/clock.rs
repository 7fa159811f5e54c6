//! Times work that can be done again and again.

use std::time::{Duration, Instant};

use crate::Result;

/// Repeats `work` until `budget` is spent. The quickest run is the one that the host disturbed least.
pub fn quickest(budget: Duration, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    loop {
        let run = Instant::now();
        work()?;
        best = best.min(run.elapsed());
        if start.elapsed() >= budget {
            return Ok(best);
        }
    }
}
