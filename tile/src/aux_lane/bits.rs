//! Operations on raw bits.

use ipujit_ir::{ARegs, AuxOperand, BitOp, Pattern};

use crate::{Context, number};

pub(super) fn bitwise(context: &mut Context, op: BitOp, dst: ARegs, x: ARegs, y: AuxOperand) {
    match dst.count {
        1 => bitwise_words::<1>(context, op, dst, x, y),
        2 => bitwise_words::<2>(context, op, dst, x, y),
        _ => bitwise_words::<4>(context, op, dst, x, y),
    }
}

fn bitwise_words<const N: usize>(context: &mut Context, op: BitOp, dst: ARegs, x: ARegs, y: AuxOperand) {
    let y = match y {
        AuxOperand::Registers(y) => context.read(y),
        AuxOperand::Constant(word) => [word; N],
    };
    let result = number::zip(context.read(x), y, |x: u32, y| match op {
        BitOp::And => x & y,
        BitOp::AndNot => x & !y,
        BitOp::Or => x | y,
        BitOp::Xor => x ^ y,
    });
    context.write(dst, result);
}

pub(super) fn permute(context: &mut Context, pattern: Pattern, dst: ARegs, x: ARegs, y: ARegs) {
    if let Pattern::Words(_) = pattern {
        context.write(dst, number::permute(pattern, context.read(x), context.read(y)));
    } else {
        let (x, y) = (context.read::<u32>(x), context.read::<u32>(y));
        context.write(dst, number::permute(pattern, x.into(), y.into()) as u32);
    }
}
