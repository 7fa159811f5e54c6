//! Conversions between formats.

use bytemuck::Pod;
use half::f16;
use ipujit_ir::Format::{F8, F16, F32, I32, U32};
use ipujit_ir::{ARegs, Format, Shape};

use crate::number::widen;
use crate::{Context, Fpu};

pub(super) fn convert(context: &mut Context, from: Shape, to: Format, dst: ARegs, x: ARegs) {
    match (from.format, to, from.lanes) {
        (F16, F32, 1) => apply(context, dst, x, to_singles::<1>),
        (F16, F32, 2) => apply(context, dst, x, to_singles::<2>),
        (F32, F16, 1) => apply(context, dst, x, Fpu::narrow::<1>),
        (F32, F16, 2) => apply(context, dst, x, Fpu::narrow::<2>),
        (F32, F16, 4) => apply(context, dst, x, Fpu::narrow::<4>),
        (F8, F16, 2) => apply(context, dst, x, Fpu::fp8_to_halves::<2>),
        (F8, F16, 4) => apply(context, dst, x, Fpu::fp8_to_halves::<4>),
        (F16, F8, 2) => apply(context, dst, x, Fpu::halves_to_fp8::<2>),
        (F16, F8, 8) => apply(context, dst, x, Fpu::halves_to_fp8::<8>),
        (F32, I32 | U32, 1) => apply(context, dst, x, |fpu, x| fpu.round_to_integer(to, x)),
        (I32, F32, 1) => apply(context, dst, x, |_, x: i32| x as f32),
        (U32, F32, 1) => apply(context, dst, x, |_, x: u32| x as f32),
        _ => unreachable!("the verifier allows no other conversion"),
    }
}

#[inline]
fn to_singles<const N: usize>(fpu: &mut Fpu, halves: [f16; N]) -> [f32; N] {
    fpu.quieten(widen(halves))
}

fn apply<T: Pod, U: Pod>(context: &mut Context, dst: ARegs, x: ARegs, conversion: impl FnOnce(&mut Fpu, T) -> U) {
    let x = context.read(x);
    let result = conversion(&mut context.fpu, x);
    context.write(dst, result);
}
