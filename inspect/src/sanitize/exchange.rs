//! Follows undefined data as it leaves and enters a tile between vertices.

use std::ops::Range;

use super::Sanitizer;
use super::checker::Use;
use super::memory::{Cell, words_of};
use super::shadow::{Shadow, bytes_of};

/// Where a copy comes from.
#[derive(Clone, Copy, Debug)]
pub struct Sender<'a> {
    /// The tile's number.
    pub tile: usize,
    /// The tensor's name.
    pub tensor: &'a str,
}

impl Sanitizer<'_> {
    /// Gives the undefined bits of the bytes from `address`.
    pub fn send(&mut self, address: u32, undefined: &mut [u8]) {
        for (word, bits) in words_of(address..address + undefined.len() as u32) {
            if self.checker.memory.undefined(word) & bits == 0 {
                continue;
            }
            let shadow = self.checker.memory.shadow(word);
            // Only this tile knows of the race, so it is reported here.
            let raced = shadow.bits_from(|source| source.race().is_some()) & bits;
            if let Some(store) = (raced != 0).then(|| self.checker.memory.word(word).spoiled_by).flatten() {
                self.checker.begin(store);
                self.checker.consume(&shadow, raced, Use::Store);
            }
            // Arithmetic on undefined data has been reported already, and is now known to matter.
            self.checker.note_use(word, bits);
            let mask = shadow.unreported() & bits & !raced;
            bytes_of(mask)
                .for_each(|byte| undefined[(word + byte as u32 - address) as usize] = mask.to_le_bytes()[byte]);
        }
    }

    /// A copy has written the bytes from `address`, with these bits undefined.
    pub fn receive(&mut self, address: u32, undefined: &[u8], sender: Sender) {
        let addresses = address..address + undefined.len() as u32;
        self.overwrite(addresses.clone(), |byte| undefined[(byte - address) as usize]);
        if undefined.iter().any(|&bits| bits != 0) {
            self.checker.memory.map.note_arrival(addresses, sender);
        }
    }

    /// The host has written these bytes.
    pub fn define(&mut self, addresses: Range<u32>) {
        self.overwrite(addresses, |_| 0);
    }

    /// The program has stopped early, so its results are not meant to be complete.
    pub fn abandon(&mut self) {
        self.entry = None;
    }

    /// Says where the first undefined byte among `addresses` is and how it came to be, if there is one.
    pub fn explain_undefined(&mut self, addresses: Range<u32>) -> Option<String> {
        let memory = &mut self.checker.memory;
        let first = |(word, bits)| Some(word + bytes_of(memory.shadow(word).undefined & bits).next()? as u32);
        let address = words_of(addresses).find_map(first)?;
        let (store, place) = (memory.word(address & !3).spoiled_by, memory.map.describe(address));
        Some(match (store.map(|store| self.program.sources.origin(store.origin)), memory.map.arrival(address)) {
            (Some(at), _) => {
                format!("{}:{} stored undefined data in {place}", self.program.sources.file(at).name, at.line)
            }
            (None, Some(sender)) => format!("a copy brought undefined data to {place} from {sender}"),
            (None, None) => format!("nothing has written {place}"),
        })
    }

    /// What is undefined counts as never written here, so that a load of it names this place.
    fn overwrite(&mut self, addresses: Range<u32>, undefined_at: impl Fn(u32) -> u8) {
        let memory = &mut self.checker.memory;
        for (word, bits) in words_of(addresses) {
            let (old, mut new) = (memory.shadow(word), Shadow::of_memory(word));
            new.undefined =
                bytes_of(bits).fold(0, |mask, byte| mask | u32::from(undefined_at(word + byte as u32)) << (8 * byte));
            if new.undefined | (old.undefined & !bits) == 0 {
                memory.cell(word).flags |= Cell::DEFINED;
                continue;
            }
            let merged = Shadow::gather(|byte| (if bits >> (8 * byte) & 1 != 0 { &new } else { &old }, byte));
            memory.cell(word).flags &= !Cell::DEFINED;
            let details = memory.word(word);
            (details.shadow, details.spoiled_by) = (merged, details.spoiled_by.filter(|_| old.undefined & !bits != 0));
        }
    }
}
