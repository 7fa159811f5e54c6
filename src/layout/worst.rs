//! The layouts that give a kernel the least that Poplar promises.
//!
//! All have each tensor at the alignment of its elements, unless it states one. All but the first also put two tensors
//! at the two ends of one memory element, which is where a guard on their distance is most likely to be wrong.

use std::ops::Range;

use super::space::Alignment;
use crate::Job;

/// The placement number of the first. The others follow it.
const FIRST: u64 = 1_000_000_000;
/// Only so many tensors are paired, since each pair takes eight runs.
const MOST_PAIRED: usize = 8;
/// In the interleaved region the bank changes this often.
const BANK_STRIDE: u32 = 8;

/// Two tensors at the ends of an element, by their positions among those that have no fixed address.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub(super) low: usize,
    pub(super) high: usize,
    /// Whether the high one only begins inside the element, rather than ends there.
    overhangs: bool,
    /// Whether it is moved down into the other bank.
    is_shifted: bool,
}

impl Job {
    /// The numbers of its worst placements.
    pub(crate) fn worst_placement_numbers(&self) -> Range<u64> {
        let movable = self.tensors.iter().filter(|(_, buffer)| buffer.address.is_none()).count();
        FIRST..FIRST + 1 + all_ends(movable).count() as u64
    }
}

/// If `placement` is one of the worst, the pair that it has among `movable` tensors, if any.
pub(super) fn numbered(placement: u64, movable: usize) -> Option<Option<Ends>> {
    let number = placement.checked_sub(FIRST).filter(|&number| number <= all_ends(MOST_PAIRED).count() as u64)?;
    Some(number.checked_sub(1).and_then(|number| all_ends(movable).nth(number as usize)))
}

fn all_ends(movable: usize) -> impl Iterator<Item = Ends> {
    let paired = 0..movable.min(MOST_PAIRED);
    let pairs = paired.clone().flat_map(move |low| paired.clone().map(move |high| (low, high)));
    let variants = [(false, false), (false, true), (true, false), (true, true)];
    let of_pair = move |(low, high)| variants.map(|(overhangs, is_shifted)| Ends { low, high, overhangs, is_shifted });
    pairs.filter(|(low, high)| low != high).flat_map(of_pair)
}

impl Ends {
    /// The addresses in `element` of the low tensor and of the high one, which has `bytes`.
    pub(super) fn addresses(self, element: &Range<u32>, aligns: [u32; 2], bytes: u32) -> [u32; 2] {
        let inside = if self.overhangs { BANK_STRIDE } else { bytes.max(1) };
        let last = element.end.saturating_sub(inside + if self.is_shifted { BANK_STRIDE } else { 0 });
        [Alignment::at_least(aligns[0]).up(element.start), Alignment::at_least(aligns[1]).down(last)]
    }
}
