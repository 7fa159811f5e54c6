//! What each operation reads and writes. This is the only such list.
//!
//! Whatever an operation writes only sometimes, or only in part, it also reads. The exceptions are
//! memory, the weights and the sticky flags, which count as read only where their value is used.

mod aux_lane;
mod main_lane;
mod state_set;

use std::ops::BitOr;

pub use aux_lane::LaneFormats;
pub use state_set::{Resource, StateSet};

use crate::{AuxOp, Bundle, MainOp};

/// The state that an operation may read, and the state that it may write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// What the outcome may depend on.
    pub reads: StateSet,
    /// What may change.
    pub writes: StateSet,
}

impl Effects {
    fn read(self, state: impl Into<StateSet>) -> Self {
        Self { reads: self.reads | state.into(), ..self }
    }

    fn write(self, state: impl Into<StateSet>) -> Self {
        Self { writes: self.writes | state.into(), ..self }
    }

    fn update(self, state: impl Into<StateSet> + Copy) -> Self {
        self.read(state).write(state)
    }

    fn without_zero_registers(self) -> Self {
        Self { reads: self.reads.readable(), writes: self.writes.writable() }
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.read(other.reads).write(other.writes)
    }
}

impl MainOp {
    /// What it reads and writes, leaving out reads that give zero and writes that are dropped.
    pub fn effects(&self) -> Effects {
        self.named_effects().without_zero_registers()
    }
}

impl AuxOp {
    /// What it reads and writes, leaving out reads that give zero and writes that are dropped.
    pub fn effects(&self) -> Effects {
        self.named_effects().without_zero_registers()
    }
}

impl Bundle {
    /// The effects of both lanes together.
    pub fn effects(&self) -> Effects {
        self.main_op().effects() | self.aux_op().effects()
    }
}
