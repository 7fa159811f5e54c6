//! Bits of a section that only the linker can fill in.

use ipujit_ir::OriginId;
use ipujit_ir::layout::MEMORY_BASE;

use crate::Diagnostic;
use crate::isa::field::{AROUND_R12, Field, TARGET, U8, U16, U20};

/// A place in a section that is to hold the value of an operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patch {
    pub(crate) offset: u32,
    pub(crate) relocation: Relocation,
    /// An index into the object's operands.
    pub(crate) operand: u32,
    pub(crate) origin: OriginId,
}

/// How a value becomes bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relocation {
    /// As a signed or unsigned integer of this many bytes.
    Integer(usize),
    /// As its distance from an address, in a field of a little-endian word.
    Field(Field, u32),
}

const WORDS_INTO_MEMORY: Relocation = Relocation::Field(U16.scaled(2), MEMORY_BASE);
const WORDS_18: Relocation = Relocation::Field(Field::unsigned(&[0x3_ffff]).scaled(2), 0);
const WORDS_19: Relocation = Relocation::Field(TARGET, 0);

/// Graphcore's ELF relocations, by number.
const NUMBERED: [(u32, Relocation); 15] = [
    (1, Relocation::Field(U8, 0)),
    (2, Relocation::Field(U16, 0)),
    (3, Relocation::Field(U20, 0)),
    (4, Relocation::Integer(4)),
    (5, Relocation::Integer(8)),
    (6, WORDS_INTO_MEMORY),
    (7, WORDS_18),
    (8, WORDS_19),
    (9, Relocation::RUN),
    (14, Relocation::Field(U16.scaled(3), 0)),
    (15, Relocation::Field(U16.scaled(4), 0)),
    (16, Relocation::Field(U16.scaled(5), 0)),
    (17, Relocation::Field(Field::unsigned(&[0x1f_ffff]), 0)),
    // These are only written. They are read as unsigned, since they also serve instructions.
    (1, Relocation::Integer(1)),
    (2, Relocation::Integer(2)),
];

impl Relocation {
    /// The address of a vertex's state, in `run`.
    pub(crate) const RUN: Self = Self::Field(AROUND_R12.scaled(2), MEMORY_BASE);
    /// Those that assembly asks for with a suffix on a value in data.
    pub(crate) const SUFFIXES: [(&str, Self); 3] =
        [("@relative@16@s2", WORDS_INTO_MEMORY), ("@abs18@s2", WORDS_18), ("@abs19@s2", WORDS_19)];

    pub(crate) fn from_number(number: u32) -> Option<Self> {
        NUMBERED.iter().find(|&&(known, _)| known == number).map(|&(_, relocation)| relocation)
    }

    pub(crate) fn number(self) -> Option<u32> {
        NUMBERED.iter().find(|&&(_, known)| known == self).map(|&(number, _)| number)
    }

    /// How many bytes it touches.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Integer(width) => width,
            Self::Field(field, _) => (field.mask().ilog2() as usize / 8 + 1).next_power_of_two(),
        }
    }

    /// Writes `value` at the start of `bytes`.
    pub(crate) fn apply(self, bytes: &mut [u8], value: i64) -> Result<(), Diagnostic> {
        let bytes = &mut bytes[..self.width()];
        let (bits, mask) = match self {
            Self::Integer(width) if (-(1 << (8 * width - 1))..1 << (8 * width)).contains(&i128::from(value)) => {
                (value as u64, u64::MAX)
            }
            Self::Integer(width) => {
                return Err(Diagnostic::error(format!("{value} does not fit in {} bits", 8 * width)));
            }
            Self::Field(field, from) => {
                let refusal = || Diagnostic::error(format!("{value:#x} does not fit in {}", field.describe(from)));
                (field.pack(value.wrapping_sub(from.into())).ok_or_else(refusal)?.into(), field.mask().into())
            }
        };
        for ((byte, bits), mask) in bytes.iter_mut().zip(bits.to_le_bytes()).zip(mask.to_le_bytes()) {
            *byte = *byte & !mask | bits;
        }
        Ok(())
    }
}
