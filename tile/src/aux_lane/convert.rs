//! Conversions between formats.

use bytemuck::Pod;
use half::f16;
use ipujit_ir::{ARegs, Format, Shape};

use crate::number::widen;
use crate::{Context, Fpu};

#[inline(always)]
pub(super) fn convert(context: &mut Context, from: Shape, to: Format, dst: ARegs, x: ARegs) {
    match (from.format, to) {
        (Format::F16, Format::F32) => with_lanes!(from.lanes, N in [1, 2] => {
            apply(context, dst, x, |fpu, halves: [f16; N]| fpu.quieten(widen(halves)))
        }),
        (Format::F32, Format::F16) => {
            with_lanes!(from.lanes, N in [1, 2, 4] => apply(context, dst, x, Fpu::narrow::<N>))
        }
        (Format::F8, Format::F16) => {
            with_lanes!(from.lanes, N in [2, 4] => apply(context, dst, x, Fpu::fp8_to_halves::<N>))
        }
        (Format::F16, Format::F8) => {
            with_lanes!(from.lanes, N in [2, 4, 8] => apply(context, dst, x, Fpu::halves_to_fp8::<N>))
        }
        (Format::F32, Format::I32 | Format::U32) => apply(context, dst, x, |fpu, x| fpu.round_to_integer(to, x)),
        (Format::I32, Format::F32) => apply(context, dst, x, |_, x: i32| x as f32),
        (Format::U32, Format::F32) => apply(context, dst, x, |_, x: u32| x as f32),
        _ => unreachable!("no instruction makes another conversion"),
    }
}

#[inline(always)]
fn apply<T: Pod, U: Pod>(context: &mut Context, dst: ARegs, x: ARegs, conversion: impl FnOnce(&mut Fpu, T) -> U) {
    let x = context.read(x);
    let result = conversion(&mut context.fpu, x);
    context.write(dst, result);
}
