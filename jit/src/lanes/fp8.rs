//! Conversions to and from FP8. They mirror the tile's `Grid`, and the format and scale are lanes like any other.

use std::mem::offset_of;

use ipujit_ir::IntOp::*;
use ipujit_ir::{ARegs, Format, Relation, Rounding, Shape};
use ipujit_tile::guess::{NAN_F32, NOISE_BITS};
use ipujit_tile::{Context, FpMode};

use super::Lowering;
use super::graph::{Half, Word, ZERO, constant};
use super::op::LaneOp;

const NAN: i32 = 0x80;
const MAGNITUDE: i32 = 0x7f;

/// The format of FP8 values in registers.
struct Grid {
    fraction_bits: Word,
    least_exponent: Word,
    /// The exponent of the scale.
    scale: Word,
}

impl Lowering<'_> {
    pub(super) fn fp8_to_halves(&mut self, lanes: u8, dst: ARegs, x: ARegs) {
        let values = self.fp8_values(lanes, x);
        let halves: Vec<Half> = self.graph.map(LaneOp::Narrow, &values).iter().map(|word| word[0]).collect();
        self.file.write(dst, &halves);
    }

    /// The first `lanes` bytes of `x` as f32, scaled. That is exact.
    pub(super) fn fp8_values(&mut self, lanes: u8, x: ARegs) -> Vec<Word> {
        let (Grid { fraction_bits, least_exponent, scale }, source) = (self.grid(), self.file.read(x));
        let graph = &mut *self.graph;
        let least_unit = graph.int(Sub, least_exponent, fraction_bits);
        let least_unit = graph.int(Add, least_unit, scale);
        let value = |lane: u8| {
            let byte = graph.chain(source[usize::from(lane / 4)], [(ShiftRight, 8 * i32::from(lane % 4)), (And, 0xff)]);
            let bits = graph.int(And, byte, MAGNITUDE);
            let exponent = graph.int(ShiftRight, bits, fraction_bits);
            let binade = graph.chain(exponent, [(Sub, 1), (MaxSigned, 0)]);
            let passed = graph.int(ShiftLeft, binade, fraction_bits);
            let units = graph.int(Sub, bits, passed);
            let units = graph.apply(LaneOp::FromSigned, units, ZERO);
            let unit = graph.int(Add, binade, least_unit);
            let unit = graph.chain(unit, POWER_OF_TWO);
            let (magnitude, sign) =
                (graph.apply(LaneOp::Mul, units, unit), graph.chain(byte, [(And, NAN), (ShiftLeft, 24)]));
            let (signed, is_nan) = (graph.int(Or, magnitude, sign), graph.int(Equal, byte, NAN));
            graph.select(is_nan, constant(NAN_F32), signed)
        };
        (0..lanes).map(value).collect()
    }

    pub(super) fn halves_to_fp8(&mut self, lanes: u8, dst: ARegs, x: ARegs) {
        let (grid, values) = (self.grid(), self.finite_singles(Shape { format: Format::F16, lanes }, x));
        let bytes: Vec<Word> = (0..)
            .zip(values)
            .map(|(lane, value)| {
                let noise = self.noise(lane, lanes);
                self.round_to_fp8(&grid, value, noise)
            })
            .collect();
        let join = |pair: &[Word]| {
            let high = self.graph.int(ShiftLeft, pair[1], 8);
            self.graph.int(Or, pair[0], high)[0]
        };
        let halves: Vec<Half> = bytes.chunks(2).map(join).collect();
        self.file.write(dst, &halves);
    }

    fn round_to_fp8(
        &mut self,
        &Grid { fraction_bits, least_exponent, scale }: &Grid,
        value: Word,
        noise: Option<Word>,
    ) -> Word {
        let control = self.mode_word(offset_of!(Context, fpu.mode.control), |mode| mode.control);
        let graph = &mut *self.graph;
        let factor = graph.chain(scale, POWER_OF_TWO);
        let value = graph.apply(LaneOp::Mul, value, factor);
        let magnitude = graph.int(And, value, i32::MAX);
        let exponent = graph.chain(magnitude, [(ShiftRight, 23), (Sub, 127)]);
        let exponent = graph.int(MaxSigned, exponent, least_exponent);
        let inverse_unit = graph.int(Sub, fraction_bits, exponent);
        let inverse_unit = graph.chain(inverse_unit, POWER_OF_TWO);
        let units = graph.apply(LaneOp::Mul, magnitude, inverse_unit);
        let rounded = match noise {
            None => graph.apply(LaneOp::ToSigned, units, ZERO),
            Some(noise) => {
                let below = graph.apply(LaneOp::Round(Rounding::TowardZero), units, ZERO);
                let dropped = graph.apply(LaneOp::Sub, units, below);
                let (below, all_ones_if_up) = (
                    graph.apply(LaneOp::ToSigned, below, ZERO),
                    graph.apply(LaneOp::Compare(Relation::Less), noise, dropped),
                );
                graph.int(Sub, below, all_ones_if_up)
            }
        };
        let binade = graph.int(Sub, exponent, least_exponent);
        let passed = graph.int(ShiftLeft, binade, fraction_bits);
        let bits = graph.int(Add, passed, rounded);

        let (sign, saturated) =
            (graph.chain(value, [(ShiftRight, 24), (And, NAN)]), graph.int(MinSigned, bits, MAGNITUDE));
        let (signed, is_zero) = (graph.int(Or, sign, saturated), graph.int(Equal, bits, 0));
        let number = graph.select(is_zero, 0, signed);
        let refuses_overflow = graph.chain(control, [(And, FpMode::NAN_ON_OVERFLOW as i32), (NotEqual, 0)]);
        let overflows = graph.int(LessSigned, MAGNITUDE, bits);
        let (is_refused, was_nan) = (
            graph.int(And, overflows, refuses_overflow),
            graph.int(LessSigned, constant(f32::INFINITY.to_bits()), magnitude),
        );
        let is_nan = graph.int(Or, is_refused, was_nan);
        graph.select(is_nan, NAN, number)
    }

    /// Under stochastic rounding, the fraction below which one of so many `lanes` goes up.
    fn noise(&mut self, lane: usize, lanes: u8) -> Option<Word> {
        let dice = self.dice?;
        let (integer, bits) = match lanes {
            ..=4 => {
                (self.graph.int(ShiftRight, [dice[2 * lane], dice[2 * lane + 1]], 32 - NOISE_BITS as i32), NOISE_BITS)
            }
            _ => ([dice[lane], Half::Constant(0)], 16),
        };
        let integer = self.graph.apply(LaneOp::FromSigned, integer, ZERO);
        Some(self.graph.apply(LaneOp::Mul, integer, constant((127 - bits) << 23)))
    }

    fn grid(&mut self) -> Grid {
        let format = self.mode_word(offset_of!(Context, fpu.mode.format), |mode| mode.format);
        let scale = self.mode_word(offset_of!(Context, fpu.mode.scale), |mode| mode.scale);
        let is_f143 = self.graph.chain(format, [(ShiftRight, 1), (And, 1)]);
        Grid {
            fraction_bits: self.graph.select(is_f143, 3, 2),
            least_exponent: self.graph.select(is_f143, -7, -15),
            scale: self.graph.chain(scale, [(ShiftLeft, 26), (ShiftRightSigned, 26)]),
        }
    }

    fn mode_word(&self, offset: usize, field: fn(FpMode) -> u32) -> Word {
        self.mode.map_or_else(|| self.file.in_context(offset), |mode| constant(field(mode)))
    }
}

/// Turns an exponent into an f32.
const POWER_OF_TWO: [(ipujit_ir::IntOp, i32); 2] = [(Add, 127), (ShiftLeft, 23)];
