//! Operations that draw random numbers. Their distributions are documented, but which bits go where is a guess.

use bytemuck::Pod;
use half::f16;
use ipujit_ir::{ARegs, Format, Shape};

use crate::Context;

/// The probability of `rmask` is in units of 2^-16, and has 17 bits so that it can be certain.
pub const PROBABILITY_MASK: u32 = 0x1_ffff;

pub(super) fn bits(context: &mut Context, dst: ARegs) {
    let [bits, _] = context.fpu.prng.draw();
    if dst.count == 1 { context.write(dst, bits as u32) } else { context.write(dst, bits) }
}

/// Each value is the centred sum of twelve uniform five-bit fields, which either format holds exactly.
pub(super) fn gaussian(context: &mut Context, format: Format, dst: ARegs) {
    let values = context.fpu.prng.draw().map(|bits| {
        let sum: u64 = (0..12).map(|field| (bits >> (5 * field)) & 31).sum();
        (sum as f32 - 186.0) / 32.0
    });
    if format == Format::F16 { context.write(dst, values.map(f16::from_f32)) } else { context.write(dst, values) }
}

pub(super) fn mask(context: &mut Context, shape: Shape, dst: ARegs, x: ARegs, keep: ARegs) {
    match (shape.format, shape.lanes) {
        (Format::F16, 2) => mask_lanes::<u16, 2>(context, dst, x, keep),
        (Format::F16, _) => mask_lanes::<u16, 4>(context, dst, x, keep),
        (_, 1) => mask_lanes::<u32, 1>(context, dst, x, keep),
        (_, _) => mask_lanes::<u32, 2>(context, dst, x, keep),
    }
}

fn mask_lanes<T: Pod, const N: usize>(context: &mut Context, dst: ARegs, x: ARegs, keep: ARegs) {
    let (x, keep) = (context.read::<[T; N]>(x), context.read::<u32>(keep) & PROBABILITY_MASK);
    let dice: [u16; 8] = bytemuck::cast(context.fpu.prng.draw());
    let kept: [T; N] = std::array::from_fn(|lane| if u32::from(dice[lane]) < keep { x[lane] } else { T::zeroed() });
    context.write(dst, kept);
}
