//! Rounding to the values of a narrow format, to nearest or stochastically.

use crate::guess::NOISE_BITS;
use crate::{FpMode, Fpu};

/// The finite magnitudes of a format.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) fraction_bits: u32,
    /// The exponent of the least normal value.
    pub(super) least_exponent: i32,
    /// The bits of the largest value.
    pub(super) largest: u32,
}

/// A uniform fraction in `0.0..1.0` for stochastic rounding, or none for rounding to nearest.
pub(super) type Noise = Option<f64>;

/// 2 to the power `exponent`, which must be in f64's normal range.
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Grid {
    /// The value of the magnitude `bits`.
    pub(super) fn value(self, bits: u32) -> f64 {
        let binade = (bits >> self.fraction_bits).saturating_sub(1);
        let units = bits - (binade << self.fraction_bits);
        f64::from(units) * power_of_two(self.least_exponent + binade as i32 - self.fraction_bits as i32)
    }

    /// The bits of `magnitude` when rounded, or none if that overflows.
    pub(super) fn round(self, magnitude: f64, noise: Noise) -> Option<u32> {
        let magnitude = magnitude.min(f32::MAX.into());
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(self.least_exponent);
        let units = magnitude * power_of_two(self.fraction_bits as i32 - exponent);
        let below = units as u32;
        let dropped = units - f64::from(below);
        let up = noise.map_or(dropped > 0.5 || (dropped == 0.5 && below % 2 == 1), |noise| noise < dropped);
        let bits = (((exponent - self.least_exponent) as u32) << self.fraction_bits) + below + u32::from(up);
        (bits <= self.largest).then_some(bits)
    }
}

impl Fpu {
    /// What one instruction rounds its lanes with. Under `ESR` it draws once: each of up to four lanes takes the top
    /// of a 32-bit word, and each of eight lanes takes 16 bits. That division is a guess.
    pub(super) fn noise<const N: usize>(&mut self) -> [Noise; N] {
        if self.mode.control & FpMode::STOCHASTIC == 0 {
            return [None; N];
        }
        let bits = self.prng.draw();
        std::array::from_fn(|lane| {
            Some(match N {
                ..=4 => {
                    f64::from(bytemuck::cast::<_, [u32; 4]>(bits)[lane] >> (32 - NOISE_BITS))
                        / f64::from(1 << NOISE_BITS)
                }
                _ => f64::from(bytemuck::cast::<_, [u16; 8]>(bits)[lane]) * power_of_two(-16),
            })
        })
    }

    /// The magnitude for a result beyond `grid`: the largest, or under `NANOO` none, for a NaN that is also invalid.
    pub(super) fn out_of_range(&mut self, grid: Grid, flag: u32) -> Option<u32> {
        let saturate = self.mode.control & FpMode::NAN_ON_OVERFLOW == 0;
        self.status |= if saturate { flag } else { flag | Self::INVALID };
        saturate.then_some(grid.largest)
    }
}
