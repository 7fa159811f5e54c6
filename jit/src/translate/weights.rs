//! The supervisor's loading of weights. It writes shared state at once, so each bundle is a transaction.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::MReg;
use ipujit_ir::layout::WEIGHTS;
use ipujit_tile::{Shared, Weights};

use super::transaction::Transaction;
use crate::emitter::{CHECKED, Emitter};
use crate::runtime::Frame;

const WORDS: i32 = (offset_of!(Shared, weights) + Weights::WORDS_OFFSET) as i32;
const STALE: i32 = (offset_of!(Shared, weights) + Weights::STALE_OFFSET) as i32;

impl Transaction<'_, '_> {
    pub(super) fn load_weights(&mut self, first: u8, count: u8) {
        assert!(usize::from(first) + usize::from(count) <= WEIGHTS, "the verifier bounds the weights");
        let emit = &mut self.translator.emit;
        let shared = shared(emit);
        let address = emit.ins().load(I32, CHECKED, shared, offset_of!(Shared, weight_pointer) as i32);
        let (none, width) = (emit.word(0), 8 * count);
        let pointer = self.check([none, address], width, count > 1);
        let emit = &mut self.translator.emit;
        for word in 0..i32::from(count) {
            let weights = emit.ins().load(I64, CHECKED, pointer.base, pointer.offset + 8 * word);
            let register = i32::from(first) + word;
            emit.ins().store(CHECKED, weights, shared, WORDS + 8 * register);
        }
        let (next, stale) = (emit.ins().iadd_imm_u(address, i64::from(width)), emit.ins().iconst(I8, 1));
        emit.ins().store(CHECKED, next, shared, offset_of!(Shared, weight_pointer) as i32);
        emit.ins().store(CHECKED, stale, shared, STALE);
    }

    pub(super) fn set_weight_pointer(&mut self, x: MReg) {
        let emit = &mut self.translator.emit;
        let (address, shared) = (self.state.main.read(emit, x), shared(emit));
        emit.ins().store(CHECKED, address, shared, offset_of!(Shared, weight_pointer) as i32);
    }
}

fn shared(emit: &mut Emitter) -> Value {
    let frame = emit.frame;
    emit.ins().load(I64, CHECKED.with_readonly().with_can_move(), frame, offset_of!(Frame, shared) as i32)
}
