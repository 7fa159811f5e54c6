//! Puts a job into fresh tiles.

use std::sync::Arc;

use ipujit_tile::{FpMode, Fpu, Prng, Tile};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::tensors::{memory_mut, part};
use super::{Machine, Setup};
use crate::layout::Layout;
use crate::{Error, FloatMode, Job, Result};

/// How many tiles are filled between releases of the host's copy of their data.
const BATCH: usize = 64;

impl Machine {
    /// Lays out `job` and loads it into fresh tiles. Nothing runs yet.
    pub fn new(mut job: Job) -> Result<Self> {
        job.settle()?;
        let layout = Layout::new(&job)?;
        job.program = job.program.providing(&layout.symbols)?;
        let mut setup = Setup { layout, cpp_findings: None, pool: pool(&job)?, job };
        let mut tiles: Vec<Tile> =
            (0..setup.job.tiles).map(|id| Tile::new(&setup.job.program.code, id as u32)).collect();
        // From the last tile down, so that a whole chip's data is never in memory twice.
        for (batch, tiles) in tiles.chunks_mut(BATCH).enumerate().rev() {
            let first = batch * BATCH;
            setup.first_among(tiles, |index, tile| {
                setup.fill(first + index, tile);
                None::<()>
            });
            setup.release_from(first);
        }
        Ok(Self { counted: tiles.len(), uncounted: setup.job.uncounted().into_iter().collect(), setup, tiles })
    }
}

impl Setup {
    fn fill(&self, id: usize, tile: &mut Tile) {
        for ((_, buffer), region) in self.job.tensors.iter().zip(&self.layout.regions) {
            if let Some(data) = &buffer.data {
                memory_mut(tile, region).copy_from_slice(part(data, buffer, region, id));
            } else if let Some(element) = &buffer.fill {
                memory_mut(tile, region).copy_from_slice(&element.repeat(region.bytes as usize / element.len()));
            }
        }
        write_records(&self.layout, tile);
        self.layout.modules.load(tile);
        tile.shared.initial_fp.control =
            self.job.float_modes.iter().fold(0, |control, &mode| control | control_bit(mode));
        if let Some(seed) = self.job.seed {
            let mut seeds = fastrand::Rng::with_seed(u64::from(seed) << 32 | id as u64);
            tile.contexts.iter_mut().for_each(|context| context.fpu.prng = Prng::seeded(seeds.u32(..)));
        }
    }

    /// Frees the data that only tiles `first` and above needed, unless the caller still shares it.
    fn release_from(&mut self, first: usize) {
        for ((_, buffer), region) in self.job.tensors.iter_mut().zip(&self.layout.regions) {
            if first == 0 {
                buffer.data = None;
            } else if let Some(bytes) =
                buffer.data.as_mut().filter(|_| buffer.sharded).and_then(|data| Arc::get_mut(&mut data.bytes))
            {
                bytes.truncate(first * region.bytes as usize);
                bytes.shrink_to_fit();
            }
        }
    }
}

pub(super) fn write_records(layout: &Layout, tile: &mut Tile) {
    for (address, bytes) in &layout.records {
        tile.shared.memory.get_mut(*address, bytes.len()).expect("the layout is within memory").copy_from_slice(bytes);
    }
}

fn control_bit(mode: FloatMode) -> u32 {
    match mode {
        FloatMode::NanOnOverflow => FpMode::NAN_ON_OVERFLOW,
        FloatMode::StochasticRounding => FpMode::STOCHASTIC,
        FloatMode::TrapInvalid => Fpu::INVALID,
        FloatMode::TrapDivideByZero => Fpu::DIVIDE_BY_ZERO,
        FloatMode::TrapOverflow => Fpu::OVERFLOW,
    }
}

fn pool(job: &Job) -> Result<Option<ThreadPool>> {
    let threads = job.threads.min(job.tiles);
    let build = || ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::host);
    (threads > 1).then(build).transpose()
}
