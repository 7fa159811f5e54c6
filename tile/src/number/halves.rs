//! Half precision. Arithmetic widens its operands, works in f32, and narrows the result.
//!
//! Subnormals are kept. No result is ever infinite: an overflow saturates, or gives NaN under `NANOO`.

use half::f16;
use ipujit_ir::FloatUnaryOp;

use super::grid::{Grid, Noise, power_of_two};
use super::singles::NAN;
use super::{Arithmetic, all, elementary, flush, is_signalling, map, zip};
use crate::guess::NAN_F16;
use crate::{FpMode, Fpu};

const GRID: Grid = Grid { fraction_bits: 10, least_exponent: -14, largest: f16::MAX.to_bits() as u32 };
const LEAST_THAT_OVERFLOWS: f32 = 65520.0;
const EXPONENT: u32 = 0x7c00;
/// The least normal half, as f32 bits.
pub const LEAST_NORMAL_HALF: u32 = (127 - 14) << 23;
/// The largest half, as f32 bits.
pub const LARGEST_HALF: u32 = 65504f32.to_bits();
/// The difference of the two formats' biases, as an f32 exponent.
const REBIAS: u32 = (127 - 15) << 23;
const QUIET: u16 = 1 << 9;
const SIGNALLING_NAN: f32 = f32::from_bits(0x7fa0_0000);

/// The exact values of `halves`. A signalling NaN stays signalling.
#[inline]
pub(crate) fn widen<const N: usize>(halves: [f16; N]) -> [f32; N] {
    widen_with(halves, |infinity| infinity)
}

/// `halves` as arithmetic reads them: an infinity is as invalid as a signalling NaN.
#[inline]
pub(crate) fn half_operands<const N: usize>(halves: [f16; N]) -> [f32; N] {
    widen_with(halves, |_| SIGNALLING_NAN)
}

#[inline]
fn widen_with<const N: usize>(halves: [f16; N], infinity: fn(f32) -> f32) -> [f32; N] {
    let bits = map(halves, |half| u32::from(half.to_bits()));
    if all(bits, |bits| bits & EXPONENT != EXPONENT) {
        map(bits, widen_finite)
    } else {
        careful_widen(halves, infinity)
    }
}

#[cold]
fn careful_widen<const N: usize>(halves: [f16; N], infinity: fn(f32) -> f32) -> [f32; N] {
    halves.map(|half| match half {
        _ if half.is_infinite() => infinity(half.to_f32()),
        _ if half.is_nan() && half.to_bits() & QUIET == 0 => SIGNALLING_NAN,
        _ => half.to_f32(),
    })
}

// The `half` crate's conversions are calls that pick a host instruction each time. The next two functions do the
// same for finite values, inline and without branches, which is markedly faster.

#[inline]
fn widen_finite(bits: u32) -> f32 {
    // A subnormal is read as though it had the least exponent and a leading one, which is then taken off.
    let (bias, leading_one) = if bits & EXPONENT == 0 { (LEAST_NORMAL_HALF, LEAST_NORMAL_HALF) } else { (REBIAS, 0) };
    let value = f32::from_bits(((bits & 0x7fff) << 13) + bias) - f32::from_bits(leading_one);
    f32::from_bits(value.to_bits() | (bits & 0x8000) << 16)
}

/// To nearest. `value` must not overflow.
#[inline]
fn narrow_finite(value: f32) -> u32 {
    // Adding a power of two whose last place is the half's makes the host do the rounding.
    let power = f32::from_bits(value.to_bits() & 0xff << 23);
    let exponent = if power > f32::from_bits(LEAST_NORMAL_HALF) { power.to_bits() } else { LEAST_NORMAL_HALF };
    let rounder = exponent + (13 << 23);
    let units = (value.abs() + f32::from_bits(rounder)).to_bits() - rounder;
    (((exponent - LEAST_NORMAL_HALF) >> 13) + units) | (value.to_bits() >> 16) & 0x8000
}

#[inline]
fn nearest<const N: usize>(values: [f32; N]) -> [f16; N] {
    map(map(values, narrow_finite), |bits| f16::from_bits(bits as u16))
}

/// Halves again, from results that `min` or `max` chose among widened halves.
#[inline]
pub(crate) fn exact_halves<const N: usize>(values: [f32; N]) -> [f16; N] {
    if all(values, f32::is_finite) {
        return nearest(values);
    }
    values.map(|value| if value.is_nan() { f16::from_bits(NAN_F16) } else { f16::from_f32(value) })
}

impl Fpu {
    /// The result of a conversion to f32, given the output of [`widen`] or [`half_operands`].
    #[inline]
    pub(crate) fn quieten<const N: usize>(&mut self, values: [f32; N]) -> [f32; N] {
        if all(values, |value| !value.is_nan()) {
            return values;
        }
        self.check_signalling(&values);
        values.map(|value| if value.is_nan() { NAN } else { value })
    }

    /// One instruction's results as halves: to nearest, or stochastically under `ESR`.
    #[inline]
    pub(crate) fn narrow<const N: usize>(&mut self, values: [f32; N]) -> [f16; N] {
        if self.narrows_plainly(values) { nearest(values) } else { self.careful_narrow(values) }
    }

    /// [`Fpu::arithmetic`] on widened halves, and then [`Fpu::narrow`]. No such result needs flushing.
    #[inline]
    pub(crate) fn half_arithmetic<const N: usize>(&mut self, op: Arithmetic, x: [f32; N], y: [f32; N]) -> [f16; N] {
        let host = zip(x, y, |x, y| op.apply(x, y));
        if self.narrows_plainly(host) {
            return nearest(host);
        }
        let values = self.careful_arithmetic(op, x, y);
        self.careful_narrow(values)
    }

    #[inline]
    fn narrows_plainly<const N: usize>(&self, values: [f32; N]) -> bool {
        all(values, |value| value.abs() < LEAST_THAT_OVERFLOWS) && self.mode.control & FpMode::STOCHASTIC == 0
    }

    #[cold]
    fn careful_narrow<const N: usize>(&mut self, values: [f32; N]) -> [f16; N] {
        let noise = self.noise::<N>();
        std::array::from_fn(|lane| self.narrow_one(values[lane], noise[lane]))
    }

    /// An infinity is not an overflow: it is invalid, and gives NaN in either mode.
    pub(super) fn narrow_one(&mut self, value: f32, noise: Noise) -> f16 {
        if value.is_finite() {
            return self.round_to_half(flush(value).into(), noise, Self::OVERFLOW);
        }
        if value.is_infinite() || is_signalling(value) {
            self.status |= Self::INVALID;
        }
        f16::from_bits(NAN_F16)
    }

    /// `flag` is what to raise if `exact` is out of range.
    fn round_to_half(&mut self, exact: f64, noise: Noise, flag: u32) -> f16 {
        let magnitude = GRID.round(exact.abs(), noise).or_else(|| self.out_of_range(GRID, flag));
        let sign = u16::from(exact.is_sign_negative()) << 15;
        f16::from_bits(magnitude.map_or(NAN_F16, |magnitude| sign | magnitude as u16))
    }

    /// A function of one half, always rounded to nearest. An infinite operand gives the function's limit, and an
    /// infinite result is out of range.
    pub fn half_function(&mut self, op: FloatUnaryOp, x: f16) -> f16 {
        let [x] = widen([x]);
        let exact = elementary(op, x);
        if exact.is_nan() {
            self.raise_for(NAN, &[x]);
            return f16::from_bits(NAN_F16);
        }
        self.round_to_half(exact, None, if x == 0.0 { Self::DIVIDE_BY_ZERO } else { Self::OVERFLOW })
    }
}

/// The midpoint of interval `n`, when the range from -1/2 to 1/2 is cut into 2 to the power `bits`.
pub(crate) fn symmetric_uniform(n: u32, bits: i32) -> f32 {
    ((f64::from(n) + 0.5) * power_of_two(-bits) - 0.5) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every finite magnitude but the largest, with the next one up.
    fn neighbours() -> impl Iterator<Item = (f16, f16)> {
        (0..f16::MAX.to_bits()).map(|bits| (f16::from_bits(bits), f16::from_bits(bits + 1)))
    }

    #[test]
    fn both_paths_round_to_nearest_even_around_every_tie() {
        let mut fpu = Fpu::default();
        for (below, above) in neighbours() {
            let tie = (below.to_f32() + above.to_f32()) / 2.0;
            let even = if below.to_bits() % 2 == 0 { below } else { above };
            let values = [below.to_f32(), tie.next_down(), -tie, tie.next_up()];
            let expected = [below, below, -even, above].map(f16::to_bits);
            assert_eq!(fpu.narrow(values).map(f16::to_bits), expected);
            assert_eq!(fpu.careful_narrow(values).map(f16::to_bits), expected);
        }
        assert_eq!(fpu.status, 0);
    }

    #[test]
    fn noise_decides_between_the_two_neighbours() {
        let mut fpu = Fpu::default();
        for (below, above) in neighbours() {
            let quarter = 0.75 * below.to_f32() + 0.25 * above.to_f32();
            assert_eq!([0.24, 0.25].map(|noise| fpu.narrow_one(quarter, Some(noise))), [above, below]);
            assert_eq!(fpu.narrow_one(below.to_f32(), Some(0.0)), below);
        }
    }

    #[test]
    fn widening_is_exact_and_keeps_the_kind_of_nan() {
        for bits in 0..=u16::MAX {
            let [wide] = widen([f16::from_bits(bits)]);
            let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
            let magnitude = match exponent {
                0 => fraction * 2f32.powi(-24),
                31 if fraction == 0.0 => f32::INFINITY,
                31 => {
                    assert!(wide.is_nan() && is_signalling(wide) == (fraction < 512.0), "{bits:#x}");
                    continue;
                }
                _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
            };
            assert_eq!(wide.to_bits(), magnitude.to_bits() | u32::from(bits >> 15) << 31);
        }
    }
}
