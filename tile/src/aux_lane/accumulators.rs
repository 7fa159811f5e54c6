//! The arithmetic of the accumulators and of the matrix unit. [`dataflow`](super::dataflow) says where it applies.

use ipujit_ir::{ARegs, Chain, Format, MatrixStep};

use super::dataflow::{Datapath, MatrixUnit, first_unit};
use crate::number::Arithmetic::{Add, Mul};
use crate::number::{all, dot, half_operands, lanes, map, zip};
use crate::{Context, Weights};

/// A worker's accumulators, with all that feeds them. A word is an f32, whose bits are kept when it is only moved.
pub(super) struct Accumulators<'a> {
    pub(super) context: &'a mut Context,
    pub(super) weights: &'a mut Weights,
}

impl Datapath for Accumulators<'_> {
    type Word = f32;
    const ZERO: f32 = 0.0;

    #[inline]
    fn get<const N: usize>(&self, chain: Chain) -> [f32; N] {
        let words = if chain.staged { &self.context.staged } else { &self.context.sums };
        lanes(|unit| f32::from_bits(words[first_unit(chain.set) + unit]))
    }

    #[inline]
    fn set<const N: usize>(&mut self, chain: Chain, first: usize, values: [f32; N]) {
        let words = if chain.staged { &mut self.context.staged } else { &mut self.context.sums };
        words[first_unit(chain.set) + first..][..N].copy_from_slice(&map(values, f32::to_bits));
    }

    #[inline]
    fn operands<const N: usize>(&mut self, format: Format, x: ARegs) -> [f32; N] {
        if format == Format::F16 { half_operands(self.context.read(x)) } else { self.context.read(x) }
    }

    #[inline]
    fn read_partials<const N: usize>(&mut self, format: Format, x: ARegs) -> [f32; N] {
        let values = self.operands(format, x);
        if format == Format::F16 { self.context.fpu.quieten(values) } else { values }
    }

    #[inline]
    fn write_results<const N: usize>(&mut self, format: Format, dst: ARegs, words: [f32; N]) {
        if format == Format::F16 {
            let halves = self.context.fpu.narrow(words);
            self.context.write(dst, halves);
        } else {
            self.context.write(dst, words);
        }
    }

    #[inline]
    fn zip_halves(&self, x: ARegs, y: ARegs) -> [f32; 4] {
        let (x, y) = (self.context.read::<[u16; 4]>(x), self.context.read(y));
        zip(x, y, |low, high| f32::from_bits(u32::from(low) | u32::from(high) << 16))
    }

    #[inline]
    fn magnitudes<const N: usize>(&mut self, x: [f32; N]) -> [f32; N] {
        map(x, f32::abs)
    }

    #[inline]
    fn add<const N: usize>(&mut self, x: [f32; N], y: [f32; N]) -> [f32; N] {
        self.context.fpu.arithmetic(Add, x, y)
    }

    #[inline]
    fn multiply<const N: usize>(&mut self, x: [f32; N], y: [f32; N]) -> [f32; N] {
        self.context.fpu.arithmetic(Mul, x, y)
    }

    #[inline]
    fn pair_dots<const N: usize>(&mut self, x: [[f32; 2]; N], y: [[f32; 2]; N]) -> [f32; N] {
        zip(x, y, |x, y| self.context.fpu.dot(x, y))
    }

    fn weigh<const N: usize>(&mut self, format: Format, x: [f32; N], y: [f32; N]) -> [f32; N] {
        if format == Format::F16 {
            let scales = half_operands(bytemuck::cast(self.context.tas));
            return zip(x, y, |x, y| self.context.fpu.dot(scales, [x, y]));
        }
        let scaled = self.multiply([f32::from_bits(self.context.tas); N], x);
        self.add(scaled, y)
    }
}

/// The input of a matrix step, as operands.
pub(super) enum Input {
    F8([f32; 8]),
    F16([f32; 4]),
    F32(f32),
}

impl MatrixUnit for Accumulators<'_> {
    type Input = Input;

    #[inline]
    fn input(&mut self, format: Format, x: ARegs) -> Input {
        let context = &*self.context;
        match format {
            // Scaling is exact, so it does not matter that it is applied to the input and not to the result.
            Format::F8 => Input::F8(context.read::<[u8; 8]>(x).map(|byte| context.fpu.mode.scaled_fp8(byte))),
            Format::F16 => Input::F16(half_operands(context.read(x))),
            _ => Input::F32(context.read(x)),
        }
    }

    #[inline]
    fn add_products<const N: usize>(&mut self, step: MatrixStep, set: u8, input: &Input, sums: [f32; N]) -> [f32; N] {
        let (first, phase) = (first_unit(set), usize::from(step.phase));
        let products = match *input {
            Input::F8(x) => self.fp8_products(x, first, phase),
            Input::F16(x) => self.half_products(x, first, phase),
            Input::F32(x) => {
                let column = &self.weights.singles()[phase];
                let weights = lanes(|unit| column[first + unit]);
                self.multiply([x; N], weights)
            }
        };
        self.add(sums, products)
    }
}

/// The products of `x` and the weights that `phase` selects, for `N` units from `first`.
impl Accumulators<'_> {
    fn fp8_products<const N: usize>(&mut self, x: [f32; 8], first: usize, phase: usize) -> [f32; N] {
        let format = self.context.fpu.mode.weight_format();
        self.weight_words(first, phase).map(|word| self.context.fpu.dot(x, word.map(|byte| format.value(byte))))
    }

    /// The weights are widened once, when they change. Only a NaN, which may raise a flag, needs their own bits.
    #[inline]
    fn half_products<const N: usize>(&mut self, x: [f32; 4], first: usize, phase: usize) -> [f32; N] {
        let (wide, column) = (map(x, f64::from), &self.weights.wide()[phase]);
        let products = lanes(|unit| dot(wide, lanes(|lane| column[lane][first + unit])));
        if all(products, |product| !product.is_nan()) {
            return products;
        }
        self.weight_words(first, phase).map(|word| self.context.fpu.dot(x, half_operands(bytemuck::cast(word))))
    }

    fn weight_words<const N: usize>(&self, first: usize, phase: usize) -> [[u8; 8]; N] {
        lanes(|unit| self.weights.words()[4 * (first + unit) + phase].to_le_bytes())
    }
}
