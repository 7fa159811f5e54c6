//! Operations on the accumulators, apart from the matrix unit's.

use half::f16;
use ipujit_ir::{ARegs, Chain, Format, Shape, Term};

use super::float::Lane;
use crate::Context;
use crate::number::Arithmetic::{Add, Mul};
use crate::number::{half_operands, lanes, map, zip};

/// Units in each of the two sets.
pub const SET_UNITS: usize = 8;
/// Engines, or pairs of units, in each set.
pub const ALL_ENGINES: u8 = 4;

/// Moves the words of one set down by one engine, which is a pair of units. `input` enters at the last of the first
/// `engines`, the words of engine 0 leave, and any further engines keep theirs.
#[inline(always)]
pub fn shift<T: Copy>(words: &mut [T; 16], set: u8, engines: u8, input: [T; 2]) -> [T; 2] {
    let pairs = words.as_chunks_mut::<SET_UNITS>().0[usize::from(set)].as_chunks_mut::<2>().0;
    let mut passed = input;
    for (engine, pair) in (0..ALL_ENGINES).zip(pairs).rev() {
        if engine < engines {
            passed = std::mem::replace(pair, passed);
        }
    }
    passed
}

/// Adds `terms` to the sums of the units from `first`.
#[inline(always)]
pub(super) fn add_to_sums<const N: usize>(context: &mut Context, first: usize, terms: [f32; N]) {
    let sums: &mut [u32; N] = context.sums[first..].first_chunk_mut().expect("there are 16 units");
    *sums = map(context.fpu.arithmetic(Add, map(*sums, f32::from_bits), terms), f32::to_bits);
}

/// Reads partial sums, as the words that enter a chain. Those in f32 enter as raw bits.
#[inline(always)]
pub(super) fn read_partials<const N: usize>(context: &mut Context, format: Format, x: ARegs) -> [u32; N] {
    match format {
        Format::F16 => map(context.fpu.quieten(half_operands(context.read(x))), f32::to_bits),
        _ => context.read(x),
    }
}

/// Writes words that have left the accumulators. Those in f32 leave as raw bits.
#[inline(always)]
pub(super) fn write_results<const N: usize>(context: &mut Context, format: Format, dst: ARegs, words: [u32; N]) {
    if format == Format::F16 {
        let halves = context.fpu.narrow(map(words, f32::from_bits));
        context.write(dst, halves);
    } else {
        context.write(dst, words);
    }
}

fn first_sums<const N: usize>(context: &Context) -> [u32; N] {
    lanes(|unit| context.sums[unit])
}

#[inline]
pub(super) fn accumulate(context: &mut Context, term: Term, shape: Shape, x: ARegs, y: ARegs) {
    match (term, shape.format) {
        (Term::PairDot, _) => with_lanes!(shape.lanes / 2, N in [1, 2] => add_pair_dots::<N>(context, x, y)),
        (Term::Outer, _) => add_outer_product(context, x, y),
        (_, Format::F16) => with_lanes!(shape.lanes, N in [2, 4, 8] => add_terms::<f16, N>(context, term, x, y)),
        _ => with_lanes!(shape.lanes, N in [1, 2, 4] => add_terms::<f32, N>(context, term, x, y)),
    }
}

/// A product is rounded before it is added. Whether hardware fuses the two is not known.
#[inline(never)]
fn add_terms<T: Lane, const N: usize>(context: &mut Context, term: Term, x: ARegs, y: ARegs) {
    let x = T::operands::<N>(context.read(x));
    let terms = match term {
        Term::Magnitude => x.map(f32::abs),
        Term::Square => context.fpu.arithmetic(Mul, x, x),
        Term::Product => context.fpu.arithmetic(Mul, x, T::operands(context.read(y))),
        _ => x,
    };
    add_to_sums(context, 0, terms);
}

#[inline(never)]
fn add_pair_dots<const N: usize>(context: &mut Context, x: ARegs, y: ARegs) {
    let (x, y) = (context.read::<[[f16; 2]; N]>(x), context.read(y));
    let terms = zip(x, y, |x, y| context.fpu.dot(half_operands(x), half_operands(y)));
    add_to_sums(context, 0, terms);
}

#[inline(never)]
fn add_outer_product(context: &mut Context, x: ARegs, y: ARegs) {
    let ([x0, x1], [y0, y1]) = (context.read(x), context.read(y));
    let terms = context.fpu.arithmetic(Mul, [x0, x1, x0, x1], [y0, y0, y1, y1]);
    add_to_sums(context, 0, terms);
}

#[inline(never)]
pub(super) fn blend(context: &mut Context, format: Format, dst: ARegs, x: ARegs, y: ARegs) {
    if format == Format::F16 {
        let (x, y) = (half_operands::<4>(context.read(x)), half_operands(context.read(y)));
        let scales = half_operands(bytemuck::cast(context.tas));
        let blended = zip(x, y, |x, y| context.fpu.dot(scales, [x, y]));
        replace_sums(context, format, dst, blended);
    } else {
        let (x, y) = (context.read(x), context.read(y));
        let scaled = context.fpu.arithmetic(Mul, [f32::from_bits(context.tas); 2], x);
        let blended = context.fpu.arithmetic(Add, scaled, y);
        replace_sums(context, format, dst, blended);
    }
}

#[inline(always)]
fn replace_sums<const N: usize>(context: &mut Context, format: Format, dst: ARegs, values: [f32; N]) {
    write_results::<N>(context, format, dst, first_sums(context));
    context.sums[..N].copy_from_slice(&values.map(f32::to_bits));
}

#[inline(never)]
pub(super) fn read_sums(context: &mut Context, dst: ARegs) {
    write_results::<4>(context, Format::F16, dst, first_sums(context));
}

#[inline(never)]
pub(super) fn shift_through(context: &mut Context, format: Format, chain: Chain, dst: ARegs, x: ARegs) {
    let input = read_partials(context, format, x);
    let words = if chain.staged { &mut context.staged } else { &mut context.sums };
    let output = shift(words, chain.set, ALL_ENGINES, input);
    write_results(context, format, dst, output);
}

#[inline(always)]
pub(super) fn drain(context: &mut Context, stage: bool, dst: ARegs) {
    if stage {
        context.staged[..SET_UNITS].copy_from_slice(&context.sums[..SET_UNITS]);
    }
    let output = shift(&mut context.staged, 0, ALL_ENGINES, [0; 2]);
    context.write(dst, output);
}

#[inline(always)]
pub(super) fn interleave(context: &mut Context, phase: u8, dst: ARegs, x: ARegs, y: ARegs) {
    let words = zip::<u16, _, 4>(context.read(x), context.read(y), |x, y| u32::from(x) | u32::from(y) << 16);
    drain(context, false, dst);
    for (engine, word) in words.into_iter().enumerate() {
        context.sums[2 * engine + usize::from(phase & 1)] = word;
    }
}
