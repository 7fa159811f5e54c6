//! The buffers and the vertex state of programs whose workers have a plan.

use std::ops::Range;

use fastrand::Rng;
use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_END, WORKERS};

use crate::data::{self, ARENA_CENTRE, ARENA_REACH};

/// The address of the vertex state: a row of parameters for each worker.
pub(crate) const STATE: u32 = 0x60000;
pub(crate) const STATE_ROW_WORDS: u32 = 128;

/// Where buffers may lie: clear of the arena, in which random instructions write.
const SPACES: [Range<u32>; 2] =
    [INTERLEAVED_BASE..ARENA_CENTRE - ARENA_REACH - 0x2000, ARENA_CENTRE + ARENA_REACH + 0x2000..MEMORY_END - 0x8000];

#[derive(Default)]
pub(crate) struct Memory {
    space: usize,
    used: u32,
    contents: Vec<(u32, Vec<u8>)>,
    parameters: Vec<[u32; WORKERS]>,
    /// The buffers of numbers so far.
    pub(crate) buffers: Vec<Range<u32>>,
}

impl Memory {
    /// The address of `bytes` zeros, which touch those reserved before them.
    pub(crate) fn reserve(&mut self, bytes: u32) -> u32 {
        let bytes = bytes.next_multiple_of(8);
        if self.used + bytes > SPACES[self.space].len() as u32 {
            (self.space, self.used) = ((self.space + 1) % SPACES.len(), 0);
        }
        self.used += bytes;
        SPACES[self.space].start + self.used - bytes
    }

    /// The address of a copy of `bytes`.
    pub(crate) fn table(&mut self, bytes: Vec<u8>) -> u32 {
        let address = self.reserve(bytes.len() as u32);
        self.contents.push((address, bytes));
        address
    }

    /// Fills what memory has of `range` with numbers.
    pub(crate) fn fill(&mut self, rng: &mut Rng, range: Range<u32>, oddity: f32) {
        let range = range.start..range.end.min(MEMORY_END);
        let numbers = range.clone().step_by(4).flat_map(|_| data::number(rng, oddity).to_le_bytes());
        self.contents.push((range.start, numbers.collect()));
        self.buffers.extend((!range.is_empty()).then_some(range));
    }

    /// Adds a word to each worker's row of the state, and returns its index.
    pub(crate) fn parameter(&mut self, values: [u32; WORKERS]) -> usize {
        self.parameters.push(values);
        assert!(self.parameters.len() <= STATE_ROW_WORDS as usize, "the rows of the state are too short");
        self.parameters.len() - 1
    }

    /// Runs of bytes, each with its address.
    pub(crate) fn finish(self) -> impl Iterator<Item = (u32, Vec<u8>)> {
        let row = move |worker: usize| {
            let bytes = self.parameters.iter().flat_map(|values| values[worker].to_le_bytes());
            (STATE + 4 * STATE_ROW_WORDS * worker as u32, bytes.collect())
        };
        self.contents.into_iter().chain((0..WORKERS).map(row))
    }
}
