//! Finds where two tiles differ.

use std::fmt;

use ipujit_ir::layout::MEMORY_BASE;

use crate::{Code, Context, ContextId, Shared, Tile};

/// A place in a tile's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// A register, accumulator or counter of one context, by name.
    Context(ContextId, String),
    /// A register of the whole tile, by name.
    Shared(String),
    /// The 32-bit word at an address.
    Memory(u32),
}

/// One place at which two tiles hold different values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Where.
    pub location: Location,
    /// The value in the first tile.
    pub left: u64,
    /// The value in the second.
    pub right: u64,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Context(context, name) => write!(f, "{name} of {context}"),
            Self::Shared(name) => f.write_str(name),
            Self::Memory(address) => write!(f, "the word at {address:#x}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is {:#x} against {:#x}", self.location, self.left, self.right)
    }
}

impl Tile {
    /// The first difference in registers, then in memory. Sticky floating-point flags count only where the program
    /// can read them.
    pub fn first_difference(&self, other: &Self, code: &Code) -> Option<Difference> {
        let mut contexts = self.contexts.iter().zip(&other.contexts).filter(|(left, right)| left != right);
        contexts
            .find_map(|(left, right)| {
                let flags = code.flags_observable();
                first(context_values(left, flags), context_values(right, flags), |name| {
                    Location::Context(left.id, name)
                })
            })
            .or_else(|| first(shared_values(&self.shared), shared_values(&other.shared), Location::Shared))
            .or_else(|| first_in_memory(&self.shared, &other.shared))
    }
}

/// A name, a number to follow it, and a value.
type Named = (&'static str, Option<usize>, u64);

fn first(left: Vec<Named>, right: Vec<Named>, locate: impl FnOnce(String) -> Location) -> Option<Difference> {
    let ((name, number, left), (.., right)) = left.into_iter().zip(right).find(|(left, right)| left != right)?;
    let name = number.map_or(name.to_owned(), |number| format!("{name}{number}"));
    Some(Difference { location: locate(name), left, right })
}

fn numbered<T: Into<u64>>(name: &'static str, values: impl IntoIterator<Item = T>) -> impl Iterator<Item = Named> {
    values.into_iter().enumerate().map(move |(number, value)| (name, Some(number), value.into()))
}

fn context_values(context: &Context, flags: bool) -> Vec<Named> {
    // Every field is named, so that a new one cannot be forgotten.
    let Context { m, a, sums, staged, fpu, tas, pc, steps, stalls, idle, repeat, id: _ } = *context;
    let accumulators = sums.into_iter().zip(staged).flat_map(<[u32; 2]>::from);
    let singles = [
        ("$TAS", tas.into()),
        ("$FP_CTL", fpu.mode.control.into()),
        ("$FP_NFMT", fpu.mode.format.into()),
        ("$FP_SCL", fpu.mode.scale.into()),
        ("$FP_STS", if flags { fpu.status.into() } else { 0 }),
        ("the next bundle", pc.into()),
        ("$REPEAT_COUNT", repeat.remaining.into()),
        ("$REPEAT_FIRST", repeat.first.into()),
        ("$REPEAT_END", repeat.end.into()),
        ("the step count", steps),
        ("the stall count", stalls),
        ("the idle time", idle),
    ];
    (numbered("$m", m).chain(numbered("$a", a)).chain(numbered("$AACC_", accumulators)))
        .chain(numbered("$PRNG_", fpu.prng.0))
        .chain(singles.map(|(name, value)| (name, None, value)))
        .collect()
}

fn shared_values(shared: &Shared) -> Vec<Named> {
    let Shared { memory: _, weights, weight_pointer, initial_fp, worker_bases, tile_id, debug_data, consensus, active } =
        shared;
    let singles = [
        ("$CCCSLOAD", *weight_pointer),
        ("$FP_ICTL", initial_fp.control),
        ("$FP_INFMT", initial_fp.format),
        ("$FP_ISCL", initial_fp.scale),
        ("$TILE_ID", *tile_id),
        ("$DBG_DATA", *debug_data),
        ("$SSR.LC", (*consensus).into()),
    ];
    (numbered("weight ", *weights.words()).chain(numbered("the base of worker ", *worker_bases)))
        .chain(numbered("the activity of worker ", *active))
        .chain(singles.map(|(name, value)| (name, None, value.into())))
        .collect()
}

fn first_in_memory(left: &Shared, right: &Shared) -> Option<Difference> {
    if left.memory == right.memory {
        return None;
    }
    let [left, right] =
        [left, right].map(|side| side.memory.bytes().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let (address, (left, right)) = (MEMORY_BASE..).step_by(4).zip(left.zip(right)).find(|(_, (a, b))| a != b)?;
    Some(Difference { location: Location::Memory(address), left: left.into(), right: right.into() })
}
