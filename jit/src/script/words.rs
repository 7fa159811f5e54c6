//! Sets of words of tile memory. Stores are whole words, so nothing finer is needed.

use std::ops::Range;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};
use ipujit_tile::Memory;

/// The words of memory.
pub(super) const WORDS: usize = MEMORY_BYTES / 4;

/// The words that one aligned access touches.
#[derive(Clone, Copy)]
pub(super) struct Words {
    first: usize,
    count: usize,
}

impl Words {
    #[inline]
    pub(super) fn of(address: u32, width: u8) -> Self {
        Self { first: (address - MEMORY_BASE) as usize / 4, count: usize::from(width).div_ceil(4) }
    }

    #[inline]
    pub(super) fn words(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    /// Being aligned, it lies within one chunk of a set.
    #[inline]
    fn in_chunk(self) -> (usize, u64) {
        (self.first / 64, ((1 << self.count) - 1) << (self.first % 64))
    }
}

pub(super) struct WordSet(Box<[u64; WORDS / 64]>);

impl Default for WordSet {
    fn default() -> Self {
        Self(Box::new([0; WORDS / 64]))
    }
}

impl WordSet {
    #[inline]
    pub(super) fn meets(&self, span: Words) -> bool {
        let (chunk, bits) = span.in_chunk();
        self.0[chunk] & bits != 0
    }

    #[inline]
    pub(super) fn set(&mut self, span: Words, is_member: bool) {
        let (chunk, bits) = span.in_chunk();
        self.0[chunk] = if is_member { self.0[chunk] | bits } else { self.0[chunk] & !bits };
    }

    /// The number of each member, with what `memory` holds there.
    pub(super) fn values(&self, memory: &Memory) -> Vec<(u32, [u8; 4])> {
        let chunks = self.0.iter().enumerate().filter(|(_, bits)| **bits != 0);
        let members = chunks.flat_map(|(chunk, &bits)| {
            (0..64).filter(move |bit| bits >> bit & 1 != 0).map(move |bit| 64 * chunk + bit)
        });
        members.map(|word| (word as u32, memory.bytes().as_chunks().0[word])).collect()
    }
}
