//! Floating-point operations that work lane by lane.

use bytemuck::Pod;
use half::f16;
use ipujit_ir::{ARegs, Broadcast, FloatOp, FloatUnaryOp, Format, PairwiseOp, Shape};

use crate::number::{Arithmetic, class, exact_halves, half_operands, map, max, min, symmetric_uniform, widen, zip};
use crate::{Context, Fpu};

/// How the lanes of a format get into f32 and back.
trait Lane: Pod {
    /// The lanes as arithmetic reads them.
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N];
    /// Arithmetic on `operands`.
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N];
    /// The lanes as comparisons read them.
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N];
    /// Results that were chosen among `values`.
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N];
    /// A function of one lane.
    fn function(fpu: &mut Fpu, op: FloatUnaryOp, x: Self) -> Self;
    /// The lane's bits as an unsigned integer, mapped evenly into the range from -1/2 to 1/2.
    fn symmetric_uniform(self) -> Self;
    /// All ones or all zeros.
    fn mask(set: bool) -> Self;
}

impl Lane for f32 {
    #[inline]
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        lanes
    }

    #[inline]
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N] {
        fpu.arithmetic(op, x, y)
    }

    #[inline]
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        lanes
    }

    #[inline]
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N] {
        values
    }

    #[inline]
    fn function(fpu: &mut Fpu, op: FloatUnaryOp, x: Self) -> Self {
        fpu.function(op, x)
    }

    fn symmetric_uniform(self) -> Self {
        symmetric_uniform(self.to_bits(), 32)
    }

    fn mask(set: bool) -> Self {
        Self::from_bits(u32::from(set).wrapping_neg())
    }
}

impl Lane for f16 {
    #[inline]
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        half_operands(lanes)
    }

    #[inline]
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N] {
        fpu.half_arithmetic(op, x, y)
    }

    #[inline]
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        widen(lanes)
    }

    #[inline]
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N] {
        exact_halves(values)
    }

    fn function(fpu: &mut Fpu, op: FloatUnaryOp, x: Self) -> Self {
        fpu.half_function(op, x)
    }

    fn symmetric_uniform(self) -> Self {
        Self::from_f32(symmetric_uniform(self.to_bits().into(), 16))
    }

    fn mask(set: bool) -> Self {
        Self::from_bits(u16::from(set).wrapping_neg())
    }
}

type FirstSource = (ARegs, Option<Broadcast>);

pub(super) fn binary(context: &mut Context, op: FloatOp, shape: Shape, dst: ARegs, x: FirstSource, y: ARegs) {
    match (shape.format, shape.lanes) {
        (Format::F16, 2) => binary_lanes::<f16, 2>(context, op, dst, x, y),
        (Format::F16, _) => binary_lanes::<f16, 4>(context, op, dst, x, y),
        (_, 1) => binary_lanes::<f32, 1>(context, op, dst, x, y),
        (_, _) => binary_lanes::<f32, 2>(context, op, dst, x, y),
    }
}

fn binary_lanes<T: Lane, const N: usize>(context: &mut Context, op: FloatOp, dst: ARegs, x: FirstSource, y: ARegs) {
    let x: [T; N] = match x {
        (x, None) => context.read(x),
        (x, Some(Broadcast::Low)) => [context.read(x); N],
        (x, Some(Broadcast::High)) => [context.read::<[T; 2]>(x)[1]; N],
    };
    let (range, y) = (context.read::<[T; 2]>(y), context.read::<[T; N]>(y));
    let fpu = &mut context.fpu;
    let magnitudes = |values: [f32; N]| values.map(f32::abs);
    let result = match op {
        FloatOp::Add => T::arithmetic(fpu, Arithmetic::Add, T::operands(x), T::operands(y)),
        FloatOp::Sub => T::arithmetic(fpu, Arithmetic::Sub, T::operands(x), T::operands(y)),
        FloatOp::Mul => T::arithmetic(fpu, Arithmetic::Mul, T::operands(x), T::operands(y)),
        FloatOp::Div => T::arithmetic(fpu, Arithmetic::Div, T::operands(x), T::operands(y)),
        FloatOp::AbsAdd => T::arithmetic(fpu, Arithmetic::Add, magnitudes(T::operands(x)), magnitudes(T::operands(y))),
        FloatOp::Min => select(fpu, min, T::values(x), T::values(y)),
        FloatOp::Max => select(fpu, max, T::values(x), T::values(y)),
        FloatOp::AbsMax => select(fpu, max, magnitudes(T::values(x)), magnitudes(T::values(y))),
        FloatOp::Clamp => {
            let [low, high] = T::values(range);
            T::chosen(T::values(x).map(|x| fpu.clamp(x, low, high)))
        }
        FloatOp::Compare(relation) => zip(T::values(x), T::values(y), |x, y| T::mask(fpu.compare(relation, x, y))),
    };
    context.write(dst, result);
}

fn select<T: Lane, const N: usize>(fpu: &mut Fpu, op: impl Fn(f32, f32) -> f32, x: [f32; N], y: [f32; N]) -> [T; N] {
    T::chosen(zip(x, y, |x, y| fpu.select(&op, x, y)))
}

pub(super) fn unary(context: &mut Context, op: FloatUnaryOp, shape: Shape, dst: ARegs, x: ARegs) {
    if op == FloatUnaryOp::Class {
        return context.write(dst, classify(context, shape, x));
    }
    match (shape.format, shape.lanes) {
        (Format::F16, 2) => unary_lanes::<f16, 2>(context, op, dst, x),
        (Format::F16, _) => unary_lanes::<f16, 4>(context, op, dst, x),
        (_, 1) => unary_lanes::<f32, 1>(context, op, dst, x),
        (_, _) => unary_lanes::<f32, 2>(context, op, dst, x),
    }
}

fn unary_lanes<T: Lane, const N: usize>(context: &mut Context, op: FloatUnaryOp, dst: ARegs, x: ARegs) {
    let x: [T; N] = context.read(x);
    let result = match op {
        FloatUnaryOp::SymmetricUniform => map(x, T::symmetric_uniform),
        _ => map(x, |x| T::function(&mut context.fpu, op, x)),
    };
    context.write(dst, result);
}

/// Subnormals are told apart from zeros here, even in f32.
fn classify(context: &Context, shape: Shape, x: ARegs) -> [u8; 4] {
    let first = usize::from(x.first);
    let bytes: &[u8] = bytemuck::cast_slice(&context.a[first..]);
    let mut codes = [0; 4];
    for (code, lane) in codes[..shape.lanes.into()].iter_mut().zip(bytes.chunks(shape.format.bytes().into())) {
        *code = match shape.format {
            Format::F8 => context.fpu.mode.register_format().class(lane[0]),
            Format::F16 => {
                let half: f16 = bytemuck::pod_read_unaligned(lane);
                class(half.classify(), widen([half])[0])
            }
            _ => {
                let single: f32 = bytemuck::pod_read_unaligned(lane);
                class(single.classify(), single)
            }
        };
    }
    codes
}

pub(super) fn pairwise(context: &mut Context, op: PairwiseOp, lanes: u8, dst: ARegs, x: ARegs) {
    match lanes {
        2 => combine_pairs::<1>(context, op, dst, x),
        _ => combine_pairs::<2>(context, op, dst, x),
    }
}

fn combine_pairs<const N: usize>(context: &mut Context, op: PairwiseOp, dst: ARegs, x: ARegs) {
    let pairs: [[f16; 2]; N] = context.read(x);
    let (even, odd) = (pairs.map(|pair| pair[0]), pairs.map(|pair| pair[1]));
    match op {
        PairwiseOp::Sum => {
            let sums = context.fpu.arithmetic(Arithmetic::Add, half_operands(even), half_operands(odd));
            context.write(dst, sums);
        }
        PairwiseOp::Max => {
            let larger: [f16; N] = select(&mut context.fpu, max, widen(even), widen(odd));
            context.write(dst, larger);
        }
    }
}
