//! Runs jobs under the sanitizer, the profiler, the tracer and the debugger.

mod allowances;
mod debug;
mod explain;
mod profile;
mod sanitize;
mod trace;

pub(crate) use allowances::finding_kind;
pub use debug::{Debugger, Motion, Position};
use ipujit_tile::{Engine, Observed, Observer, Tile};
pub use profile::Profile;
pub use sanitize::Sanitized;
pub use trace::TraceFilter;

use crate::machine::Setup;
use crate::{Error, ErrorKind, Machine, Result};

/// Keeps a fault or a wrong result, which belongs in a report, and passes on any other error.
fn kernel_error(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => Err(error),
        _ => Ok(outcome.err()),
    }
}

impl Machine {
    /// Runs as much of the job as `tile` depends on, with `engine` doing the launches of that tile.
    fn run_with(&mut self, tile: usize, engine: &mut dyn Engine) -> Result<()> {
        let (setup, state) = (&self.setup, &mut self.tiles[tile]);
        setup.layout.calls.iter().try_for_each(|&call| setup.call(tile, state, call, engine))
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
