//! Runs jobs under the sanitizer, the profiler, the tracer and the debugger.

mod allowances;
mod copies;
mod debug;
mod explain;
mod profile;
mod sanitize;
mod trace;
mod watch;

pub(crate) use allowances::finding_kind;
pub use debug::{Debugger, Motion, Position};
use ipujit_tile::{Observed, Observer, Tile};
pub use profile::Profile;
pub use sanitize::Sanitized;
pub use trace::TraceFilter;

use crate::layout::Call;
use crate::machine::{Share, Watched};
use crate::{Error, ErrorKind, Machine, Result};

/// Keeps a fault or a wrong result, which belongs in a report, and passes on any other error.
fn kernel_error(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => Err(error),
        _ => Ok(outcome.err()),
    }
}

impl Machine {
    /// Runs the job as far as tile `id` is concerned, with `execute` running that tile's vertices.
    pub(crate) fn watch(&mut self, id: usize, execute: &mut dyn FnMut(Share, &mut Tile) -> Result<()>) -> Result<()> {
        let mut tools = vec![(); self.tiles.len()];
        let is_all_that_matters = !self.plan.has_copies();
        let mut runner = self.runner(&mut tools)?;
        runner.watched = Some(Watched { id, execute, is_all_that_matters });
        runner.run(1)
    }

    /// Checks what tile `id` expects. Copies may leave the result anywhere, so with them it checks all tiles.
    fn check_watched(&self, id: usize) -> Result<()> {
        self.check_tiles(if self.plan.has_copies() { 0..self.tiles.len() } else { id..id + 1 })
    }
}

impl Share<'_> {
    /// Runs it on the interpreter, under `tool`.
    fn observe(self, tile: &mut Tile, tool: &mut impl Observer) -> Result<()> {
        self.launches.iter().try_for_each(|calls| self.observe_launch(calls, tile, tool))
    }

    fn observe_launch(self, calls: &[Call], tile: &mut Tile, tool: &mut impl Observer) -> Result<()> {
        calls.iter().for_each(|call| call.arguments.announce(tool));
        self.setup.call(self.id, tile, calls, &mut Observed(tool))
    }
}
