//! Tile memory.

use std::fmt;
use std::ops::Range;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};

use super::arena::Block;

pub(super) const HOST_PAGE_BYTES: usize = 4096;

/// The 624 KiB of a tile, in one block. The host maps only the pages that are written.
#[repr(transparent)]
pub struct Memory(Block);

impl Memory {
    pub(super) fn of(block: Block) -> Self {
        Self(block)
    }

    /// The same memory, all zeros. Pages that the host has not mapped stay so.
    #[must_use]
    pub fn cleared(mut self) -> Self {
        self.bytes_mut()
            .chunks_mut(HOST_PAGE_BYTES)
            .filter(|page| **page != [0; HOST_PAGE_BYTES])
            .for_each(|page| page.fill(0));
        self
    }

    /// All of it. Byte 0 has the address [`MEMORY_BASE`].
    #[inline]
    pub fn bytes(&self) -> &[u8; MEMORY_BYTES] {
        self.0.bytes()
    }

    /// All of it, for writing.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8; MEMORY_BYTES] {
        self.0.bytes_mut()
    }

    /// The `length` bytes at `address`, if all lie in memory.
    #[inline]
    pub fn get(&self, address: u32, length: usize) -> Option<&[u8]> {
        self.bytes().get(span(address, length))
    }

    /// The `length` bytes at `address` for writing, if all lie in memory.
    #[inline]
    pub fn get_mut(&mut self, address: u32, length: usize) -> Option<&mut [u8]> {
        self.bytes_mut().get_mut(span(address, length))
    }
}

#[inline]
fn span(address: u32, length: usize) -> Range<usize> {
    let start = address.wrapping_sub(MEMORY_BASE) as usize;
    start..start.saturating_add(length)
}

impl Default for Memory {
    fn default() -> Self {
        Self(Block::zeroed())
    }
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for Memory {}

impl Clone for Memory {
    /// Skips pages of zeros, so that they stay unmapped in the copy.
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        for (to, from) in copy.bytes_mut().chunks_mut(HOST_PAGE_BYTES).zip(self.bytes().chunks(HOST_PAGE_BYTES)) {
            if from != [0; HOST_PAGE_BYTES] {
                to.copy_from_slice(from);
            }
        }
        copy
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}
