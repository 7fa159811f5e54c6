//! Runs jobs under the sanitizer, the profiler and the tracer.

mod profile;
mod sanitize;
mod trace;

use ipujit_tile::{Observed, Observer, Tile};
pub use profile::Profile;
pub use sanitize::Sanitized;
pub use trace::TraceFilter;

use crate::machine::Setup;
use crate::{Error, ErrorKind, Result};

/// Keeps a fault or a wrong result, which belongs in a report, and passes on any other error.
fn kernel_error(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => Err(error),
        _ => Ok(outcome.err()),
    }
}

impl Setup {
    fn observe(&self, id: usize, tile: &mut Tile, tool: &mut impl Observer) -> Result<()> {
        self.layout.calls.iter().try_for_each(|&call| {
            call.arguments.announce(tool);
            self.call(id, tile, call, &mut Observed(&mut *tool))
        })
    }
}
