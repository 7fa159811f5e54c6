//! Floating-point operations that work lane by lane.

use bytemuck::Pod;
use half::f16;
use ipujit_ir::{ARegs, Broadcast, FloatOp, FloatUnaryOp, Format, PairwiseOp, Shape};

use crate::number::{Arithmetic, class, exact_halves, half_operands, map, max, min, symmetric_uniform, widen, zip};
use crate::{Context, Fpu};

/// How the lanes of a format get into f32 and back.
pub(super) trait Lane: Pod {
    /// The lanes as arithmetic reads them.
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N];
    /// Arithmetic on `operands`.
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N];
    /// The lanes as comparisons read them.
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N];
    /// Results that were chosen among `values`.
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N];
    /// All ones or all zeros.
    fn mask(set: bool) -> Self;
}

impl Lane for f32 {
    #[inline(always)]
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        lanes
    }

    #[inline(always)]
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N] {
        fpu.arithmetic(op, x, y)
    }

    #[inline(always)]
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        lanes
    }

    #[inline(always)]
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N] {
        values
    }

    #[inline(always)]
    fn mask(set: bool) -> Self {
        Self::from_bits(u32::from(set).wrapping_neg())
    }
}

impl Lane for f16 {
    #[inline(always)]
    fn operands<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        half_operands(lanes)
    }

    #[inline(always)]
    fn arithmetic<const N: usize>(fpu: &mut Fpu, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [Self; N] {
        fpu.half_arithmetic(op, x, y)
    }

    #[inline(always)]
    fn values<const N: usize>(lanes: [Self; N]) -> [f32; N] {
        widen(lanes)
    }

    #[inline(always)]
    fn chosen<const N: usize>(values: [f32; N]) -> [Self; N] {
        exact_halves(values)
    }

    #[inline(always)]
    fn mask(set: bool) -> Self {
        Self::from_bits(u16::from(set).wrapping_neg())
    }
}

type FirstSource = (ARegs, Option<Broadcast>);

#[inline(always)]
pub(super) fn binary(context: &mut Context, op: FloatOp, shape: Shape, dst: ARegs, x: FirstSource, y: ARegs) {
    match shape.format {
        Format::F16 => with_lanes!(shape.lanes, N in [2, 4] => binary_lanes::<f16, N>(context, op, dst, x, y)),
        _ => with_lanes!(shape.lanes, N in [1, 2] => binary_lanes::<f32, N>(context, op, dst, x, y)),
    }
}

#[inline(always)]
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

#[inline(always)]
fn select<T: Lane, const N: usize>(fpu: &mut Fpu, op: impl Fn(f32, f32) -> f32, x: [f32; N], y: [f32; N]) -> [T; N] {
    T::chosen(zip(x, y, |x, y| fpu.select(&op, x, y)))
}

#[inline(always)]
pub(super) fn unary(context: &mut Context, op: FloatUnaryOp, shape: Shape, dst: ARegs, x: ARegs) {
    match (op, shape.format) {
        (FloatUnaryOp::Class, _) => context.write(dst, classify(context, shape, x)),
        (FloatUnaryOp::SymmetricUniform, Format::F16) => with_lanes!(shape.lanes, N in [2, 4] => {
            context.write(dst, context.read::<[u16; N]>(x).map(|n| f16::from_f32(symmetric_uniform(n.into(), 16))))
        }),
        (FloatUnaryOp::SymmetricUniform, _) => with_lanes!(shape.lanes, N in [1, 2] => {
            context.write(dst, context.read::<[u32; N]>(x).map(|n| symmetric_uniform(n, 32)))
        }),
        (_, Format::F16) => with_lanes!(shape.lanes, N in [2, 4] => {
            let result = context.read::<[f16; N]>(x).map(|x| context.fpu.half_function(op, x));
            context.write(dst, result);
        }),
        _ => with_lanes!(shape.lanes, N in [1, 2] => {
            let result = map(context.read::<[f32; N]>(x), #[inline(always)] |x| context.fpu.function(op, x));
            context.write(dst, result);
        }),
    }
}

/// Subnormals are told apart from zeros here, even in f32.
#[inline(never)]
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

#[inline(never)]
pub(super) fn pairwise(context: &mut Context, op: PairwiseOp, lanes: u8, dst: ARegs, x: ARegs) {
    with_lanes!(lanes / 2, N in [1, 2] => {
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
    })
}
