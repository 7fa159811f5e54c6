//! The sanitizer's records of memory.
//!
//! Every word has a small [`Cell`], which settles an ordinary access. The larger [`Word`] holds the rest, and is built
//! a page at a time, only where something unusual happens.

use std::ops::Range;

use bytemuck::Zeroable;
use ipujit_ir::OriginId;
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES, MEMORY_END};
use ipujit_tile::ContextId;

use super::Site;
use super::order::Order;
use super::shadow::{Shadow, low_bytes};
use crate::RegionKind;
use crate::map::MemoryMap;

const PAGE_WORDS: usize = 64;
const PAGE_BYTES: u32 = 4 * PAGE_WORDS as u32;

/// What holds for all of one word, and what contexts have done to it in one epoch.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(16))]
pub(super) struct Cell {
    /// The [stamp](Order::stamp) of the latest access.
    stamp: u32,
    /// The bits that stores have changed.
    pub changed: u32,
    /// The number of the latest store's origin.
    pub store: u32,
    /// The contexts that loaded the word, one bit each, and [`DEPARTED`].
    pub readers: u8,
    /// The contexts that stored to it.
    pub writers: u8,
    /// The index of the latest of them.
    pub writer: u8,
    pub flags: u8,
}

impl Cell {
    /// No bit is undefined, whatever the [`Word`] says.
    pub(super) const DEFINED: u8 = 1;
    /// It lies near enough to a region.
    pub(super) const READABLE: u8 = 2;
    /// It lies within a region that may be changed.
    pub(super) const WRITABLE: u8 = 4;
    /// The first pass saw a store overtake a load of it.
    pub(super) const WATCHED: u8 = 8;

    /// Forgets the accesses of earlier epochs, and keeps those of a slot's earlier workers apart from its new one's.
    #[inline]
    pub(super) fn enter(&mut self, order: &Order) -> &mut Self {
        let last = std::mem::replace(&mut self.stamp, order.stamp);
        if last == order.stamp {
            return self;
        }
        if order.is_before_epoch(last) {
            (self.changed, self.readers, self.writers) = (0, 0, 0);
        } else {
            let handed_over = order.slots_handed_over_since(last);
            for contexts in [&mut self.readers, &mut self.writers] {
                if *contexts & handed_over != 0 {
                    *contexts = *contexts & !handed_over | DEPARTED;
                }
            }
        }
        self
    }

    #[inline]
    pub(super) fn note_store(&mut self, site: Site, changed: u32) {
        self.writers |= bit_of(site.who);
        self.changed |= changed;
        (self.store, self.writer) = (site.origin.0, site.who.index() as u8);
    }

    pub(super) fn latest_store(&self) -> Site {
        Site { origin: OriginId(self.store), who: ContextId::ALL[usize::from(self.writer)] }
    }
}

/// Among readers or writers, the workers whose slots have gone to others.
const DEPARTED: u8 = 1 << ContextId::COUNT;

/// A context's bit among readers or writers.
#[inline]
pub(super) fn bit_of(who: ContextId) -> u8 {
    1 << who.index()
}

/// The details of one word. Masks have all eight bits of a byte alike.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub shadow: Shadow,
    /// The bits that a load may touch.
    pub readable: u32,
    /// The bits that a store may change.
    pub writable: u32,
    /// The latest store of undefined data.
    pub spoiled_by: Option<Site>,
    /// When the supervisor last stored here with workers running.
    pub supervisor_stored_at: u64,
}

/// The records of a tile's memory. Addresses must lie in memory.
pub(super) struct ShadowMemory {
    pub map: MemoryMap,
    pub over_read: u32,
    cells: Vec<Cell>,
    pages: Vec<Option<Box<[Word; PAGE_WORDS]>>>,
}

impl ShadowMemory {
    pub(super) fn new(map: MemoryMap, over_read: u32) -> Option<Self> {
        let mut cells: Vec<Cell> = bytemuck::try_zeroed_vec(MEMORY_BYTES / 4).ok()?;
        for region in map.regions() {
            let own = region.range();
            let flags = Cell::DEFINED | if region.kind == RegionKind::Code { 0 } else { Cell::WRITABLE };
            let (reach, whole) =
                (reach(&own, over_read), |range: &Range<u32>| position(range.start + 3)..position(range.end));
            cells.get_mut(whole(&reach)).into_iter().flatten().for_each(|cell| cell.flags |= Cell::READABLE);
            cells.get_mut(whole(&own)).into_iter().flatten().for_each(|cell| cell.flags |= flags);
            for gap in &region.undefined {
                let touched = position(own.start + gap.start)..position(own.start + gap.end + 3);
                cells[touched].iter_mut().for_each(|cell| cell.flags &= !Cell::DEFINED);
            }
        }
        Some(Self { map, over_read, cells, pages: vec![None; MEMORY_BYTES / PAGE_BYTES as usize] })
    }

    /// The cells of `count` words from the one that holds `address`, if they lie in memory.
    #[inline]
    pub(super) fn cells(&mut self, address: u32, count: usize) -> Option<&mut [Cell]> {
        self.cells.get_mut(position(address)..position(address) + count)
    }

    #[inline]
    pub(super) fn cell(&mut self, address: u32) -> &mut Cell {
        &mut self.cells[position(address)]
    }

    #[inline]
    pub(super) fn word(&mut self, address: u32) -> &mut Word {
        &mut self.records(address, 1).1[0]
    }

    /// The cells and details of the `count` words of an aligned access.
    #[inline]
    pub(super) fn records(&mut self, address: u32, count: usize) -> (&mut [Cell], &mut [Word]) {
        let page = self.pages[position(address) / PAGE_WORDS]
            .get_or_insert_with(|| loaded_page(&self.map, self.over_read, address & !(PAGE_BYTES - 1)));
        (&mut self.cells[position(address)..][..count], &mut page[position(address) % PAGE_WORDS..][..count])
    }

    #[inline]
    pub(super) fn shadow(&mut self, address: u32) -> Shadow {
        match self.cell(address).flags {
            flags if flags & Cell::DEFINED != 0 => Shadow::DEFINED,
            _ => self.word(address).shadow,
        }
    }

    #[inline]
    pub(super) fn undefined(&mut self, address: u32) -> u32 {
        if self.cell(address).flags & Cell::DEFINED != 0 { 0 } else { self.word(address).shadow.undefined }
    }

    #[inline]
    pub(super) fn set_shadow(&mut self, address: u32, shadow: &Shadow, store: Site) {
        if shadow.undefined == 0 {
            self.cell(address).flags |= Cell::DEFINED;
        } else {
            self.cell(address).flags &= !Cell::DEFINED;
            let word = self.word(address);
            (word.shadow, word.spoiled_by) = (*shadow, Some(store));
        }
    }
}

#[inline]
fn position(address: u32) -> usize {
    address.wrapping_sub(MEMORY_BASE) as usize / 4
}

/// What loads of a region may touch.
fn reach(region: &Range<u32>, over_read: u32) -> Range<u32> {
    region.start.saturating_sub(over_read).max(MEMORY_BASE)..region.end.saturating_add(over_read).min(MEMORY_END)
}

/// The page from `start`, as the loader leaves it.
#[cold]
fn loaded_page(map: &MemoryMap, over_read: u32, start: u32) -> Box<[Word; PAGE_WORDS]> {
    let mut page = Box::new(std::array::from_fn(|index| Word {
        shadow: Shadow::of_memory(start + 4 * index as u32),
        readable: 0,
        writable: 0,
        spoiled_by: None,
        supervisor_stored_at: 0,
    }));
    let mut mark = |range: Range<u32>, change: fn(&mut Word, u32)| {
        for (address, bits) in words_of(range.start.max(start)..range.end.min(start + PAGE_BYTES)) {
            change(&mut page[position(address) % PAGE_WORDS], bits);
        }
    };
    for region in map.regions() {
        mark(reach(&region.range(), over_read), |word, bits| word.readable |= bits);
        mark(region.range(), |word, bits| word.shadow.undefined &= !bits);
        if region.kind != RegionKind::Code {
            mark(region.range(), |word, bits| word.writable |= bits);
        }
        for gap in &region.undefined {
            mark(region.address + gap.start..region.address + gap.end, |word, bits| word.shadow.undefined |= bits);
        }
    }
    page
}

/// The address of each word that a range of bytes touches, with the bits that lie in the range.
pub(super) fn words_of(Range { start, end }: Range<u32>) -> impl Iterator<Item = (u32, u32)> {
    let bits = move |address: u32| low_bytes(end - address) & !low_bytes(start.saturating_sub(address));
    (start & !3..end).step_by(4).map(move |address| (address, bits(address)))
}
