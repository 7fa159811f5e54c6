//! Runs one tile of a job under the tracer.

use std::io::{BufWriter, Write};
use std::ops::Range;

use ipujit_inspect::Tracer;
use ipujit_tile::ContextId;

use super::debug::worker_id;
use crate::{Error, Job, Machine, Result};

/// Which bundles a trace shows. By default, all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TraceFilter(ipujit_inspect::TraceFilter);

impl TraceFilter {
    /// Shows this worker. Once any context is named, the others are hidden.
    pub fn worker(mut self, worker: usize) -> Result<Self> {
        self.0.contexts.push(worker_id(worker)?);
        Ok(self)
    }

    /// Shows the supervisor.
    pub fn supervisor(mut self) -> Self {
        self.0.contexts.push(ContextId::SUPERVISOR);
        self
    }

    /// Shows these source lines, given as `12`, `10-20` or `kernel.S:10-20`. Once any are named, the others are hidden.
    pub fn lines(mut self, lines: &str) -> Result<Self> {
        self.0.lines.push(lines.parse().map_err(Error::input)?);
        Ok(self)
    }

    /// Shows only these steps, which count from 0 over all contexts.
    pub fn steps(mut self, steps: Range<u64>) -> Self {
        self.0.steps = steps;
        self
    }
}

impl Job {
    /// Runs the job, writes each bundle of one tile to `out` with what it changed, and checks what is expected as
    /// [`Job::profile`] does. It stops early, with no error, when the filter's steps are over or
    /// `out` is a closed pipe.
    pub fn trace(&self, tile: usize, filter: TraceFilter, out: impl Write) -> Result<()> {
        let program = self.program.ir();
        for lines in &filter.0.lines {
            self.program.check_file_of(lines)?;
            if !program.bundles.iter().any(|bundle| lines.hold(bundle, &program.sources)) {
                return Err(Error::input(format!("there is no instruction on {lines}")));
            }
        }
        let mut machine = Machine::new(self.clone())?;
        let tile = machine.tile_index(tile)?;
        let (program, regions) = (machine.setup.job.program.clone(), machine.setup.chip.layout(tile).regions.clone());
        let mut tracer = Tracer::new(program.ir(), &regions, filter.0, BufWriter::new(out));
        let outcome = machine.watch(tile, &mut |share, tile| share.observe(tile, &mut tracer));
        let is_done = tracer.is_done();
        tracer.finish().map_err(|cause| Error::input(format!("cannot write the trace: {cause}")))?;
        let outcome = if is_done { Ok(()) } else { outcome.and_then(|()| machine.check_watched(tile)) };
        drop(machine);
        outcome.map_err(|error| self.explain(error))
    }
}
