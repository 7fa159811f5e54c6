//! Chooses an address for each tensor.

use std::ops::Range;

use ipujit_ir::layout::{BANK_BYTES, INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END};

use super::apart::{Claims, Membership};
use super::space::{Alignment, Space, element_start, elements, elements_of};
use super::worst::{self, Ends};
use crate::{Buffer, Error, Region, Result};

/// The alignment that every job may count on.
pub(super) const PROMISED_ALIGNMENT: u32 = 8;
/// The alignment that tensors get outside seeded placements, so that 128-bit loads just work.
const USUAL_ALIGNMENT: u32 = 16;
const MAX_ALIGNMENT: u32 = 2 * BANK_BYTES;
/// How many crowded layouts a seed may try before it settles for a packed one.
const SEEDED_ATTEMPTS: usize = 8;

/// One tensor that needs an address.
pub(super) struct Request<'a> {
    pub(super) name: &'a str,
    pub(super) buffer: &'a Buffer,
    /// Its size on one tile.
    pub(super) bytes: u32,
    pub(super) memberships: Vec<Membership>,
}

/// A way to choose among the addresses that are legal.
enum Strategy<'a> {
    /// Memory elements of its own for each tensor, while there are enough.
    Spread,
    /// As tightly as they go.
    Packed,
    /// The same, each at no better than the alignment of its elements.
    Least,
    /// Close below an address, and no better aligned than promised.
    Crowded { below: u32, random: &'a mut fastrand::Rng },
}

/// Takes an address for each tensor from `space`. With a seed, the layout is as unlucky as the job allows.
pub(super) fn place(
    requests: &[Request],
    claims: Claims,
    padding: u32,
    seed: Option<u64>,
    space: &mut Space,
) -> Result<Vec<u32>> {
    let mut start = Placer { requests, addresses: vec![0; requests.len()], padding, space: space.clone(), claims };
    start.place_fixed()?;
    let mut order: Vec<usize> = (0..requests.len()).filter(|&index| requests[index].buffer.address.is_none()).collect();
    let attempt = |order: &mut [usize], strategy: &mut Strategy| {
        order.sort_by_key(|&index| requests[index].buffer.region.is_none());
        start.clone().place_rest(order, strategy)
    };
    let worst = seed.and_then(|seed| worst::numbered(seed, order.len()));
    let preferred = match seed.map(fastrand::Rng::with_seed) {
        Some(_) if let Some(ends) = worst => {
            let paired = ends.and_then(|ends| start.place_at_ends(ends, &order));
            paired.or_else(|| attempt(&mut order, &mut Strategy::Least).ok())
        }
        None => attempt(&mut order, &mut Strategy::Spread).ok(),
        Some(mut random) => (0..SEEDED_ATTEMPTS).find_map(|_| {
            random.shuffle(&mut order);
            let below = random.u32(MEMORY_BASE..=MEMORY_END);
            attempt(&mut order, &mut Strategy::Crowded { below, random: &mut random }).ok()
        }),
    };
    let placed = preferred.map_or_else(|| attempt(&mut order, &mut Strategy::Packed), Ok)?;
    *space = placed.space;
    Ok(placed.addresses)
}

#[derive(Clone)]
struct Placer<'a> {
    requests: &'a [Request<'a>],
    addresses: Vec<u32>,
    padding: u32,
    space: Space,
    claims: Claims,
}

impl Placer<'_> {
    /// The job may put these side by side, so their padding only keeps other things away.
    fn place_fixed(&mut self) -> Result<()> {
        let mut unpadded = Self { padding: 0, ..self.clone() };
        for (index, request) in self.requests.iter().enumerate() {
            request.check(&unpadded).map_err(|error| error.at(&request.buffer.site))?;
            if let Some(address) = request.buffer.address {
                unpadded.take(index, address);
                self.take(index, address);
            }
        }
        Ok(())
    }

    /// Tries each element from the top. Tensors that must be apart, or are too large, fit none.
    fn place_at_ends(&self, ends: Ends, order: &[usize]) -> Option<Self> {
        let pair = [order[ends.low], order[ends.high]];
        let aligns = pair.map(|index| self.requests[index].least_alignment());
        let mut rest: Vec<_> = order.iter().copied().filter(|index| !pair.contains(index)).collect();
        rest.sort_by_key(|&index| self.requests[index].buffer.region.is_none());
        let mut fitting = elements().rev().filter_map(|element| {
            let mut placer = self.clone();
            for (index, address) in pair.into_iter().zip(ends.addresses(&element, aligns, self.requests[pair[1]].bytes))
            {
                let taken = address..address + self.requests[index].bytes + self.padding;
                (element.contains(&address) && placer.legal_for(index).contains(&taken))
                    .then(|| placer.take(index, address))?;
            }
            Some(placer)
        });
        fitting.next()?.place_rest(&rest, &mut Strategy::Least).ok()
    }

    fn legal_for(&self, index: usize) -> Space {
        let request = &self.requests[index];
        let mut legal = self.space.within(&addresses_of(request.buffer.region));
        legal.remove_elements(self.claims.forbidden(&request.memberships));
        legal
    }

    fn place_rest(mut self, order: &[usize], strategy: &mut Strategy) -> Result<Self> {
        for &index in order {
            let (request, legal) = (&self.requests[index], self.legal_for(index));
            let bytes = request.bytes + self.padding;
            let address = strategy.choose(&legal, bytes, request);
            let largest = || super::largest(self.requests.iter().map(|each| (each.name, each.bytes)));
            self.take(index, address.ok_or_else(|| request.no_room(bytes, &legal).note(largest()))?);
        }
        Ok(self)
    }

    fn take(&mut self, index: usize, address: u32) {
        let request = &self.requests[index];
        let taken = address..address + request.bytes + self.padding;
        self.space.remove(&taken);
        self.claims.add(&request.memberships, elements_of(&taken));
        self.addresses[index] = address;
    }
}

impl Strategy<'_> {
    /// Searches from the top, since the interleaved region serves every kind of access.
    fn choose(&mut self, legal: &Space, bytes: u32, request: &Request) -> Option<u32> {
        let align = request.buffer.align;
        let usual = align.map_or(Alignment::at_least(USUAL_ALIGNMENT), Alignment::exactly);
        match self {
            Self::Spread => {
                let own = legal.untouched_elements();
                let at_start_of_element = |highest| {
                    own.within(&(element_start(highest)..highest + bytes)).lowest(bytes, usual).unwrap_or(highest)
                };
                own.highest(bytes, usual).map(at_start_of_element).or_else(|| legal.highest(bytes, usual))
            }
            Self::Packed => legal.highest(bytes, usual),
            Self::Least => legal.highest(bytes, Alignment::exactly(request.least_alignment())),
            Self::Crowded { below, random } => {
                // Bit 3 picks the bank in the interleaved region, so it must vary too.
                let weakest = match align {
                    None if random.u8(..4) == 0 => usual,
                    _ => Alignment::exactly(align.unwrap_or(PROMISED_ALIGNMENT.max(request.buffer.least_align))),
                };
                legal.within(&(MEMORY_BASE..*below)).highest(bytes, weakest).or_else(|| legal.lowest(bytes, weakest))
            }
        }
    }
}

fn addresses_of(region: Option<Region>) -> Range<u32> {
    match region {
        None => MEMORY_BASE..MEMORY_END,
        Some(Region::Plain) => MEMORY_BASE..INTERLEAVED_BASE,
        Some(Region::Interleaved) => INTERLEAVED_BASE..MEMORY_END,
    }
}

impl Request<'_> {
    fn least_alignment(&self) -> u32 {
        self.buffer.align.unwrap_or(self.buffer.least_align.max(self.buffer.form.dtype.size() as u32))
    }

    fn no_room(&self, bytes: u32, legal: &Space) -> Error {
        let apart = if self.memberships.is_empty() { "" } else { ", away from those that it must be apart from" };
        Error::input(format!("tensor `{}` does not fit in tile memory{apart}", self.name))
            .at(&self.buffer.site)
            .note(format!(
                "it needs {bytes} bytes with its padding, and the largest place left has {}",
                legal.largest()
            ))
            .note(super::memory_limit())
    }

    /// Refuses a place that contradicts itself or is taken.
    fn check(&self, placed: &Placer) -> Result<()> {
        let (name, buffer) = (self.name, self.buffer);
        let least = buffer.form.dtype.size() as u32;
        let align = buffer.align.unwrap_or(least);
        if !align.is_power_of_two() || !(least..=MAX_ALIGNMENT).contains(&align) {
            let message = format!("the alignment of `{name}` must be a power of two from {least} to {MAX_ALIGNMENT}");
            return Err(Error::input(message));
        }
        let Some(start) = buffer.address else { return Ok(()) };
        let (range, allowed) = (start..start.saturating_add(self.bytes), addresses_of(buffer.region));
        let problem = if !start.is_multiple_of(align) {
            format!("is not aligned to {align} bytes")
        } else if range.start < allowed.start || range.end > allowed.end {
            let area = if buffer.region.is_some() { "its region" } else { "tile memory" };
            format!("is not within {area}, {:#x}..{:#x}", allowed.start, allowed.end)
        } else if !placed.space.contains(&range) {
            "overlaps the program, a stack or another tensor".to_owned()
        } else if placed.claims.forbidden(&self.memberships) & elements_of(&range) != 0 {
            "shares a memory element with one that it must be apart from".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::input(format!("tensor `{name}` at {:#x}..{:#x} {problem}", range.start, range.end)))
    }
}
