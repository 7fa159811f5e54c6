//! Puts a job into fresh tiles.

use std::sync::Arc;

use ipujit_tile::{Footprint, FpMode, Fpu, Memory, Prng, Tile, Vacancy};

use super::tensors::memory_mut;
use super::{Machine, Setup, Totals};
use crate::layout::{Chip, Layout};
use crate::plan::Plan;
use crate::threads::{Pace, spread, thread_count};
use crate::{Error, FloatMode, Job, Result};

/// The most tiles that are filled between releases of the host's copy of their data.
const BATCH: usize = 64;
/// How many a thread takes at once. They span a huge page, which two threads should not both wait for.
const NEIGHBOURS: usize = 4;
/// How many equal elements are written at once.
const FILL_ELEMENTS: usize = 1024;

/// A tile that is about to be loaded.
struct Berth<'a> {
    id: usize,
    vacancy: Option<Vacancy>,
    tile: &'a mut Option<Tile>,
}

impl Machine {
    /// Lays out `job`, plans its steps and loads it into fresh tiles. Nothing runs yet.
    pub fn new(job: Job) -> Result<Self> {
        let _measuring = job.measure(1);
        let mut machine = Self::empty(job)?;
        machine.load().map(|()| machine)
    }

    /// A machine that has no tiles yet.
    pub(super) fn empty(mut job: Job) -> Result<Self> {
        let history = job.is_recording.then(|| Job { steps: vec![], is_recording: false, ..job.clone() });
        job.settle()?;
        let mut chip = Chip::new(&job)?;
        let plan = Plan::new(&job.steps, &job, &mut chip)?;
        job.program = job.program.providing(&chip.layouts[0].symbols)?;
        let (uncounted, totals) =
            (job.uncounted().into_iter().collect(), Totals { counted: job.tiles, ..Totals::default() });
        Ok(Self { uncounted, totals, setup: Setup { job, chip, cpp_findings: None }, plan, tiles: Vec::new(), history })
    }

    pub(super) fn load(&mut self) -> Result<()> {
        let setup = &mut self.setup;
        self.tiles = if setup.job.tiles == 1 { vec![setup.tile(0, Memory::default())] } else { setup.load_many()? };
        setup.release_from(0);
        setup.chip.layouts.iter_mut().for_each(|layout| layout.records.clear());
        Ok(())
    }
}

impl Setup {
    fn load_many(&mut self) -> Result<Vec<Tile>> {
        let footprint = |layout: &Layout| Footprint::of(layout.regions.iter().map(|region| region.range()));
        let footprints: Vec<_> = self.chip.layouts.iter().map(footprint).collect();
        let (count, bytes) =
            (self.job.tiles, self.chip.positions.iter().map(|&position| footprints[position].bytes()).sum());
        let refused = |cause| Error::host(format!("the host has no memory for {count} tiles: {cause}"));
        let mut vacancies = Vacancy::many(count, bytes, thread_count(self.job.threads)).map_err(refused)?;
        let (mut tiles, pace) = (Vec::from_iter((0..count).map(|_| None)), Pace::default());
        // From the last tile down and in ever smaller batches, so that a whole chip's data is never in memory twice.
        while !vacancies.is_empty() {
            let first = vacancies.len().saturating_sub((vacancies.len() / 3).clamp(2 * NEIGHBOURS, BATCH));
            let berth = |((vacancy, tile), id)| Berth { id, vacancy: Some(vacancy), tile };
            let mut batch: Vec<_> = vacancies.drain(first..).zip(&mut tiles[first..]).zip(first..).map(berth).collect();
            let fill = |neighbours: &mut [Berth]| {
                for Berth { id, vacancy, tile } in neighbours {
                    let used = &footprints[self.chip.positions[*id]];
                    **tile = vacancy.take().map(|vacancy| self.tile(*id, vacancy.occupy(used)));
                }
                if first > 0 { self.job.check_cancelled() } else { Ok(()) }
            };
            spread(self.job.threads, &pace, batch.chunks_mut(NEIGHBOURS), fill).map_err(|(_, error)| error)?;
            self.release_from(first);
        }
        Ok(tiles.into_iter().map(|tile| tile.expect("every tile has been filled")).collect())
    }

    pub(super) fn tile(&self, id: usize, memory: Memory) -> Tile {
        let mut tile = Tile::in_memory(memory, &self.job.program.code, id as u32);
        self.fill(id, &mut tile);
        tile
    }

    fn fill(&self, id: usize, tile: &mut Tile) {
        let layout = self.chip.layout(id);
        for (((_, buffer), mapping), region) in self.job.tensors.iter().zip(&self.chip.mappings).zip(&layout.regions) {
            if let (Some(data), Some(shard)) = (&buffer.data, mapping.on(id)) {
                memory_mut(tile, region).copy_from_slice(&data.as_bytes()[mapping.bytes(shard)]);
            } else if let Some(element) = &buffer.fill {
                let pattern = element.repeat(FILL_ELEMENTS);
                memory_mut(tile, region)
                    .chunks_mut(pattern.len())
                    .for_each(|chunk| chunk.copy_from_slice(&pattern[..chunk.len()]));
            }
        }
        write_records(layout, tile);
        self.chip.modules.load(tile);
        tile.shared.initial_fp.control =
            self.job.float_modes.iter().fold(0, |control, &mode| control | control_bit(mode));
        if let Some(seed) = self.job.seed {
            let mut seeds = fastrand::Rng::with_seed(u64::from(seed) << 32 | id as u64);
            tile.contexts.iter_mut().for_each(|context| context.fpu.prng = Prng::seeded(seeds.u32(..)));
        }
    }

    /// Frees the data that only tiles `first` and above needed, unless the caller still shares it.
    fn release_from(&mut self, first: usize) {
        for ((_, buffer), mapping) in self.job.tensors.iter_mut().zip(&self.chip.mappings) {
            if first == 0 {
                buffer.data = None;
            } else if let Some(bytes) = buffer.data.as_mut().and_then(|data| Arc::get_mut(&mut data.bytes)) {
                let needed = mapping.shards.iter().rfind(|shard| shard.tile < first);
                bytes.truncate(needed.map_or(0, |shard| mapping.bytes(shard).end));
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
