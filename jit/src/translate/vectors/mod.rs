//! Packs a graph of lanes into Cranelift's 128-bit vectors.
//!
//! [`schedule`] decides which lanes share a vector, [`gather`] moves operands into place, and [`arithmetic`] emits each
//! packed operation. A [`Handle`] here is the number of a Cranelift value.

mod arithmetic;
mod gather;
mod schedule;

pub(super) use arithmetic::{Arithmetic, Specials};
use cranelift_codegen::ir::Value;
pub(super) use gather::Gatherer;
pub(super) use schedule::Schedule;

use crate::emitter::Emitter;
use crate::lanes::{AuxFile, Cells, Handle};

impl From<Value> for Handle {
    fn from(value: Value) -> Self {
        Self(value.as_u32())
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::from_u32(handle.0)
    }
}

impl AuxFile {
    /// Emits the loads that cells are waiting for, and those of `wanted` from their homes.
    pub(super) fn hold(&mut self, emit: &mut Emitter, gatherer: &mut Gatherer, wanted: Cells) {
        self.relocate(wanted, |half| gatherer.hold(emit, half));
    }

    /// Brings the homes of `cells` up to date. All cells must be held.
    pub(super) fn flush(&mut self, emit: &mut Emitter, cells: Cells) {
        let mut gatherer = Gatherer::default();
        for (offset, words) in self.take_stale(cells) {
            let piece = gatherer.piece(emit, words.as_flattened());
            emit.store_context(piece, offset);
        }
    }
}
