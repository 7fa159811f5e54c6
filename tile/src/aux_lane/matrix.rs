//! The matrix unit: AMP and SLIC.
//!
//! In both, every unit that takes part adds the product of the input and its own weights to its sum. They differ in
//! how partial sums enter and leave.

use ipujit_ir::{ARegs, Format, MatrixFlow, MatrixStep};

use super::accumulate::{SET_UNITS, add_to_sums, read_partials, shift, write_results};
use crate::number::{Arithmetic, all, dot, half_operands, lanes, map};
use crate::{Context, Fpu, Weights};

#[inline(always)]
pub(super) fn step(
    context: &mut Context,
    weights: &mut Weights,
    step: MatrixStep,
    dst: ARegs,
    x: ARegs,
    partials: ARegs,
) {
    let input: u64 = if step.input == Format::F32 { context.read::<u32>(x).into() } else { context.read(x) };
    if step.flow == MatrixFlow::Amp && step.phase == 0 {
        swap_finished_sums(context, step);
    }
    exchange(context, step, dst, partials);
    for set in 0..usize::from(step.sets) {
        let first = set * SET_UNITS;
        with_lanes!(2 * step.engines, N in [2, 4, 6, 8] => {
            let products = products::<N>(&mut context.fpu, weights, step, first, input);
            add_to_sums(context, first, products);
        })
    }
}

/// Finished sums go to wait in the staged chain, and the partial sums that waited there take their place.
#[inline(always)]
fn swap_finished_sums(context: &mut Context, step: MatrixStep) {
    for first in (0..usize::from(step.sets)).map(|set| set * SET_UNITS) {
        let units = first..first + 2 * usize::from(step.engines);
        context.sums[units.clone()].swap_with_slice(&mut context.staged[units]);
    }
}

/// Shifts partial sums in and results out: through the staged words for AMP, and through the sums for SLIC.
#[inline(always)]
fn exchange(context: &mut Context, step: MatrixStep, dst: ARegs, partials: ARegs) {
    // An f32 input is half as wide, so the sets take turns.
    let set = if step.input == Format::F32 { step.phase % 2 } else { 0 };
    let shift = |context: &mut Context, set, input| {
        let chain = if step.flow == MatrixFlow::Amp { &mut context.staged } else { &mut context.sums };
        shift(chain, set, step.engines, input)
    };
    if set >= step.sets {
        context.write(dst, [0u32; 2]);
    } else if step.sets == 1 || step.input == Format::F32 {
        let input = read_partials(context, step.partials, partials);
        let output = shift(context, set, input);
        write_results(context, step.result, dst, output);
    } else {
        let [p0, p1, p2, p3] = read_partials(context, step.partials, partials);
        let ([d0, d1], [d2, d3]) = (shift(context, 0, [p0, p1]), shift(context, 1, [p2, p3]));
        write_results(context, step.result, dst, [d0, d1, d2, d3]);
    }
}

/// What each of `N` units from `first` adds to its sum.
#[inline(always)]
fn products<const N: usize>(
    fpu: &mut Fpu,
    weights: &mut Weights,
    step: MatrixStep,
    first: usize,
    input: u64,
) -> [f32; N] {
    let phase = usize::from(step.phase);
    let words = |weights: &Weights| lanes(|unit| weights.words()[4 * (first + unit) + phase]);
    match step.input {
        Format::F16 => {
            let x = half_operands::<4>(bytemuck::cast(input));
            let (wide, column) = (map(x, f64::from), &weights.wide()[phase]);
            let products = lanes(|unit| dot(wide, lanes(|lane| column[lane][first + unit])));
            if all(products, |product| !product.is_nan()) {
                return products;
            }
            words(weights).map(|word| fpu.dot(x, half_operands(bytemuck::cast(word))))
        }
        Format::F8 => fp8_products(fpu, input, words(weights)),
        _ => {
            let column = &weights.singles()[phase];
            fpu.arithmetic(Arithmetic::Mul, [f32::from_bits(input as u32); N], lanes(|unit| column[first + unit]))
        }
    }
}

/// Scaling is exact, so it does not matter that it is applied to the input and not to the result.
#[inline(never)]
fn fp8_products<const N: usize>(fpu: &mut Fpu, input: u64, weights: [u64; N]) -> [f32; N] {
    let mode = fpu.mode;
    let x = input.to_le_bytes().map(|byte| mode.scaled_fp8(byte));
    weights.map(|word| fpu.dot(x, word.to_le_bytes().map(|byte| mode.weight_format().value(byte))))
}
