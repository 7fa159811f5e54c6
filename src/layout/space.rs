//! The free parts of a tile's memory, and its division into memory elements.

use std::ops::Range;

use ipujit_ir::layout::{BANK_BYTES, INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END};

pub(super) const ELEMENT_COUNT: usize =
    ((INTERLEAVED_BASE - MEMORY_BASE) / BANK_BYTES + (MEMORY_END - INTERLEAVED_BASE) / (2 * BANK_BYTES)) as usize;

/// A set of memory elements, with one bit for each.
pub(super) type Elements = u32;

/// The addresses of each memory element, from the lowest. An element is a bank, or in the
/// interleaved region a pair of banks; accesses to different elements never conflict.
pub(super) fn elements() -> impl DoubleEndedIterator<Item = Range<u32>> {
    let region =
        |range: Range<u32>, size: u32| (range.start / size..range.end / size).map(move |n| n * size..(n + 1) * size);
    region(MEMORY_BASE..INTERLEAVED_BASE, BANK_BYTES).chain(region(INTERLEAVED_BASE..MEMORY_END, 2 * BANK_BYTES))
}

/// The elements that `range` touches.
pub(super) fn elements_of(range: &Range<u32>) -> Elements {
    let touched = elements().enumerate().filter(|(_, element)| element.start < range.end && range.start < element.end);
    touched.fold(0, |set, (bit, _)| set | 1 << bit)
}

/// The first address of the element that holds `address`.
pub(super) fn element_start(address: u32) -> u32 {
    elements().find(|element| element.contains(&address)).map_or(address, |element| element.start)
}

/// The addresses that are `phase` more than a multiple of `step`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alignment {
    step: u32,
    phase: u32,
}

impl Alignment {
    pub(super) fn at_least(bytes: u32) -> Self {
        Self { step: bytes, phase: 0 }
    }

    pub(super) fn exactly(bytes: u32) -> Self {
        Self { step: 2 * bytes, phase: bytes }
    }

    pub(super) fn up(self, address: u32) -> u32 {
        (address - self.phase).next_multiple_of(self.step) + self.phase
    }

    pub(super) fn down(self, address: u32) -> u32 {
        (address - self.phase) / self.step * self.step + self.phase
    }
}

/// A set of addresses, as disjoint ranges in order.
#[derive(Clone, Debug)]
pub(super) struct Space(Vec<Range<u32>>);

impl Space {
    pub(super) fn whole_memory() -> Self {
        Self(std::iter::once(MEMORY_BASE..MEMORY_END).collect())
    }

    pub(super) fn remove(&mut self, taken: &Range<u32>) {
        if taken.is_empty() {
            return;
        }
        let touched =
            self.0.partition_point(|gap| gap.end <= taken.start)..self.0.partition_point(|gap| gap.start < taken.end);
        if let Some(last) = self.0[touched.clone()].last() {
            let rest = [self.0[touched.start].start..taken.start, taken.end..last.end];
            self.0.splice(touched, rest.into_iter().filter(|gap| !gap.is_empty()));
        }
    }

    pub(super) fn remove_elements(&mut self, set: Elements) {
        elements().enumerate().filter(|(bit, _)| set >> bit & 1 == 1).for_each(|(_, element)| self.remove(&element));
    }

    /// The part that lies in `range`.
    pub(super) fn within(&self, range: &Range<u32>) -> Self {
        let clipped = self.0.iter().map(|gap| gap.start.max(range.start)..gap.end.min(range.end));
        Self(clipped.filter(|gap| !gap.is_empty()).collect())
    }

    /// The part that lies in elements that are wholly free.
    pub(super) fn untouched_elements(&self) -> Self {
        let mut untouched = self.clone();
        elements().filter(|element| !self.contains(element)).for_each(|element| untouched.remove(&element));
        untouched
    }

    pub(super) fn contains(&self, range: &Range<u32>) -> bool {
        self.0.iter().any(|gap| gap.start <= range.start && range.end <= gap.end)
    }

    /// The size of the largest range.
    pub(super) fn largest(&self) -> u32 {
        self.0.iter().map(|gap| gap.end - gap.start).max().unwrap_or(0)
    }

    /// The lowest address at which `bytes` fit.
    pub(super) fn lowest(&self, bytes: u32, alignment: Alignment) -> Option<u32> {
        self.0.iter().find_map(|gap| Some(alignment.up(gap.start)).filter(|start| start + bytes <= gap.end))
    }

    /// The highest address at which `bytes` fit.
    pub(super) fn highest(&self, bytes: u32, alignment: Alignment) -> Option<u32> {
        let mut roomy = self.0.iter().rev().filter(|gap| gap.end - gap.start >= bytes);
        roomy.find_map(|gap| Some(alignment.down(gap.end - bytes)).filter(|&start| start >= gap.start))
    }
}
