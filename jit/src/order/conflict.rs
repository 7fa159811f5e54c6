//! Finds whether a window took two accesses to one word in the wrong order.
//!
//! A quick pass asks only whether any word was written by one context and touched by another, which is rare. Only then are
//! cycles compared.

use std::ops::Range;

use ipujit_ir::layout::MEMORY_BYTES;
use rustc_hash::FxHashMap;

use super::journal::{Access, Journal};

const WORD: u32 = 4;
/// Marks are read four at a time, which covers the widest access.
const MARKS: usize = MEMORY_BYTES / WORD as usize + 4;
/// A mark beside those of the seven contexts.
const CONTESTED: u8 = 1 << 7;

/// The cycles at which the stretches so far have touched a word.
#[derive(Clone, Copy)]
struct History {
    first_write: u64,
    last_write: u64,
    last_access: u64,
}

impl Journal {
    /// A cycle before which the order was right, unless it was right throughout.
    pub(super) fn first_conflict(&mut self) -> Option<u64> {
        let first = self.stretches.first()?.context;
        if self.writes.is_empty() || self.stretches.iter().all(|stretch| stretch.context == first) {
            return None;
        }
        let mut marks = std::mem::take(&mut self.writers);
        if marks.is_empty() {
            marks = vec![0; MARKS];
        }
        let conflict = if self.is_shared(&mut marks) { self.first_misordered(&mut marks) } else { None };
        for write in &self.writes {
            // The next word is cleared in any case, since that is quicker than asking.
            marks[self.first_word(write.access)..][..2].fill(0);
        }
        self.writers = marks;
        conflict
    }

    /// Marks each word with its writers, and says whether another context has touched any.
    fn is_shared(&self, marks: &mut [u8]) -> bool {
        let mut foreign = 0;
        for stretch in &self.stretches {
            let (own, mut seen) = (1 << stretch.context.index(), 0);
            for write in &self.writes[stretch.writes.clone()] {
                let first = self.first_word(write.access);
                for word in [first, first + write.access.width() as usize / 8] {
                    seen |= marks[word];
                    marks[word] |= own;
                }
            }
            foreign |= seen & !own;
        }
        for stretch in &self.stretches {
            let marks_of = |read: &Access| {
                let four =
                    u32::from_le_bytes(*marks[self.first_word(*read)..].first_chunk().expect("marks are padded"));
                four & COVERED[read.width() as usize]
            };
            let seen = self.reads[stretch.reads.clone()].iter().fold(0, |seen, read| seen | marks_of(read));
            foreign |= seen.to_le_bytes().into_iter().fold(0, |all, mark| all | mark) & !(1 << stretch.context.index());
        }
        foreign != 0
    }

    fn first_misordered(&self, marks: &mut [u8]) -> Option<u64> {
        for stretch in &self.stretches {
            for word in self.accesses(stretch).flat_map(|(access, _)| self.words(access)) {
                if marks[word] & !(1 << stretch.context.index()) != 0 {
                    marks[word] |= CONTESTED;
                }
            }
        }
        let (mut histories, mut first) = (FxHashMap::<usize, History>::default(), u64::MAX);
        for stretch in &self.stretches {
            let contested = |(access, writes)| {
                self.words(access)
                    .filter(|&word| marks[word] & CONTESTED != 0)
                    .map(move |word| (word, stretch.cycle_of(access), writes))
            };
            // A context's own accesses are in order, so its stretch is compared first and recorded afterwards.
            for (word, cycle, writes) in self.accesses(stretch).flat_map(contested) {
                match histories.get(&word) {
                    Some(history) if writes && history.last_access > cycle => first = first.min(cycle),
                    Some(history) if history.last_write > cycle => first = first.min(cycle.max(history.first_write)),
                    _ => {}
                }
            }
            for (word, cycle, writes) in self.accesses(stretch).flat_map(contested) {
                let history =
                    histories.entry(word).or_insert(History { first_write: u64::MAX, last_write: 0, last_access: 0 });
                history.last_access = history.last_access.max(cycle);
                if writes {
                    (history.first_write, history.last_write) =
                        (history.first_write.min(cycle), history.last_write.max(cycle));
                }
            }
        }
        (first != u64::MAX).then_some(first)
    }

    #[inline]
    fn first_word(&self, access: Access) -> usize {
        (self.offset_of(access) / WORD) as usize
    }

    fn words(&self, access: Access) -> Range<usize> {
        self.first_word(access)..self.first_word(access) + access.width().div_ceil(WORD) as usize
    }
}

/// By width, which of four marks an access covers.
const COVERED: [u32; 32] = {
    let mut covered = [0xff; 32];
    (covered[8], covered[16]) = (0xffff, u32::MAX);
    covered
};
