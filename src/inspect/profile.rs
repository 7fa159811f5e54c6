//! Runs a job with one tile under the profiler.

use std::fmt;

use ipujit_inspect::{ChipProfile, Profiler, StepProfile};
use ipujit_ir::layout::MEMORY_BASE;
use ipujit_tile::{Tile, with_standard_floats};

use super::kernel_error;
use crate::machine::{Cost, Share, Watched};
use crate::plan::Label;
use crate::{Error, Job, Machine, Result};

/// Where the cycles of a run went. It prints as annotated source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The fault or wrong result, if any. After a fault the profile covers what came before it.
    pub error: Option<Error>,
    /// The steps of the tile that was profiled.
    pub steps: u64,
    /// The modelled cycle at which that tile finished its last vertex.
    pub cycles: u64,
    details: ipujit_inspect::Profile,
}

impl Profile {
    /// One self-contained web page: the steps of the whole chip, and the tile's annotated source, timeline and memory.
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
    /// Runs the job with one tile under the profiler, and checks what that tile's tensors expect. If the job has copies,
    /// its result may lie anywhere, so all tiles are checked. The result is an error only if the job is bad or is
    /// cancelled.
    pub fn profile(&self, tile: usize) -> Result<Profile> {
        let _measuring = self.measure(1);
        let mut machine = Machine::new(self.clone())?;
        let (id, program) = (machine.tile_index(tile)?, machine.setup.job.program.clone());
        let mut profiler = Profiler::new(program.ir(), &machine.setup.chip.layout(id).regions);
        let (mut tools, mut costs) = (vec![(); self.tiles], vec![Cost::default(); machine.plan.labels.len()]);
        let mut runner = machine.runner(&mut tools)?;
        let execute = &mut |share: Share, tile: &mut Tile| share.observe(tile, &mut profiler);
        (runner.watched, runner.costs) =
            (Some(Watched { id, execute, is_all_that_matters: false }), Some(&mut costs[..]));
        let error = kernel_error(runner.run(1).and_then(|()| machine.check_watched(id)))?;
        let state = &machine.tiles[id];
        let mut details = with_standard_floats(|| profiler.finish(state));
        details.chip = machine.chip_profile(id, costs);
        let (steps, cycles) = (state.steps(), state.cycles());
        drop(machine);
        Ok(Profile { error: error.map(|error| self.explain(error)), steps, cycles, details })
    }
}

impl Machine {
    fn chip_profile(&self, tile: usize, costs: Vec<Cost>) -> ChipProfile {
        let step = |(Label { kind, name, site }, Cost { runs, cycles, bytes, by_tile }): (&Label, _)| {
            let line = site.place().map(|(_, line)| line);
            StepProfile { kind: *kind, name: name.clone(), line, runs, cycles, bytes, tile_cycles: by_tile }
        };
        let program = self.setup.job.program.ir().end - MEMORY_BASE;
        let memory = |id| program + self.setup.chip.layout(id).regions.iter().map(|region| region.bytes).sum::<u32>();
        ChipProfile::new(
            tile,
            self.plan.labels.iter().zip(costs).map(step).collect(),
            (0..self.tiles.len()).map(memory).collect(),
        )
    }
}
