//! Sets of machine state.

use std::ops::{BitAnd, BitOr};

use crate::{ARegs, MPair, MReg, Operand};

/// A piece of state other than a register or an accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Tile memory.
    Memory,
    /// The weights that the workers share.
    Weights,
    /// `$TAS`.
    Tas,
    /// The state of the random number generator.
    Prng,
    /// The sticky flags in `$FP_STS`. An operation that writes them may also trap.
    Flags,
    /// `$FP_CTL`, `$FP_NFMT` and `$FP_SCL`.
    FloatMode,
    /// Any other control and status register, or the state of other contexts.
    System,
}

/// A set of machine state. In each mask, bit `n` stands for register or unit `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StateSet {
    /// Main registers.
    pub main: u16,
    /// Auxiliary registers.
    pub aux: u16,
    /// The sums of the accumulator units.
    pub sums: u16,
    /// The staged words of the accumulator units.
    pub staged: u16,
    resources: u16,
}

impl StateSet {
    /// The empty set.
    pub const NONE: Self = Self { main: 0, aux: 0, sums: 0, staged: 0, resources: 0 };

    /// Everything.
    pub const ALL: Self = Self { main: !0, aux: !0, sums: !0, staged: !0, resources: !0 };

    /// Whether all of `state` is in the set.
    pub fn contains(self, state: impl Into<Self>) -> bool {
        self | state.into() == self
    }

    /// Whether any of `state` is in the set.
    pub fn overlaps(self, state: impl Into<Self>) -> bool {
        self & state.into() != Self::NONE
    }

    /// The set without any of `state`.
    #[must_use]
    #[inline]
    pub fn without(self, state: impl Into<Self>) -> Self {
        self.zip(state.into(), |ours, theirs| ours & !theirs)
    }

    /// Only its main registers.
    #[must_use]
    pub const fn main_part(self) -> Self {
        Self { main: self.main, ..Self::NONE }
    }

    /// Only its main and auxiliary registers.
    #[must_use]
    pub const fn registers(self) -> Self {
        Self { main: self.main, aux: self.aux, ..Self::NONE }
    }

    /// The main registers, lowest first.
    #[inline]
    pub fn main_registers(self) -> impl Iterator<Item = MReg> {
        members(self.main).map(MReg)
    }

    pub(super) const fn sums(units: u16) -> Self {
        Self { sums: units, ..Self::NONE }
    }

    pub(super) const fn staged(units: u16) -> Self {
        Self { staged: units, ..Self::NONE }
    }

    pub(super) fn readable(self) -> Self {
        let bases = Self::from(MReg::WORKER_BASE) | MReg::VERTEX_BASE.into();
        self.writable() | (self & bases)
    }

    pub(super) fn writable(self) -> Self {
        Self { main: self.main & first(MReg::WRITABLE as u8), aux: self.aux & first(ARegs::WRITABLE as u8), ..self }
    }

    #[inline]
    fn zip(self, other: Self, op: impl Fn(u16, u16) -> u16) -> Self {
        Self {
            main: op(self.main, other.main),
            aux: op(self.aux, other.aux),
            sums: op(self.sums, other.sums),
            staged: op(self.staged, other.staged),
            resources: op(self.resources, other.resources),
        }
    }
}

/// The mask of the lowest `count` members.
pub(super) const fn first(count: u8) -> u16 {
    !u16::MAX.unbounded_shl(count as u32)
}

#[inline]
fn members(mask: u16) -> impl Iterator<Item = u8> {
    let masks = std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)));
    masks.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as u8)
}

impl BitOr for StateSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, u16::bitor)
    }
}

impl BitAnd for StateSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, u16::bitand)
    }
}

impl From<MReg> for StateSet {
    fn from(register: MReg) -> Self {
        Self { main: 1 << register.index(), ..Self::NONE }
    }
}

impl From<MPair> for StateSet {
    fn from(pair: MPair) -> Self {
        Self::from(pair.low()) | pair.high().into()
    }
}

impl From<ARegs> for StateSet {
    fn from(group: ARegs) -> Self {
        Self { aux: first(group.count).unbounded_shl(group.first.into()), ..Self::NONE }
    }
}

impl From<Operand> for StateSet {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Register(register) => register.into(),
            Operand::Constant(_) => Self::NONE,
        }
    }
}

impl From<Resource> for StateSet {
    fn from(resource: Resource) -> Self {
        Self { resources: 1 << resource as u16, ..Self::NONE }
    }
}
