//! Operations on raw bits.

use ipujit_ir::{ARegs, AuxOperand, BitOp, Pattern};

use crate::{Context, number};

#[inline]
pub(super) fn bitwise(context: &mut Context, op: BitOp, dst: ARegs, x: ARegs, y: AuxOperand) {
    with_lanes!(dst.count, N in [1, 2, 4] => {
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
    })
}

#[inline(always)]
pub(super) fn permute(context: &mut Context, pattern: Pattern, dst: ARegs, x: ARegs, y: ARegs) {
    if let Pattern::Words(_) = pattern {
        context.write(dst, number::permute(pattern, context.read(x), context.read(y)));
    } else {
        let (x, y) = (context.read::<u32>(x), context.read::<u32>(y));
        context.write(dst, number::permute(pattern, x.into(), y.into()) as u32);
    }
}
