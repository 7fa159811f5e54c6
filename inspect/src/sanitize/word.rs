//! Checks each loaded or stored word against the bounds of regions and against other contexts.

use ipujit_ir::counted;
use ipujit_tile::{ContextId, Memory};

use super::Site;
use super::checker::{Checker, EdgeWord, Use};
use super::memory::{Cell, bit_of};
use super::report::Detail;
use super::shadow::{Shadow, bytes_of};
use super::source::ShadowSource;
use crate::FindingKind;

impl Checker<'_> {
    /// The shadow of the aligned word at `address`, of which a load takes `bits`. Its last byte lies before `end`.
    pub(super) fn load(&mut self, address: u32, bits: u32, end: u32) -> Shadow {
        let Site { origin, who } = self.site;
        if self.memory.cell(address).flags & Cell::READABLE == 0 && bits & !self.memory.word(address).readable != 0 {
            self.report_over_read(address + bits.trailing_zeros() / 8, end);
        }
        let mut shadow = self.memory.shadow(address).loaded_from(address, origin);
        if self.order.is_concurrent {
            let cell = self.memory.cell(address).enter(&self.order);
            cell.readers |= bit_of(who);
            let Cell { writers, changed, .. } = *cell;
            // If this context has stored here, its rivals store the same value or are reported for it.
            if writers & bit_of(who) == 0 {
                let coming = self.foreseen.rival_of(address, who, &self.order).map_or(0, |store| store.changed);
                let raced = coming | if self.has_rival_store(address) { changed } else { 0 };
                shadow.mark_raced(address, raced, origin);
                self.has_loaded_raced |= raced != 0;
            }
        }
        shadow
    }

    #[cold]
    fn report_over_read(&mut self, address: u32, end: u32) {
        let allowed = counted(self.memory.over_read, "byte");
        self.report(FindingKind::OutOfBoundsRead, |names| {
            let region = names.map.nearest(address);
            let (label, own) = (region.label(), region.range());
            let reach = match own.start.checked_sub(address) {
                Some(distance) => format!("starts {distance} bytes before {label}"),
                None => format!("ends {} bytes past the end of {label}", end - own.end),
            };
            Detail::new(format!("a load {reach}"))
                .at(address)
                .note(format!("an over-read may go {allowed}; beyond that, the load can fault or clash"))
        });
    }

    /// Follows a store of `value` to the aligned word at `address`, which `memory` shows as it was before.
    pub(super) fn store(&mut self, memory: &Memory, address: u32, value: u32, shadow: &Shadow) {
        let old = read_word(memory, address);
        if self.memory.cell(address).flags & Cell::WRITABLE == 0 {
            self.store_outside(address, old, value, shadow);
        }
        let is_raced = shadow.bits_from(|source| source.race().is_some()) != 0;
        if self.order.is_concurrent {
            self.check_race(address, old ^ value, shadow, is_raced);
        }
        let mut shadow = *shadow;
        if is_raced {
            let computed = shadow.bits_from(|source| matches!(source, ShadowSource::RacedSum(_)));
            self.consume(&shadow, computed, Use::Store);
            shadow.undefined &= !computed;
            self.has_stored_raced = true;
        }
        self.memory.set_shadow(address, &shadow, self.site);
    }

    #[cold]
    fn store_outside(&mut self, address: u32, old: u32, value: u32, shadow: &Shadow) {
        let (writable, old_shadow) = (self.memory.word(address).writable, self.memory.shadow(address));
        if writable == 0 {
            // The other half of a 64-bit store may be put back, if no other vertex can be using it.
            let is_put_back = value == old && shadow.is_copy_of(&old_shadow, u32::MAX);
            if is_put_back && self.has_tile_to_itself && self.memory.word(address ^ 4).writable != 0 {
                return;
            }
            return self.report(FindingKind::OutOfBoundsWrite, |names| {
                Detail::new(format!("a store writes {}", names.map.describe(address))).at(address)
            });
        }
        let original = || EdgeWord { value: old, shadow: old_shadow, damage: None, caller: None };
        let edge = self.edges.entry(address).or_insert_with(original);
        // Padding is zero here, so an equal value alone would prove little.
        let is_wrong = |&byte: &usize| {
            let bits = 0xff << (8 * byte);
            (value ^ edge.value) & bits != 0 || !shadow.is_copy_of(&edge.shadow, bits)
        };
        edge.caller = self.callers[self.site.who.index()];
        edge.damage = bytes_of(!writable).find(is_wrong).map(|byte| (self.site, address + byte as u32));
    }

    /// Reports the edge words that the vertex has left changed.
    pub(super) fn report_scribbles(&mut self) {
        for edge in std::mem::take(&mut self.edges).into_values() {
            let Some((site, address)) = edge.damage else { continue };
            self.begin_within(site, edge.caller);
            self.report(FindingKind::OutOfBoundsWrite, |names| {
                Detail::new(format!("a store writes {}", names.map.describe(address)))
                    .at(address)
                    .note("the rest of a tensor's first or last word must be loaded and put back unchanged")
            });
        }
    }

    /// Whether nothing orders another context's store to a word against what this one does now.
    fn has_rival_store(&mut self, address: u32) -> bool {
        let (who, supervisor) = (self.site.who, bit_of(ContextId::SUPERVISOR));
        let rivals = self.memory.cell(address).writers & !bit_of(who);
        rivals & !supervisor != 0
            || rivals != 0 && self.order.overlaps_supervisor(who, self.memory.word(address).supervisor_stored_at)
    }

    fn check_race(&mut self, address: u32, different: u32, shadow: &Shadow, is_raced: bool) {
        let changed = different | (self.memory.undefined(address) ^ shadow.undefined);
        let before = *self.memory.cell(address).enter(&self.order);
        // Putting back a racing load can undo the rival's store, though the values agree in this order.
        if (different != 0 || is_raced) && self.has_rival_store(address) {
            self.report_rival_store(address + different.trailing_zeros() / 8 % 4, before.latest_store());
        } else if changed != 0 && before.readers & !bit_of(self.site.who) != 0 {
            self.late_stores.record(address, self.site, changed, &self.order);
        }
        self.memory.cell(address).note_store(self.site, changed);
        if self.site.who == ContextId::SUPERVISOR {
            self.memory.word(address).supervisor_stored_at = self.order.clock;
        }
    }

    #[cold]
    fn report_rival_store(&mut self, address: u32, rival: Site) {
        let who = self.site.who;
        self.report(FindingKind::Race, |names| {
            let other = if rival.who == who { "another context".into() } else { rival.who.to_string() };
            let word = format!("the word that holds {}", names.map.describe(address));
            let mut detail = Detail::new(format!("{who} and {other} both store to {word}")).at(address);
            if rival.who != who {
                detail =
                    detail.note(format!("nothing orders this store against the one at {}", names.line(rival.origin)));
            }
            detail.note("if the kernel counts on its workers keeping pace, allow `race` on this line")
        });
    }
}

/// The aligned word at `address`, which must lie in memory.
#[inline]
pub(super) fn read_word(memory: &Memory, address: u32) -> u32 {
    u32::from_le_bytes(*memory.get(address, 4).and_then(<[u8]>::first_chunk).expect("the address has been checked"))
}
