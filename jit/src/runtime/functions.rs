//! The tile's f32 exponentials, logarithms, tanh and sigmoid, for eight lanes at a time.
//!
//! The tile rounds an f64 result. A series that the host can vectorise comes close to that result, and if everything so
//! close rounds to one f32, that is the tile's. The few other lanes go to the tile's meaning.

use std::array::from_fn;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use ipujit_ir::FloatUnaryOp::{self, *};
use ipujit_tile::Fpu;

const LANES: usize = 8;
/// Far more than the relative errors of a series and of the tile's f64 together.
const TOLERANCE: f64 = 1.0 / (1u64 << 40) as f64;

/// Replaces so many lanes by their results. The host must have AVX2 and fused multiply-add.
pub(crate) type Function = unsafe extern "C" fn(&mut [f32; LANES], usize);

pub(crate) fn of(op: FloatUnaryOp) -> Function {
    macro_rules! function {
        ($op:expr, $domain:expr, $series:expr) => {{
            #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
            unsafe extern "C" fn function(lanes: &mut [f32; LANES], count: usize) {
                apply($op, lanes, count, $domain, $series);
            }
            function
        }};
    }
    match op {
        Exp => function!(Exp, is_moderate, |x| exponential(x).0),
        Exp2 => function!(Exp2, is_moderate, |x| exponential(x * LN_2).0),
        Sigmoid => function!(Sigmoid, is_moderate, |x| 1.0 / (1.0 + exponential(-x).0)),
        Tanh => function!(Tanh, is_moderate, |x| {
            let less_one = exponential(2.0 * x).1;
            (less_one / (less_one + 2.0)).copysign(x)
        }),
        Ln => function!(Ln, is_positive, logarithm),
        Log2 => function!(Log2, is_positive, |x| logarithm(x) * LOG2_E),
        _ => unreachable!("{op:?} has instructions of its own"),
    }
}

#[inline(always)]
fn apply(
    op: FloatUnaryOp,
    lanes: &mut [f32; LANES],
    count: usize,
    domain: impl Fn(f32) -> bool,
    series: impl Fn(f64) -> f64,
) {
    let (x, mut low, mut are_unsure) = (*lanes, [0.0; LANES], [0u32; LANES]);
    for lane in 0..LANES {
        let near = series(x[lane].into());
        low[lane] = (near * (1.0 - TOLERANCE)) as f32;
        let is_sure = domain(x[lane]) & (low[lane] == (near * (1.0 + TOLERANCE)) as f32) & is_whole(low[lane]);
        are_unsure[lane] = u32::from(!is_sure & (lane < count));
    }
    *lanes = low;
    if are_unsure != [0; LANES] {
        *lanes = from_fn(|lane| if are_unsure[lane] == 0 { low[lane] } else { exactly(op, x[lane]) });
    }
}

#[inline(never)]
fn exactly(op: FloatUnaryOp, x: f32) -> f32 {
    Fpu::default().function(op, x)
}

/// Whether flushing leaves it as it is.
#[inline(always)]
fn is_whole(x: f32) -> bool {
    (x == 0.0) | (x.abs() >= 2.0 * f32::MIN_POSITIVE)
}

#[inline(always)]
fn is_moderate(x: f32) -> bool {
    is_whole(x) & (x.abs() < 87.0)
}

#[inline(always)]
fn is_positive(x: f32) -> bool {
    (f32::MIN_POSITIVE..=f32::MAX).contains(&x)
}

/// `e^x` and `e^x - 1`.
#[inline(always)]
fn exponential(x: f64) -> (f64, f64) {
    // The sum has the nearest integer in its last bits, with the bias of an exponent.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    const INVERSE_FACTORIALS: [f64; 12] = {
        let (mut terms, mut n) = ([1.0; 12], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] / (n + 1) as f64;
            n += 1;
        }
        terms
    };
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let (power, rest) = (f64::from_bits(rounded.to_bits() << 52), (rounded - ROUNDER).mul_add(-LN_2, x));
    let less_one = rest * polynomial(rest, INVERSE_FACTORIALS);
    (power.mul_add(less_one, power), power.mul_add(less_one, power - 1.0))
}

/// By the series of atanh, for a mantissa between the roots of a half and of two.
#[inline(always)]
fn logarithm(x: f64) -> f64 {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | biased) - (TWO_TO_52 + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let odd_inverses = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0, 17.0, 19.0].map(|odd| 2.0 / odd);
    exponent.mul_add(LN_2, ratio * polynomial(ratio * ratio, odd_inverses))
}

/// With the constant term first.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let mut sum = terms[N - 1];
    for &term in terms[..N - 1].iter().rev() {
        sum = sum.mul_add(x, term);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_are_well_within_the_tolerance() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let x: f64 = (2.0 * random.f64() - 1.0) * 174.0 * 0.5f64.powi(random.i32(0..12).pow(2));
            let normal = f32::from_bits(random.u32(1 << 23..255 << 23));
            let positive = random.choice([f64::from(normal), 1.0 + x / 200.0]).unwrap();
            let pairs =
                [(exponential(x).0, x.exp()), (exponential(x).1, x.exp_m1()), (logarithm(positive), positive.ln())];
            for (near, exact) in pairs {
                assert!(
                    (near - exact).abs() <= exact.abs() * TOLERANCE / 32.0,
                    "{near} for {exact} at {x} or {positive}"
                );
            }
        }
    }
}
