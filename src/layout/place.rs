//! Chooses an address for each tensor.

use std::ops::Range;

use ipujit_ir::layout::{BANK_BYTES, INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END};

use super::space::{Alignment, Space, elements_around};
use crate::{Buffer, Error, Region, Result};

/// The alignment that every job may count on.
const PROMISED_ALIGNMENT: u32 = 8;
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
    /// The tensors with which it must not share a memory element.
    pub(super) apart_from: Vec<usize>,
}

/// A way to choose among the addresses that are legal.
enum Strategy<'a> {
    /// Memory elements of its own for each tensor, while there are enough.
    Spread,
    /// As tightly as they go.
    Packed,
    /// Close below an address, and no better aligned than promised.
    Crowded { below: u32, random: &'a mut fastrand::Rng },
}

/// Places the tensors that give their own address.
fn place_fixed(requests: &[Request], padding: u32, space: &mut Space) -> Result<Vec<Option<u32>>> {
    for request in requests {
        request.check(space).map_err(|error| error.at(&request.buffer.site))?;
        if let Some(address) = request.buffer.address {
            space.remove(&(address..address + request.bytes));
        }
    }
    // The job may put these side by side, so their padding only keeps other things away.
    for (request, address) in requests.iter().filter_map(|request| Some((request, request.buffer.address?))) {
        space.remove(&(address..address + request.bytes + padding));
        let own = elements_around(&(address..address + request.bytes));
        for other in request.apart_from.iter().map(|&other| &requests[other]) {
            if other.buffer.address.is_some_and(|start| start < own.end && own.start < start + other.bytes) {
                let (name, other) = (request.name, other.name);
                let message =
                    format!("`{name}` and `{other}` must be apart, but their addresses share a memory element");
                return Err(Error::input(message).at(&request.buffer.site));
            }
        }
    }
    Ok(requests.iter().map(|request| request.buffer.address).collect())
}

/// Takes an address for each tensor from `space`. With a seed, the layout is as unlucky as the job allows.
pub(super) fn place(requests: &[Request], padding: u32, seed: Option<u64>, space: &mut Space) -> Result<Vec<u32>> {
    let fixed = place_fixed(requests, padding, space)?;
    let mut order: Vec<usize> = (0..requests.len()).filter(|&index| fixed[index].is_none()).collect();
    let attempt = |order: &mut [usize], strategy: &mut Strategy| {
        order.sort_by_key(|&index| requests[index].buffer.region.is_none());
        Placer { requests, addresses: fixed.clone(), padding, space: space.clone() }.place(order, strategy)
    };
    let preferred = match seed.map(fastrand::Rng::with_seed) {
        None => attempt(&mut order, &mut Strategy::Spread).ok(),
        Some(mut random) => (0..SEEDED_ATTEMPTS).find_map(|_| {
            random.shuffle(&mut order);
            let below = random.u32(MEMORY_BASE..=MEMORY_END);
            attempt(&mut order, &mut Strategy::Crowded { below, random: &mut random }).ok()
        }),
    };
    let placed = preferred.map_or_else(|| attempt(&mut order, &mut Strategy::Packed), Ok)?;
    *space = placed.space;
    Ok(placed.addresses.into_iter().flatten().collect())
}

struct Placer<'a> {
    requests: &'a [Request<'a>],
    addresses: Vec<Option<u32>>,
    padding: u32,
    space: Space,
}

impl Placer<'_> {
    fn place(mut self, order: &[usize], strategy: &mut Strategy) -> Result<Self> {
        for &index in order {
            let request = &self.requests[index];
            let legal = self.legal_space(request);
            let bytes = request.bytes + self.padding;
            let address = strategy.choose(&legal, bytes, request.buffer.align).ok_or_else(|| {
                let apart =
                    if request.apart_from.is_empty() { "" } else { ", away from those that it must be apart from" };
                Error::input(format!("tensor `{}` does not fit in tile memory{apart}", request.name))
                    .at(&request.buffer.site)
                    .note(format!(
                        "it needs {bytes} bytes with its padding, and the largest place left has {}",
                        legal.largest()
                    ))
                    .note("a tile has 624 KiB for code, stacks and tensors")
            })?;
            self.space.remove(&(address..address + bytes));
            self.addresses[index] = Some(address);
        }
        Ok(self)
    }

    fn legal_space(&self, request: &Request) -> Space {
        let mut legal = self.space.within(&addresses_of(request.buffer.region));
        for &other in &request.apart_from {
            if let Some(start) = self.addresses[other] {
                legal.remove(&elements_around(&(start..start + self.requests[other].bytes + self.padding)));
            }
        }
        legal
    }
}

impl Strategy<'_> {
    /// Searches from the top, since the interleaved region serves every kind of access.
    fn choose(&mut self, legal: &Space, bytes: u32, align: Option<u32>) -> Option<u32> {
        let usual = align.map_or(Alignment::at_least(USUAL_ALIGNMENT), Alignment::exactly);
        match self {
            Self::Spread => {
                let own = legal.untouched_elements();
                let at_start_of_element = |highest| {
                    own.within(&elements_around(&(highest..highest + bytes))).lowest(bytes, usual).unwrap_or(highest)
                };
                own.highest(bytes, usual).map(at_start_of_element).or_else(|| legal.highest(bytes, usual))
            }
            Self::Packed => legal.highest(bytes, usual),
            Self::Crowded { below, random } => {
                // Bit 3 picks the bank in the interleaved region, so it must vary too.
                let weakest = match align {
                    None if random.u8(..4) == 0 => usual,
                    _ => Alignment::exactly(align.unwrap_or(PROMISED_ALIGNMENT)),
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
    /// Refuses a place that contradicts itself or is taken.
    fn check(&self, space: &Space) -> Result<()> {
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
        } else if !space.contains(&range) {
            "overlaps the program, a stack or another tensor".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::input(format!("tensor `{name}` at {:#x}..{:#x} {problem}", range.start, range.end)))
    }
}
