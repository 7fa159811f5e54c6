//! The sanitizer's record of each word of memory, built a page at a time as a run touches it.

use std::ops::Range;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};

use super::Site;
use super::order::History;
use super::shadow::{Shadow, low_bytes};
use crate::map::{MemoryMap, RegionKind};

const PAGE_WORDS: usize = 256;
const PAGE_BYTES: u32 = 4 * PAGE_WORDS as u32;

/// All that is known of one aligned word. Masks have all eight bits of a byte alike.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub shadow: Shadow,
    /// The bits that a load may touch.
    pub readable: u32,
    /// The bits that a store may change.
    pub writable: u32,
    /// The bits that lie in a tensor whose final contents are checked.
    pub expected: u32,
    /// The latest store.
    pub store: Option<Site>,
    pub history: History,
}

/// The records of a tile's memory.
pub(super) struct ShadowMemory {
    pub map: MemoryMap,
    pub over_read: u32,
    pages: Vec<Option<Box<[Word; PAGE_WORDS]>>>,
}

impl ShadowMemory {
    pub(super) fn new(map: MemoryMap, over_read: u32) -> Self {
        Self { map, over_read, pages: vec![None; MEMORY_BYTES.div_ceil(PAGE_BYTES as usize)] }
    }

    /// The record of the word that holds `address`, which must lie in memory.
    #[inline]
    pub(super) fn word(&mut self, address: u32) -> &mut Word {
        let offset = address - MEMORY_BASE;
        let page = self.pages[(offset / PAGE_BYTES) as usize]
            .get_or_insert_with(|| loaded_page(&self.map, self.over_read, address - offset % PAGE_BYTES));
        &mut page[(offset % PAGE_BYTES / 4) as usize]
    }
}

/// The page from `start`, as the loader leaves it.
#[cold]
fn loaded_page(map: &MemoryMap, over_read: u32, start: u32) -> Box<[Word; PAGE_WORDS]> {
    let mut page = Box::new(std::array::from_fn(|index| Word {
        shadow: Shadow::of_memory(start + 4 * index as u32, u32::MAX),
        readable: 0,
        writable: 0,
        expected: 0,
        store: None,
        history: History::default(),
    }));
    let mut mark = |range: Range<u32>, change: &dyn Fn(&mut Word, u32)| {
        let (from, to) = (range.start.max(start), range.end.min(start + PAGE_BYTES));
        for address in (from & !3..to).step_by(4) {
            let bits = low_bytes(to - address) & !low_bytes(from.saturating_sub(address));
            change(&mut page[(address - start) as usize / 4], bits);
        }
    };
    for region in map.regions() {
        let Range { start: first, end } = region.range();
        mark(first.saturating_sub(over_read)..end.saturating_add(over_read), &|word, bits| word.readable |= bits);
        mark(first..end, &|word, bits| {
            word.shadow.undefined &= !bits;
            word.writable |= if region.kind == RegionKind::Code { 0 } else { bits };
            word.expected |= if region.expected { bits } else { 0 };
        });
        for gap in &region.undefined {
            mark(first + gap.start..first + gap.end, &|word, bits| word.shadow.undefined |= bits);
        }
    }
    page
}
