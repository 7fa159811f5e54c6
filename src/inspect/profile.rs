//! Runs one tile of a job under the profiler.

use std::fmt;

use ipujit_inspect::Profiler;
use ipujit_tile::with_standard_floats;

use super::kernel_error;
use crate::{Error, Job, Machine, Result};

/// Where the cycles of a run went. It prints as annotated source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The fault or wrong result, if any. After a fault the profile covers what came before it.
    pub error: Option<Error>,
    /// The steps of the run.
    pub steps: u64,
    /// Its modelled tile cycles.
    pub cycles: u64,
    details: ipujit_inspect::Profile,
}

impl Profile {
    /// One self-contained web page: the annotated source, a timeline and the memory map.
    pub fn to_html(&self, title: &str) -> String {
        with_standard_floats(|| self.details.html(title))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_standard_floats(|| self.details.fmt(f))
    }
}

impl serde::Serialize for Profile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.details.serialize(serializer)
    }
}

impl Job {
    /// Runs one tile under the profiler, and checks what its tensors expect. The result is an error only if the job
    /// is bad or is cancelled.
    pub fn profile(&self, tile: usize) -> Result<Profile> {
        let mut machine = Machine::new(self.clone())?;
        let tile = machine.tile_index(tile)?;
        let mut profiler = Profiler::new(machine.setup.job.program.ir(), &machine.setup.layout.regions);
        let outcome = machine.setup.observe(tile, &mut machine.tiles[tile], &mut profiler);
        let error = kernel_error(outcome.and_then(|()| machine.check_tiles(tile..tile + 1)))?;
        let state = &machine.tiles[tile];
        let details = with_standard_floats(|| profiler.finish(state));
        let (steps, cycles) = (state.steps(), state.cycles());
        drop(machine);
        Ok(Profile { error: error.map(|error| self.explain(error)), steps, cycles, details })
    }
}
