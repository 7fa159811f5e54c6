//! The two FP8 formats. Neither has an infinity or a -0, and `0x80` is the only NaN, a quiet one.

use std::num::FpCategory;
use std::sync::LazyLock;

use half::f16;

use super::grid::{Grid, Noise, power_of_two};
use super::{class, half_operands, singles};
use crate::{FpMode, Fpu};

const NAN: u8 = 0x80;
const MAGNITUDE: u8 = 0x7f;

/// An FP8 format, named for its sign, exponent and fraction bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fp8 {
    /// E4M3FNUZ, up to 240.
    F143,
    /// E5M2FNUZ, up to 57344.
    F152,
}

impl Fp8 {
    fn selected_by(bit: u32) -> Self {
        if bit & 1 == 1 { Self::F143 } else { Self::F152 }
    }

    fn grid(self) -> Grid {
        match self {
            Self::F143 => Grid { fraction_bits: 3, least_exponent: -7, largest: MAGNITUDE.into() },
            Self::F152 => Grid { fraction_bits: 2, least_exponent: -15, largest: MAGNITUDE.into() },
        }
    }

    /// The exact value of `byte`, unscaled.
    #[inline]
    pub fn value(self, byte: u8) -> f32 {
        static VALUES: LazyLock<[[f32; 256]; 2]> = LazyLock::new(|| {
            [Fp8::F143, Fp8::F152].map(|format| std::array::from_fn(|byte| format.decode(byte as u8)))
        });
        VALUES[self as usize][usize::from(byte)]
    }

    fn decode(self, byte: u8) -> f32 {
        let magnitude = self.grid().value((byte & MAGNITUDE).into()) as f32;
        match byte {
            ..NAN => magnitude,
            NAN => singles::NAN,
            _ => -magnitude,
        }
    }

    pub(crate) fn class(self, byte: u8) -> u8 {
        let value = self.value(byte);
        let subnormal = value.is_normal() && (byte & MAGNITUDE) >> self.grid().fraction_bits == 0;
        class(if subnormal { FpCategory::Subnormal } else { value.classify() }, value)
    }
}

impl FpMode {
    /// The format of FP8 weights.
    #[inline]
    pub fn weight_format(self) -> Fp8 {
        Fp8::selected_by(self.format)
    }

    /// The format of FP8 values in registers.
    pub fn register_format(self) -> Fp8 {
        Fp8::selected_by(self.format >> 1)
    }

    /// The power of two by which FP8 conversions, in both directions, and FP8 products are multiplied.
    pub(crate) fn scale_factor(self) -> f32 {
        power_of_two((self.scale << 26) as i32 >> 26) as f32
    }

    /// A register's FP8 value, scaled. It is exact.
    pub(crate) fn scaled_fp8(self, byte: u8) -> f32 {
        self.register_format().value(byte) * self.scale_factor()
    }
}

impl Fpu {
    /// FP8 values as halves, always rounded to nearest.
    pub(crate) fn fp8_to_halves<const N: usize>(&mut self, bytes: [u8; N]) -> [f16; N] {
        bytes.map(|byte| self.narrow_one(self.mode.scaled_fp8(byte), None))
    }

    /// Halves as FP8 values: to nearest, or stochastically under `ESR`.
    pub(crate) fn halves_to_fp8<const N: usize>(&mut self, halves: [f16; N]) -> [u8; N] {
        let (values, noise) = (self.quieten(half_operands(halves)), self.noise::<N>());
        std::array::from_fn(|lane| self.round_to_fp8(values[lane] * self.mode.scale_factor(), noise[lane]))
    }

    fn round_to_fp8(&mut self, value: f32, noise: Noise) -> u8 {
        if value.is_nan() {
            return NAN;
        }
        let grid = self.mode.register_format().grid();
        match grid.round(value.abs().into(), noise).or_else(|| self.out_of_range(grid, Self::OVERFLOW)) {
            None => NAN,
            Some(0) => 0,
            Some(magnitude) => u8::from(value < 0.0) << 7 | magnitude as u8,
        }
    }
}
