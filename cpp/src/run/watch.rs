//! Follows the accesses of C++, for the sanitizer and for those who need to know how much of a tensor it uses.

use std::ops::Range;

use crate::compile::guard::IS_WRITE;

/// The memory that a vertex may use, and what it did use.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    allowed: Vec<Range<u32>>,
    /// For each allowed range, the bytes from its start to the end of the furthest access.
    pub reach: Vec<u32>,
    /// For each allowed range, whether any of it was written.
    pub written: Vec<bool>,
    /// For each allowed range, whether any of it was read.
    pub read: Vec<bool>,
    /// The first of each kind at each site.
    pub strays: Vec<Stray>,
    /// Whether a stray access ends the launch with a fault.
    pub stops_at_stray: bool,
    latest: usize,
}

/// An access that is outside every allowed range, or is less aligned than its type promises.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stray {
    /// The first byte that is out of bounds, or that is accessed.
    pub address: u32,
    /// The alignment that it lacks, if that is the trouble.
    pub needs_alignment: Option<u32>,
    /// Whether it writes.
    pub is_write: bool,
    /// The worker, or none for the supervisor.
    pub worker: Option<u8>,
    /// What [`Module::place`](crate::Module::place) turns into a line.
    pub site: u32,
    /// How often it happened.
    pub count: u64,
}

impl Watch {
    /// A watch that has seen nothing yet.
    pub fn new(allowed: Vec<Range<u32>>) -> Self {
        let none = vec![false; allowed.len()];
        Self { reach: vec![0; allowed.len()], written: none.clone(), read: none, allowed, ..Self::default() }
    }

    /// Hears of an access, described as the guard does it.
    pub(super) fn described(&mut self, address: u32, description: u32, worker: Option<u8>, site: u32) {
        let [bytes, align, ..] = description.to_le_bytes().map(u32::from);
        let is_write = description & IS_WRITE != 0;
        if !address.is_multiple_of(align) {
            self.report(Stray { address, needs_alignment: Some(align), is_write, worker, site, count: 1 });
        }
        self.access(address..address + bytes, is_write, worker, site);
    }

    pub(super) fn access(&mut self, mut bytes: Range<u32>, is_write: bool, worker: Option<u8>, site: u32) {
        while !bytes.is_empty() {
            let holds = |&index: &usize| self.allowed.get(index).is_some_and(|range| range.contains(&bytes.start));
            let Some(index) = [self.latest].into_iter().chain(0..self.allowed.len()).find(holds) else {
                return self.report(Stray {
                    address: bytes.start,
                    needs_alignment: None,
                    is_write,
                    worker,
                    site,
                    count: 1,
                });
            };
            let Range { start, end } = self.allowed[index];
            self.reach[index] = self.reach[index].max(bytes.end.min(end) - start);
            self.written[index] |= is_write;
            self.read[index] |= !is_write;
            (self.latest, bytes.start) = (index, end);
        }
    }

    fn report(&mut self, stray: Stray) {
        let kind = |stray: &Stray| (stray.site, stray.is_write, stray.needs_alignment);
        match self.strays.iter_mut().find(|known| kind(known) == kind(&stray)) {
            Some(known) => known.count += 1,
            None => self.strays.push(stray),
        }
    }
}
