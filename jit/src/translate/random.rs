//! The random generator. It mirrors `ipujit_tile::Prng`, and its new state waits for the end of the transaction.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_tile::Context;

use crate::emitter::Emitter;
use crate::lanes::Half;

const STATE: [usize; 2] = [offset_of!(Context, fpu.prng), offset_of!(Context, fpu.prng) + size_of::<u64>()];

/// The generator's state, once the transaction has drawn from it.
#[derive(Default)]
pub(super) struct Generator(Option<[Value; 2]>);

impl Generator {
    /// The bits for one instruction.
    pub(super) fn draw(&mut self, emit: &mut Emitter) -> [Half; 8] {
        let (low, high) = (self.step(emit), self.step(emit));
        let vector = emit.ins().scalar_to_vector(I64X2, low);
        let vector = emit.ins().insertlane(vector, high, 1);
        std::array::from_fn(|lane| Half::Held { vector: vector.into(), lane: lane as u8 })
    }

    pub(super) fn commit(&self, emit: &mut Emitter) {
        for (word, offset) in self.0.into_iter().flatten().zip(STATE) {
            emit.store_context(word, offset);
        }
    }

    fn step(&mut self, emit: &mut Emitter) -> Value {
        let [s0, s1] = self.0.unwrap_or_else(|| STATE.map(|offset| emit.load_context(I64, offset)));
        let (either, both) = (emit.ins().bxor(s0, s1), emit.ins().band(s0, s1));
        let (rotated, shifted) = (emit.ins().rotl_imm_u(s0, 55), emit.ins().ishl_imm_u(either, 14));
        let mixed = emit.ins().bxor(rotated, either);
        self.0 = Some([emit.ins().bxor(mixed, shifted), emit.ins().rotl_imm_u(either, 36)]);
        let [once, twice] = [1, 2].map(|bits| emit.ins().rotl_imm_u(both, bits));
        let carries = emit.ins().bor(once, twice);
        emit.ins().bxor(either, carries)
    }
}
