//! The conditions under which a plan holds.

use ipujit_ir::{MReg, Place};
use ipujit_tile::{Context, Memory};

use super::Linear;

/// A value that was taken as constant. The plan holds only for contexts in which it is the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub(super) expression: Linear,
    pub(super) reading: Reading,
    pub(super) value: u32,
}

/// How a guard gets from its expression to its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// It takes these lowest bits.
    Bits(u32),
    /// It loads so many bytes from there.
    Load(u8),
}

impl Guard {
    #[inline]
    pub(crate) fn holds(&self, context: &Context, memory: &Memory) -> bool {
        let number = self.expression.at(context);
        match self.reading {
            Reading::Bits(mask) => number & mask == self.value,
            Reading::Load(width) => load(memory, number, width) == Some(self.value),
        }
    }

    /// Whether it asks for one value of `register`.
    pub(crate) fn fixes(&self, register: MReg) -> bool {
        self.reading == Reading::Bits(u32::MAX)
            && matches!(self.expression.terms[..], [(place, _)] if place == Place::Register(register))
    }

    /// Whether it goes on holding while its expression moves by `stride`.
    pub(super) fn lasts(&self, stride: u32) -> bool {
        stride & if let Reading::Bits(mask) = self.reading { mask } else { u32::MAX } == 0
    }
}

/// The half or the word at `address`.
#[inline]
pub(super) fn load(memory: &Memory, address: u32, width: u8) -> Option<u32> {
    Some(memory.get(address, width.into())?.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte)))
}
