//! The places that a case can set and check. A value that is longer than its place runs on into the next.
//!
//! | Place | Is |
//! |---|---|
//! | `m0`, `a0` | A register of the context that runs the case |
//! | `sum0`, `staged0` | The words of an accumulator unit |
//! | `weight0`, `cccsload` | A 64-bit weight; the address of the next one |
//! | `mem0` | The byte at that distance from 0x80000. Of the first 256, each starts out holding its distance |
//! | `tas`, `prng`, `flags` | `$TAS`, the generator's two words and `$FP_STS` |
//! | `ictl`, `format`, `scale` | `$FP_ICTL`, `$FP_INFMT` and `$FP_ISCL`, which a worker starts with |
//! | `failed` | 1 once a worker has exited with a false status |

use std::collections::BTreeMap;

use bytemuck::{bytes_of_mut, cast_slice_mut};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, Tile, VertexKind};

use crate::value::Value;

/// Each place with the bytes in one of its elements.
const PLACES: [(&str, usize); 13] = [
    ("m", 4),
    ("a", 4),
    ("sum", 4),
    ("staged", 4),
    ("weight", 8),
    ("cccsload", 4),
    ("mem", 1),
    ("tas", 4),
    ("prng", 8),
    ("flags", 4),
    ("ictl", 4),
    ("format", 4),
    ("scale", 4),
];
const MEMORY_BYTES: usize = 256;

/// The `place=value` items of `text`.
pub(crate) fn items(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace().map(|item| item.split_once('=').expect(item))
}

/// What the places hold or should hold.
pub(crate) struct State(BTreeMap<&'static str, Value>);

impl State {
    /// Registers that differ from each other and from zero, so that a stray read or write shows.
    pub(crate) fn background() -> Self {
        let bytes = |place| match place {
            "m" => (0xc0..).take(4 * 12).collect(),
            "a" => (0x40..).take(4 * 8).collect(),
            "mem" => (0..=255).collect(),
            "prng" => (1..=16).collect(),
            "sum" | "staged" => vec![0; 4 * 16],
            "weight" => vec![0; 8 * 64],
            _ => vec![0; 4],
        };
        let known = |bytes: Vec<u8>| Value { mask: vec![0xff; bytes.len()], bytes };
        Self(
            PLACES
                .iter()
                .map(|&(place, _)| place)
                .chain(["failed"])
                .map(|place| (place, known(bytes(place))))
                .collect(),
        )
    }

    pub(crate) fn set(&mut self, place: &str, value: &Value) {
        let name = place.trim_end_matches(|c: char| c.is_ascii_digit());
        let start = place[name.len()..].parse().unwrap_or(0) * element_bytes(name);
        let held = self.0.get_mut(name).expect(place);
        held.bytes[start..][..value.bytes.len()].copy_from_slice(&value.bytes);
        held.mask[start..][..value.mask.len()].copy_from_slice(&value.mask);
    }

    pub(crate) fn store(&self, guest: &mut Guest) {
        let context = running(guest);
        for (place, _) in PLACES {
            let bytes = bytes_in(&mut guest.tile, context, place);
            bytes.copy_from_slice(&self.0[place].bytes[..bytes.len()]);
        }
        if context == ContextId::SUPERVISOR {
            guest.launch.state = guest.context().m[0];
        }
    }

    /// Each element of `guest` that is not as it should be.
    pub(crate) fn differences(&self, guest: &mut Guest) -> Vec<String> {
        let context = running(guest);
        let failed = u32::from(!guest.tile.shared.consensus).to_le_bytes().to_vec();
        let actual = PLACES.map(|(place, _)| (place, bytes_in(&mut guest.tile, context, place).to_vec()));
        let mut differences = Vec::new();
        for (place, actual) in actual.into_iter().chain([("failed", failed)]) {
            let (size, expected) = (element_bytes(place), &self.0[place]);
            let element = |bytes: &[u8], index: usize| {
                bytes[index * size..][..size].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
            };
            for index in 0..actual.len() / size {
                let [actual, expected, mask] =
                    [&actual, &expected.bytes, &expected.mask].map(|bytes| element(bytes, index));
                if (actual ^ expected) & mask != 0 {
                    differences.push(format!("{place}{index} is {actual:#x}, not {expected:#x}"));
                }
            }
        }
        differences
    }
}

fn element_bytes(place: &str) -> usize {
    PLACES.iter().find(|(known, _)| *known == place).map_or(4, |&(_, size)| size)
}

fn running(guest: &Guest) -> ContextId {
    if guest.launch.kind == VertexKind::Supervisor { ContextId::SUPERVISOR } else { ContextId::worker(0) }
}

fn bytes_in<'a>(tile: &'a mut Tile, id: ContextId, place: &str) -> &'a mut [u8] {
    let (context, shared) = (&mut tile.contexts[id.index()], &mut tile.shared);
    match place {
        // The launch of a supervisor vertex sets `$lr` and `$sp`.
        "m" if id == ContextId::SUPERVISOR => cast_slice_mut(&mut context.m[..10]),
        "m" => cast_slice_mut(&mut context.m[..12]),
        "a" => cast_slice_mut(&mut context.a[..8]),
        "sum" => cast_slice_mut(&mut context.sums),
        "staged" => cast_slice_mut(&mut context.staged),
        "weight" => cast_slice_mut(shared.weights.words_mut()),
        "cccsload" => bytes_of_mut(&mut shared.weight_pointer),
        "mem" => shared.memory.get_mut(DATA, MEMORY_BYTES).expect("it lies in memory"),
        "tas" => bytes_of_mut(&mut context.tas),
        "prng" => cast_slice_mut(&mut context.fpu.prng.0),
        "flags" => bytes_of_mut(&mut context.fpu.status),
        "ictl" => bytes_of_mut(&mut shared.initial_fp.control),
        "format" => bytes_of_mut(&mut shared.initial_fp.format),
        "scale" => bytes_of_mut(&mut shared.initial_fp.scale),
        _ => unreachable!("{place} is not in `PLACES`"),
    }
}
