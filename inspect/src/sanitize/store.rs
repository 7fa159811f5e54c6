//! Checks each stored word against the bounds of regions and against other contexts.

use ipujit_tile::Memory;

use super::Site;
use super::checker::Checker;
use super::memory::Word;
use super::report::Detail;
use super::shadow::{Shadow, Source, bytes_of, whole_bytes};
use crate::FindingKind;

/// A word in which a region begins or ends.
///
/// The smallest store is a word, so kernels put the rest of such a word back, and some borrow it for a while first.
/// It is judged when the vertex ends.
pub(super) struct EdgeWord {
    value: u32,
    shadow: Shadow,
    /// The latest store, and the first byte that it left wrong, if it left one.
    damage: Option<(Site, u32)>,
}

impl Checker<'_> {
    /// Follows a store of `value` to the aligned word at `address`, which `memory` shows as it was before.
    #[inline]
    pub(super) fn store(&mut self, memory: &Memory, address: u32, value: u32, shadow: &Shadow) {
        let old = || u32::from_le_bytes(*memory.get(address, 4).and_then(<[u8]>::first_chunk).expect("checked"));
        let word = self.memory.word(address);
        let (writable, expected) = (word.writable, word.expected);
        if writable != u32::MAX {
            self.store_outside(address, old(), value, shadow);
        }
        if self.order.is_concurrent() {
            self.check_race(address, old(), value, shadow);
            if expected != 0 {
                self.note_use(shadow, expected & !shadow.bits_from(address));
            }
        }
        let word = self.memory.word(address);
        (word.shadow, word.store) = (*shadow, Some(self.site));
    }

    #[cold]
    fn store_outside(&mut self, address: u32, old: u32, value: u32, shadow: &Shadow) {
        let Word { writable, shadow: old_shadow, .. } = *self.memory.word(address);
        if writable == 0 {
            return self.report(FindingKind::OutOfBoundsWrite, |names| {
                Detail::new(format!("a store writes {}", names.map.describe(address))).at(address)
            });
        }
        let original = || EdgeWord { value: old, shadow: old_shadow.loaded_from(address, shadow.load), damage: None };
        let edge = self.edges.entry(address).or_insert_with(original);
        // Padding is zero here, so an equal value alone would prove little.
        let is_wrong = |&byte: &usize| {
            let bits = 0xff << (8 * byte);
            (value ^ edge.value) & bits != 0 || !shadow.is_copy_of(&edge.shadow, bits)
        };
        edge.damage = bytes_of(!writable).find(is_wrong).map(|byte| (self.site, address + byte as u32));
    }

    /// Reports the edge words that the vertex has left changed.
    pub(super) fn report_scribbles(&mut self) {
        for (site, address) in std::mem::take(&mut self.edges).into_values().filter_map(|edge| edge.damage) {
            self.begin(site);
            self.report(FindingKind::OutOfBoundsWrite, |names| {
                Detail::new(format!("a store writes {}", names.map.describe(address)))
                    .at(address)
                    .note("the rest of a tensor's first or last word must be loaded and put back unchanged")
            });
        }
    }

    #[inline]
    fn check_race(&mut self, address: u32, old: u32, value: u32, shadow: &Shadow) {
        let who = self.site.who;
        let word = self.memory.word(address);
        let history = word.history.current(&self.order);
        let changed = whole_bytes((old ^ value) | (word.shadow.undefined ^ shadow.undefined));
        let rival_store = word.store.filter(|_| history.has_rival_store(who, &self.order));
        let rival_use = history.rival_use(who, changed, &self.order);
        history.note_store(who, changed, &self.order);
        // Putting back a racing load can undo the rival's store, though the values agree in this order.
        let is_raced = |byte: usize| matches!(shadow.sources[byte].get(), Source::Raced(_));
        if let Some(rival) = rival_store.filter(|_| old != value || bytes_of(shadow.undefined).any(is_raced)) {
            self.report_rival_store(address, rival, old ^ value);
        } else if let Some(rival) = rival_use {
            self.report_rival_use(address + changed.trailing_zeros() / 8, rival);
        }
    }

    #[cold]
    fn report_rival_store(&mut self, address: u32, rival: Site, different: u32) {
        let who = self.site.who;
        let place = address + different.trailing_zeros() / 8 % 4;
        self.report(FindingKind::Race, |names| {
            let word = format!("the word that holds {}", names.map.describe(place));
            if rival.who == who {
                return Detail::new(format!("{who} and another context store different values to {word}")).at(place);
            }
            Detail::new(format!("{who} and {} both store to {word}", rival.who))
                .at(place)
                .note(format!("nothing orders this store against the one at {}", names.line(rival.origin)))
        });
    }

    #[cold]
    fn report_rival_use(&mut self, address: u32, rival: Site) {
        let who = self.site.who;
        self.report(FindingKind::Race, |names| {
            Detail::new(format!("{who} changes {}, which {} loads and uses", names.map.describe(address), rival.who))
                .at(address)
                .note(format!("nothing orders this store against the load at {}", names.line(rival.origin)))
        });
    }
}
