//! Where an operand lies in an instruction's word.

use std::ops::RangeInclusive;

/// The bits of a word that hold one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// Runs of bits, from the one that holds the lowest bits of the value.
    pieces: &'static [u32],
    signed: bool,
    /// How many low bits of the value are zero, and not held.
    scale: u32,
}

// Registers, each named for its lowest bit. A pair or a quad is held as its first register.
pub(super) const R4: Field = Field::unsigned(&[0xf << 4]);
pub(super) const R12: Field = Field::unsigned(&[0xf << 12]);
pub(super) const R16: Field = Field::unsigned(&[0xf << 16]);
pub(super) const R20: Field = Field::unsigned(&[0xf << 20]);

// Unsigned and signed numbers in the lowest bits.
pub(super) const U4: Field = Field::unsigned(&[0xf]);
pub(super) const U6: Field = Field::unsigned(&[0x3f]);
pub(crate) const U8: Field = Field::unsigned(&[0xff]);
pub(super) const U12: Field = Field::unsigned(&[0xfff]);
pub(crate) const U16: Field = Field::unsigned(&[0xffff]);
pub(crate) const U20: Field = Field::unsigned(&[0xf_ffff]);
pub(super) const S8: Field = U8.signed();
pub(super) const S16: Field = U16.signed();
/// The highest twelve bits of a mask.
pub(super) const HIGH_12: Field = U12.scaled(20);
/// A code address, in words.
pub(crate) const TARGET: Field = Field::unsigned(&[0x7_ffff]).scaled(2);
/// The 16 bits of `run` and `runall`, which lie on both sides of a register.
pub(crate) const AROUND_R12: Field = Field::unsigned(&[0xfff, 0xf << 16]);

impl Field {
    pub(crate) const fn unsigned(pieces: &'static [u32]) -> Self {
        Self { pieces, signed: false, scale: 0 }
    }

    pub(super) const fn signed(self) -> Self {
        Self { signed: true, ..self }
    }

    pub(crate) const fn scaled(self, scale: u32) -> Self {
        Self { scale, ..self }
    }

    pub(crate) fn mask(self) -> u32 {
        self.pieces.iter().sum()
    }

    pub(super) fn range(self) -> RangeInclusive<i64> {
        let count = 1i64 << self.mask().count_ones();
        let least = if self.signed { -count / 2 } else { 0 };
        least << self.scale..=(least + count - 1) << self.scale
    }

    /// What it can hold when it counts from the address `from`, for a message.
    pub(crate) fn describe(self, from: u32) -> String {
        let bits = self.mask().count_ones();
        match self.scale {
            0 => format!("{bits} bits"),
            scale => format!("{bits} bits that count {} bytes at a time from {from:#x}", 1 << scale),
        }
    }

    /// The bits of a word for `value`, if the field can hold it.
    pub(crate) fn pack(self, value: i64) -> Option<u32> {
        if !self.range().contains(&value) || value.trailing_zeros() < self.scale {
            return None;
        }
        let (mut rest, mut bits) = ((value >> self.scale) as u32, 0);
        for piece in self.pieces {
            bits |= rest << piece.trailing_zeros() & piece;
            rest >>= piece.count_ones();
        }
        Some(bits)
    }

    pub(super) fn unpack(self, word: u32) -> i64 {
        let append =
            |high: i64, piece: &u32| high << piece.count_ones() | i64::from((word & piece) >> piece.trailing_zeros());
        let value = self.pieces.iter().rev().fold(0, append);
        let unused = if self.signed { 64 - self.mask().count_ones() } else { 0 };
        (value << unused >> unused) << self.scale
    }
}
