//! Writes each access into the [journal](crate::order::Journal), in code that may run ahead of other contexts.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;

use super::memory::Pointer;
use crate::emitter::{CHECKED, Emitter};
use crate::order::{Access, Overwritten};
use crate::runtime::Frame;

/// Where the next read and the next write are to be noted.
#[derive(Clone, Copy)]
pub(super) struct Cursors([Variable; 2]);

const HOMES: [usize; 2] = [offset_of!(Frame, reads), offset_of!(Frame, writes)];

impl Cursors {
    pub(super) fn load(emit: &mut Emitter) -> Self {
        Self(HOMES.map(|home| {
            let (cursor, frame) = (emit.builder.declare_var(I64), emit.frame);
            let value = emit.ins().load(I64, CHECKED, frame, home as i32);
            emit.builder.def_var(cursor, value);
            cursor
        }))
    }

    pub(super) fn store(self, emit: &mut Emitter) {
        for (cursor, home) in self.0.into_iter().zip(HOMES) {
            let (value, frame) = (emit.builder.use_var(cursor), emit.frame);
            emit.ins().store(CHECKED, value, frame, home as i32);
        }
    }
}

/// The notes of one transaction. They count only once it commits.
pub(super) struct Notes {
    cursors: Cursors,
    /// The fuel before the transaction.
    fuel: Value,
    /// The turns from there to the bundle at hand.
    pub(super) turns: i64,
    /// The bytes written past each cursor.
    written: [usize; 2],
}

impl Notes {
    pub(super) fn new(cursors: Cursors, fuel: Value) -> Self {
        Self { cursors, fuel, turns: 0, written: [0; 2] }
    }

    pub(super) fn read(&mut self, emit: &mut Emitter, pointer: Pointer, width: u8) {
        self.access(emit, 0, pointer, width);
        self.written[0] += size_of::<Access>();
    }

    /// Must come before any store of the transaction.
    pub(super) fn write(&mut self, emit: &mut Emitter, pointer: Pointer, width: u8) {
        for skip in (0..i32::from(width)).step_by(8) {
            let pointer = Pointer { offset: pointer.offset + skip, ..pointer };
            let cursor = self.access(emit, 1, pointer, width.min(8));
            let old = emit.ins().load(if width < 8 { I32 } else { I64 }, CHECKED, pointer.base, pointer.offset);
            emit.ins().store(CHECKED, old, cursor, (self.written[1] + offset_of!(Overwritten, old)) as i32);
            self.written[1] += size_of::<Overwritten>();
        }
    }

    pub(super) fn commit(self, emit: &mut Emitter) {
        for (cursor, bytes) in self.cursors.0.into_iter().zip(self.written).filter(|&(_, bytes)| bytes > 0) {
            let before = emit.builder.use_var(cursor);
            let after = emit.ins().iadd_imm_s(before, bytes as i64);
            emit.builder.def_var(cursor, after);
        }
    }

    fn access(&mut self, emit: &mut Emitter, list: usize, pointer: Pointer, width: u8) -> Value {
        let cursor = emit.builder.use_var(self.cursors.0[list]);
        let (mut place, mut offset) = (pointer.base, i64::from(pointer.offset));
        if width < 4 {
            let address = emit.ins().iadd_imm_s(place, std::mem::take(&mut offset));
            place = emit.ins().band_imm_s(address, !3);
        }
        let place = emit.ins().ishl_imm_u(place, i64::from(Access::ADDRESS_SHIFT));
        let fuel = emit.ins().ishl_imm_u(self.fuel, i64::from(Access::FUEL_SHIFT));
        let rest =
            (offset << Access::ADDRESS_SHIFT) - (self.turns << Access::FUEL_SHIFT) + i64::from(Access::length(width));
        let [place, fuel] = [place, fuel].map(|part| emit.ins().ireduce(I32, part));
        let (sum, rest) = (emit.ins().iadd(place, fuel), emit.word(rest as u32));
        let entry = emit.ins().iadd(sum, rest);
        emit.ins().store(CHECKED, entry, cursor, self.written[list] as i32);
        cursor
    }
}
