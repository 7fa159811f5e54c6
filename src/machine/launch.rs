//! Starts vertices on one tile.

use arrayvec::ArrayVec;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{Engine, Fault, FaultKind, Launch, Tile};

use super::Setup;
use crate::layout::Call;
use crate::{Error, Finding, Result, VertexKind};

/// Vertices that start together.
pub(super) type Launches = ArrayVec<Launch, WORKERS>;

impl Setup {
    /// Runs one vertex on tile `id`, or several worker vertices side by side.
    pub(crate) fn call(&self, id: usize, tile: &mut Tile, calls: &[Call], engine: &mut dyn Engine) -> Result<()> {
        if calls[0].runs_cpp {
            return self.call_cpp(id, tile, calls[0]);
        }
        let outcome = match calls {
            // The common case needs no list.
            [call] => {
                let launch = self.prepare_one(tile, call);
                self.launch(tile, &[launch], engine)
            }
            _ => {
                let launches = self.prepare(tile, calls);
                self.launch(tile, &launches, engine)
            }
        };
        outcome.map_err(|fault| self.error(fault, calls, id))
    }

    /// Also puts the vertices' arguments in their registers.
    pub(super) fn prepare(&self, tile: &mut Tile, calls: &[Call]) -> Launches {
        calls.iter().map(|call| self.prepare_one(tile, call)).collect()
    }

    #[inline]
    fn prepare_one(&self, tile: &mut Tile, &Call { kind, entry, state, ref arguments, .. }: &Call) -> Launch {
        arguments.load(tile);
        let kind = match kind {
            VertexKind::Worker => ipujit_tile::VertexKind::Worker,
            VertexKind::Multi => ipujit_tile::VertexKind::Multi,
            VertexKind::Supervisor => ipujit_tile::VertexKind::Supervisor,
        };
        Launch { entry, kind, state, max_steps: self.job.max_steps }
    }

    pub(super) fn launch(&self, tile: &mut Tile, launches: &[Launch], engine: &mut dyn Engine) -> Result<(), Fault> {
        tile.launch_together(&self.job.program.code, launches, engine, || self.job.is_cancelled())
    }

    pub(super) fn error(&self, fault: Fault, calls: &[Call], tile: usize) -> Error {
        let call = *calls.get(fault.context.index()).unwrap_or(&calls[0]);
        match fault.kind {
            FaultKind::Interrupted => Error::cancelled(),
            _ => Error::faulted(Finding::of_fault(fault, call, &self.job, self.chip.layout(tile), tile)),
        }
    }
}
