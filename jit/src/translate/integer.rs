//! Integer operations and tests. Each mirrors its meaning in `ipujit_tile::number`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::{IntOp, IntUnaryOp, Pattern};
use ipujit_tile::guess::{ABS_OF_MINIMUM, SHIFT_MASK};

use crate::emitter::Emitter;

const _: () = assert!(SHIFT_MASK == 31, "Cranelift's shifts mask their amount so");

pub(super) fn binary(emit: &mut Emitter, op: IntOp, x: Value, y: Value) -> Value {
    let mut compare = |condition| {
        let holds = emit.ins().icmp(condition, x, y);
        emit.ins().uextend(I32, holds)
    };
    match op {
        IntOp::Equal => compare(IntCC::Equal),
        IntOp::NotEqual => compare(IntCC::NotEqual),
        IntOp::LessSigned => compare(IntCC::SignedLessThan),
        IntOp::LessUnsigned => compare(IntCC::UnsignedLessThan),
        IntOp::Add => emit.ins().iadd(x, y),
        IntOp::Sub => emit.ins().isub(x, y),
        IntOp::Mul => emit.ins().imul(x, y),
        IntOp::MinSigned => emit.ins().smin(x, y),
        IntOp::MaxSigned => emit.ins().smax(x, y),
        IntOp::And => emit.ins().band(x, y),
        IntOp::AndNot => emit.ins().band_not(x, y),
        IntOp::Or => emit.ins().bor(x, y),
        IntOp::Xor => emit.ins().bxor(x, y),
        IntOp::Xnor => emit.ins().bxor_not(x, y),
        IntOp::ShiftLeft => emit.ins().ishl(x, y),
        IntOp::ShiftRight => emit.ins().ushr(x, y),
        IntOp::ShiftRightSigned => emit.ins().sshr(x, y),
    }
}

pub(super) fn unary(emit: &mut Emitter, op: IntUnaryOp, x: Value) -> Value {
    match op {
        IntUnaryOp::Abs => {
            let (wrapped, of_minimum) = (emit.ins().iabs(x), emit.word(ABS_OF_MINIMUM));
            let is_minimum = emit.ins().ushr_imm_u(wrapped, 31);
            emit.ins().select(is_minimum, of_minimum, wrapped)
        }
        IntUnaryOp::LeadingZeros => emit.ins().clz(x),
        IntUnaryOp::LeadingSignBits => emit.ins().cls(x),
        IntUnaryOp::CountOnes => emit.ins().popcnt(x),
        IntUnaryOp::ReverseBitsInBytes => {
            let reversed = emit.ins().bitrev(x);
            emit.ins().bswap(reversed)
        }
    }
}

pub(super) fn permute(emit: &mut Emitter, pattern: Pattern, x: Value, y: Value) -> Value {
    let lanes: &[u8] = match &pattern {
        Pattern::Bytes(lanes) => lanes,
        Pattern::Halves(lanes) => lanes,
        Pattern::Words(_) => unreachable!("the verifier keeps words to register pairs"),
    };
    let (count, bits) = (lanes.len() as i64, 32 / lanes.len() as i64);
    let mut result = emit.word(0);
    for (to, from) in (0..).zip(lanes.iter().copied().map(i64::from)) {
        let moved = emit.ins().rotl_imm_u(if from < count { x } else { y }, (to - from).rem_euclid(count) * bits);
        let lane = emit.ins().band_imm_u(moved, ((1 << bits) - 1) << (to * bits));
        result = emit.ins().bor(result, lane);
    }
    result
}
