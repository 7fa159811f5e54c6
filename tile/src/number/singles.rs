//! Single precision: IEEE 754 with rounding to nearest, but with no subnormals and only one NaN.

use ipujit_ir::{FloatUnaryOp, Format};

use super::{all, elementary, map, zip};
use crate::Fpu;
use crate::guess::NAN_F32;

pub(super) const NAN: f32 = f32::from_bits(NAN_F32);
const EXPONENT: u32 = 0xff << 23;
const QUIET: u32 = 1 << 22;

/// The four operations that round an exact result once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

impl Arithmetic {
    #[inline]
    pub(super) fn apply<T>(self, x: T, y: T) -> T
    where
        T: std::ops::Add<Output = T>
            + std::ops::Sub<Output = T>
            + std::ops::Mul<Output = T>
            + std::ops::Div<Output = T>,
    {
        match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Mul => x * y,
            Self::Div => x / y,
        }
    }
}

/// An operand as it is read: a subnormal is a zero of the same sign.
#[inline]
pub(crate) fn flush(value: f32) -> f32 {
    let bits = value.to_bits();
    let dropped = if bits & EXPONENT == 0 { u32::MAX >> 1 } else { 0 };
    f32::from_bits(bits & !dropped)
}

/// Whether `value` is a signalling NaN.
#[inline]
pub(crate) fn is_signalling(value: f32) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

/// A result as it is written. One that is below the normal range after rounding to 24 bits becomes a zero.
#[inline]
pub(crate) fn round(exact: f64) -> f32 {
    const LEAST_THAT_ROUNDS_TO_NORMAL: f64 = f32::MIN_POSITIVE as f64 * (1.0 - 1.0 / (1 << 25) as f64);
    if exact.is_nan() {
        NAN
    } else if exact.abs() < LEAST_THAT_ROUNDS_TO_NORMAL {
        0f64.copysign(exact) as f32
    } else {
        exact as f32
    }
}

/// The sum of the products of f16 or FP8 operands, added from left to right in f64 and then rounded. The products are
/// exact, and the result can neither overflow nor be subnormal. The width of hardware's adder is not public.
#[inline]
pub(crate) fn dot<const N: usize>(x: [f64; N], y: [f64; N]) -> f32 {
    (1..N).fold(x[0] * y[0], |sum, lane| sum + x[lane] * y[lane]) as f32
}

/// Whether the host's own f32 result needs no flush, no change of NaN and no flag.
#[inline]
fn is_ordinary(result: f32) -> bool {
    let magnitude = result.abs();
    (magnitude <= f32::MAX) & ((magnitude > f32::MIN_POSITIVE) | (magnitude == 0.0))
}

impl Fpu {
    /// `op` on each pair of lanes.
    #[inline]
    pub(crate) fn arithmetic<const N: usize>(&mut self, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [f32; N] {
        let (x, y) = (map(x, flush), map(y, flush));
        let host = zip(x, y, |x, y| op.apply(x, y));
        if all(host, is_ordinary) { host } else { self.careful_arithmetic(op, x, y) }
    }

    /// f64 is wide enough that rounding first to it changes no result of these operations.
    #[cold]
    pub(super) fn careful_arithmetic<const N: usize>(&mut self, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [f32; N] {
        zip(x, y, |x, y| self.deliver(op.apply(x.into(), y.into()), [x, y]))
    }

    /// A function of one f32.
    #[inline]
    pub fn function(&mut self, op: FloatUnaryOp, x: f32) -> f32 {
        let x = flush(x);
        self.deliver(elementary(op, x), [x])
    }

    /// Rounds a result, and raises the flags that it calls for.
    #[inline]
    fn deliver<const N: usize>(&mut self, exact: f64, operands: [f32; N]) -> f32 {
        let result = round(exact);
        if !result.is_finite() {
            self.raise_for(result, &operands);
        }
        result
    }

    /// A NaN is invalid unless it only passes a quiet one on. An infinity from finite operands is a division by zero
    /// if the last of them is zero, and otherwise an overflow.
    #[cold]
    pub(super) fn raise_for(&mut self, result: f32, operands: &[f32]) {
        self.check_signalling(operands);
        if result.is_nan() && !operands.iter().any(|operand| operand.is_nan()) {
            self.status |= Self::INVALID;
        } else if result.is_infinite() && operands.iter().all(|operand| operand.is_finite()) {
            self.status |= if operands.last() == Some(&0.0) { Self::DIVIDE_BY_ZERO } else { Self::OVERFLOW };
        }
    }

    /// Any use of a signalling NaN is invalid.
    #[cold]
    pub(crate) fn check_signalling(&mut self, operands: &[f32]) {
        if operands.iter().copied().any(is_signalling) {
            self.status |= Self::INVALID;
        }
    }

    /// [`dot`], with its flag and the one NaN.
    #[inline]
    pub(crate) fn dot<const N: usize>(&mut self, x: [f32; N], y: [f32; N]) -> f32 {
        let result = dot(x.map(f64::from), y.map(f64::from));
        if result.is_nan() {
            self.check_signalling([x, y].as_flattened());
            return NAN;
        }
        result
    }

    /// `x` rounded to the nearest `I32` or `U32`. Out of range it saturates, a NaN gives zero, and both are invalid.
    pub(crate) fn round_to_integer(&mut self, format: Format, x: f32) -> u32 {
        let nearest = libm::rint(x.into());
        let result = if format == Format::I32 { i64::from(nearest as i32) } else { i64::from(nearest as u32) };
        if result as f64 != nearest {
            self.status |= Self::INVALID;
        }
        result as u32
    }
}
