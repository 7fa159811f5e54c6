//! The operations of lanes, eight at a time. Every result is the tile's, NaNs and overflows included.

use ipujit_ir::{BitOp, IntOp, Relation, Rounding};
use ipujit_tile::guess::{NAN_F32, NOISE_BITS, SHIFT_MASK};
use ipujit_tile::number::{Fp8, LARGEST_HALF, LEAST_NORMAL_HALF};

use super::code::Binary::{self, *};
use super::code::{Code, Ternary, Unary, Vector};
use crate::lanes::{LaneOp, NanTest, ROUNDS_TO_LARGEST_HALF};

const SIGN: u32 = 1 << 31;
pub(super) const UNORDERED: Binary = Compare(3);

/// What decides results besides the operation.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) nan_on_overflow: bool,
    pub(crate) weight_format: Fp8,
    pub(crate) lazy_nans: bool,
    /// Whether to give up on a pass in which a half overflows or an extreme meets a NaN, instead of getting those right.
    pub(crate) assumes_finite: bool,
}

impl Code {
    /// `op` on each lane. A NaN that it makes may be any.
    pub(super) fn lanes(&mut self, op: LaneOp, x: Vector, y: Vector, rules: Rules) -> Vector {
        match op {
            LaneOp::Widen => self.unary(Unary::HalvesToSingles, x),
            LaneOp::Narrow => self.narrow(x, rules.nan_on_overflow),
            LaneOp::Restore => self.unary(Unary::SinglesToHalves, x),
            LaneOp::Flush => self.with(Add, x, SIGN),
            LaneOp::Finite => {
                let zero = self.constant([0u32; 8]);
                self.ternary(Ternary::MulAdd, x, x, zero)
            }
            LaneOp::Add => self.binary(Add, x, y),
            LaneOp::Sub => self.binary(Sub, x, y),
            LaneOp::Mul => self.binary(Mul, x, y),
            LaneOp::Div => self.binary(Div, x, y),
            LaneOp::Sqrt => self.unary(Unary::Sqrt, x),
            LaneOp::Min => self.extreme(Min, Or, x, y),
            LaneOp::Max => self.extreme(Max, And, x, y),
            LaneOp::NanIf(test) => {
                let mask = self.is_nan(test, y);
                self.binary(Or, x, mask)
            }
            LaneOp::Round(rounding) => self.unary(Unary::Round(direction(rounding)), x),
            LaneOp::Compare(relation) => self.binary(Compare(predicate(relation)), x, y),
            LaneOp::FromSigned => self.unary(Unary::IntegersToSingles, x),
            LaneOp::FromUnsigned => {
                // Both halves convert exactly, so only their sum is rounded.
                let halves = [self.unary(Unary::ShiftRight(16), x), self.with(And, x, 0xffff)];
                let [high, low] = halves.map(|half| self.unary(Unary::IntegersToSingles, half));
                let high = self.with(Mul, high, 65536f32.to_bits());
                self.binary(Add, high, low)
            }
            LaneOp::ToSigned => self.round_to_signed(x),
            LaneOp::ToUnsigned => self.round_to_unsigned(x),
            LaneOp::Bits(BitOp::And) => self.binary(And, x, y),
            LaneOp::Bits(BitOp::AndNot) => self.binary(NotAnd, y, x),
            LaneOp::Bits(BitOp::Or) => self.binary(Or, x, y),
            LaneOp::Bits(BitOp::Xor) => self.binary(Xor, x, y),
            LaneOp::Int(op) => self.integer(op, x, y),
            LaneOp::Dither => self.dither(x, y),
            LaneOp::Dot { .. } | LaneOp::Gather { .. } | LaneOp::LookUp(_) | LaneOp::Function(_) => {
                unreachable!("{op:?} goes through memory")
            }
        }
    }

    pub(super) fn with_canonical_nans(&mut self, x: Vector) -> Vector {
        let is_nan = self.binary(UNORDERED, x, x);
        self.nan_where(is_nan, x)
    }

    fn nan_where(&mut self, mask: Vector, x: Vector) -> Vector {
        let nan = self.constant([NAN_F32; 8]);
        self.ternary(Ternary::SelectWords, mask, x, nan)
    }

    fn narrow(&mut self, x: Vector, nan_on_overflow: bool) -> Vector {
        let magnitude = self.with(And, x, !SIGN);
        let is_nan =
            self.with(Greater, magnitude, if nan_on_overflow { ROUNDS_TO_LARGEST_HALF } else { f32::MAX.to_bits() });
        let mut value = x;
        if !nan_on_overflow {
            // As signed integers the positive numbers are the greatest, and as unsigned the negative ones.
            value = self.with(MinSigned, value, LARGEST_HALF);
            value = self.with(MinUnsigned, value, LARGEST_HALF | SIGN);
        }
        let value = self.nan_where(is_nan, value);
        self.unary(Unary::SinglesToHalves, value)
    }

    /// Divides by the last place of a half of that size, and goes up if what is dropped exceeds the noise.
    fn dither(&mut self, x: Vector, dice: Vector) -> Vector {
        let power = self.with(And, x, f32::INFINITY.to_bits());
        let power = self.with(MaxSigned, power, LEAST_NORMAL_HALF);
        // This keeps a finite value finite. All beyond it overflow anyway.
        let power = self.with(MinSigned, power, 65536f32.to_bits());
        let (last_place, inversion) = (self.with(SubIntegers, power, 10 << 23), self.constant([2 * 1f32.to_bits(); 8]));
        let (inverse, magnitude) = (self.binary(SubIntegers, inversion, last_place), self.with(And, x, !SIGN));
        let places = self.binary(Mul, magnitude, inverse);
        let below = self.unary(Unary::Round(direction(Rounding::TowardZero)), places);
        let dropped = self.binary(Sub, places, below);

        let noise = self.unary(Unary::ShiftRight(32 - NOISE_BITS as u8), dice);
        let noise = self.unary(Unary::IntegersToSingles, noise);
        let noise = self.with(Mul, noise, (127 - NOISE_BITS) << 23);
        let goes_up = self.binary(Compare(predicate(Relation::Less)), noise, dropped);
        let (step, truncated) = (self.binary(And, goes_up, last_place), self.binary(Mul, below, last_place));
        let (rounded, sign) = (self.binary(Add, truncated, step), self.with(And, x, SIGN));
        self.binary(Or, rounded, sign)
    }

    /// The host gives its second operand if they are equal or unordered. `join` settles the sign between zeros.
    fn extreme(&mut self, pick: Binary, join: Binary, x: Vector, y: Vector) -> Vector {
        let [x, y] = [(x, y), (y, x)].map(|(operand, other)| {
            let is_nan = self.binary(UNORDERED, operand, operand);
            self.ternary(Ternary::SelectWords, is_nan, operand, other)
        });
        self.extreme_of_numbers(pick, join, x, y)
    }

    pub(super) fn extreme_of_numbers(&mut self, pick: Binary, join: Binary, x: Vector, y: Vector) -> Vector {
        let (one, other) = (self.binary(pick, x, y), self.binary(pick, y, x));
        self.binary(join, one, other)
    }

    fn is_nan(&mut self, test: NanTest, x: Vector) -> Vector {
        let (sign, infinity, quiet) = match test {
            NanTest::Any => return self.binary(UNORDERED, x, x),
            NanTest::SignallingSingle => (SIGN, 0x7f80_0000, 0x7fc0_0000u32),
            NanTest::SignallingHalf => (1 << 15, 0x7c00, 0x7e00),
        };
        // The addition takes the quiet NaNs, and no others, past the greatest signed integer.
        let magnitude = self.with(And, x, sign - 1);
        let shifted = self.with(AddIntegers, magnitude, SIGN - quiet);
        self.with(Greater, shifted, infinity + (SIGN - quiet))
    }

    /// The host gives the least integer for all that does not fit.
    fn round_to_signed(&mut self, x: Vector) -> Vector {
        let converted = self.unary(Unary::SinglesToIntegers, x);
        let is_too_great = self.with(Compare(predicate(Relation::GreaterEqual)), x, (SIGN as f32).to_bits());
        let (saturated, is_nan) = (self.binary(Xor, converted, is_too_great), self.binary(UNORDERED, x, x));
        self.binary(NotAnd, is_nan, saturated)
    }

    fn round_to_unsigned(&mut self, x: Vector) -> Vector {
        let positive = self.with(Max, x, 0);
        let excess = self.with(Sub, positive, (SIGN as f32).to_bits());
        let (low, high) = (self.unary(Unary::SinglesToIntegers, positive), self.round_to_signed(excess));
        let high = self.with(MaxSigned, high, 0);
        self.binary(AddIntegers, low, high)
    }

    fn integer(&mut self, op: IntOp, x: Vector, y: Vector) -> Vector {
        let (host, x, y) = match op {
            IntOp::Add => (AddIntegers, x, y),
            IntOp::Sub => (SubIntegers, x, y),
            IntOp::Mul => (MulIntegers, x, y),
            IntOp::MinSigned => (MinSigned, x, y),
            IntOp::MaxSigned => (MaxSigned, x, y),
            IntOp::And => (And, x, y),
            IntOp::AndNot => (NotAnd, y, x),
            IntOp::Or => (Or, x, y),
            IntOp::Xor => (Xor, x, y),
            IntOp::Xnor => (Xor, x, self.with(Xor, y, u32::MAX)),
            IntOp::ShiftLeft => (ShiftLeft, x, self.with(And, y, SHIFT_MASK)),
            IntOp::ShiftRight => (ShiftRight, x, self.with(And, y, SHIFT_MASK)),
            IntOp::ShiftRightSigned => (ShiftRightSigned, x, self.with(And, y, SHIFT_MASK)),
            IntOp::Equal => (And, self.binary(Equal, x, y), self.constant([1u32; 8])),
            IntOp::NotEqual => (NotAnd, self.binary(Equal, x, y), self.constant([1u32; 8])),
            IntOp::LessSigned => (And, self.binary(Greater, y, x), self.constant([1u32; 8])),
            IntOp::LessUnsigned => {
                let least = self.binary(MinUnsigned, x, y);
                (NotAnd, self.binary(Equal, least, y), self.constant([1u32; 8]))
            }
        };
        self.binary(host, x, y)
    }
}

fn direction(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
        Rounding::NearestAway => unreachable!("it is left to its meaning"),
    }
}

fn predicate(relation: Relation) -> u8 {
    match relation {
        Relation::Equal => 0,
        Relation::Less => 1,
        Relation::LessEqual => 2,
        Relation::NotEqual => 4,
        Relation::GreaterEqual => 13,
        Relation::Greater => 14,
    }
}
