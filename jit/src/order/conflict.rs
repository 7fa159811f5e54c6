//! Finds whether a window took two accesses to one word in the wrong order.
//!
//! A quick pass asks only whether any word was written by one context and touched by another, which is rare. Only then are
//! cycles compared.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::journal::{Access, Journal, Stretch};

/// Marks are read four at a time, which covers the widest access.
type Marks = [u8; Access::WORDS + 4];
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
        let mut store = std::mem::take(&mut self.writers);
        if store.is_empty() {
            store = vec![0; size_of::<Marks>()];
        }
        let marks = store.first_chunk_mut().expect("it has just that size");
        let conflict = if self.is_shared(marks) { self.first_misordered(marks) } else { None };
        self.writes.iter().for_each(|write| *self.pair(marks, write.access) = [0; 2]);
        self.writers = store;
        conflict
    }

    /// Marks each word with its writers, and says whether another context has touched any.
    fn is_shared(&self, marks: &mut Marks) -> bool {
        let mut foreign = 0;
        for stretch in &self.stretches {
            let (own, mut seen) = (stretch.mark() as u16, 0);
            for write in &self.writes[stretch.writes.clone()] {
                let covered = (write.access.covered() as u16) << (8 * (self.first_word(write.access) % 2));
                let pair = self.pair(marks, write.access);
                seen |= u16::from_le_bytes(*pair) & covered;
                *pair = (u16::from_le_bytes(*pair) | own & covered).to_le_bytes();
            }
            foreign |= seen & !own;
        }
        foreign != 0
            || self.stretches.iter().any(|stretch| {
                let reads = || self.reads[stretch.reads.clone()].iter().copied();
                // Mostly nobody else has written even nearby, and that is quicker to see.
                reads().fold(0, |seen, read| seen | self.four(marks, read)) & !stretch.mark() != 0
                    && reads().fold(0, |seen, read| seen | self.four(marks, read) & read.covered()) & !stretch.mark()
                        != 0
            })
    }

    fn first_misordered(&self, marks: &mut Marks) -> Option<u64> {
        for stretch in &self.stretches {
            let others = !stretch.mark() & !u32::from_le_bytes([CONTESTED; 4]);
            self.accesses(stretch).for_each(|(access, _)| {
                if self.four(marks, access) & access.covered() & others != 0 {
                    let written = marks[self.words(access)].iter_mut().filter(|mark| **mark != 0);
                    written.for_each(|mark| *mark |= CONTESTED);
                }
            });
        }
        let (mut histories, mut contested, mut first) = (FxHashMap::<usize, History>::default(), Vec::new(), u64::MAX);
        for stretch in &self.stretches {
            self.accesses(stretch).for_each(|(access, writes)| {
                if self.four(marks, access) & u32::from_le_bytes([CONTESTED; 4]) != 0 {
                    let words = self.words(access).filter(|&word| marks[word] & CONTESTED != 0);
                    contested.extend(words.map(|word| (word, stretch.cycle_of(access), writes)));
                }
            });
            // A context's own accesses are in order, so its stretch is compared first and recorded afterwards.
            for &(word, cycle, writes) in &contested {
                match histories.get(&word) {
                    Some(history) if writes && history.last_access > cycle => first = first.min(cycle),
                    Some(history) if history.last_write > cycle => first = first.min(cycle.max(history.first_write)),
                    _ => {}
                }
            }
            for (word, cycle, writes) in contested.drain(..) {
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

    /// The marks of the eight aligned bytes in which a write lies.
    #[inline]
    fn pair<'m>(&self, marks: &'m mut Marks, write: Access) -> &'m mut [u8; 2] {
        &mut marks.as_chunks_mut().0[self.first_word(write) / 2]
    }

    /// The marks of four words from the start of an access.
    #[inline]
    fn four(&self, marks: &Marks, access: Access) -> u32 {
        u32::from_le_bytes(*marks[self.first_word(access)..].first_chunk().expect("marks are padded"))
    }

    fn words(&self, access: Access) -> Range<usize> {
        self.first_word(access)..self.first_word(access) + access.words()
    }
}

impl Stretch {
    /// Its context's mark, four times.
    fn mark(&self) -> u32 {
        u32::from_le_bytes([1 << self.context.index(); 4])
    }
}
