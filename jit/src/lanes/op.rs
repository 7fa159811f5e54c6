//! The operations on one lane.

use ipujit_ir::{BitOp, FloatUnaryOp, IntOp, Relation, Rounding};

/// The bits of the largest f32 that does not overflow when it is narrowed.
pub(crate) const ROUNDS_TO_LARGEST_HALF: u32 = 65520f32.to_bits() - 1;

/// What one lane does with `x` and `y`. Operands and results are f32 unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneOp {
    /// From the f16 in the low half.
    Widen,
    /// To an f16 in the low half, under the tile's rules for overflow.
    Narrow,
    /// To one of the two nearest values that an f16 can have, by the random word `y`. It may overflow.
    Dither,
    /// To an f16 in the low half, of a value that was one, infinities included.
    Restore,
    /// A function from the f16 in the low half to another.
    LookUp(FloatUnaryOp),
    /// The operand, or zero if it is subnormal.
    Flush,
    /// The operand, or NaN if it is infinite.
    Finite,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// Of flushed operands. One NaN gives the other operand.
    Min,
    Max,
    /// `x`, or NaN if `y` is such a NaN. `y` is an operand of the minimum or maximum `x`.
    NanIf(NanTest),
    Round(Rounding),
    Compare(Relation),
    FromSigned,
    FromUnsigned,
    /// To the nearest integer. It saturates, and a NaN gives zero.
    ToSigned,
    ToUnsigned,
    Bits(BitOp),
    /// An operation of the main lane. Only the wide back end has this and the next three.
    Int(IntOp),
    /// An exponential, a logarithm, tanh or sigmoid.
    Function(FloatUnaryOp),
    /// The 2 or 4 `bytes` that lie `skip` past the offset in the low half, in the stream `table`.
    Gather {
        table: u8,
        bytes: u8,
        skip: u8,
    },
    /// The product of four f16 or eight FP8 inputs and one unit's weights, summed in f64.
    Dot {
        terms: u8,
    },
}

/// A kind of NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NanTest {
    Any,
    SignallingSingle,
    /// In the low half.
    SignallingHalf,
}

impl LaneOp {
    pub(crate) fn gives_half(self) -> bool {
        matches!(self, Self::Narrow | Self::Restore | Self::LookUp(_) | Self::Gather { bytes: 2, .. })
    }

    pub(crate) fn takes_half(self) -> bool {
        matches!(self, Self::Widen | Self::LookUp(_) | Self::Gather { .. })
    }

    pub(super) fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::NanIf(_))
    }

    /// Whether the host may give a NaN other than the tile's. It is always a quiet one.
    pub(crate) fn makes_nans(self) -> bool {
        use LaneOp::*;
        self.is_extreme() || matches!(self, Widen | Finite | Add | Sub | Mul | Div | Sqrt | Round(_) | Dot { .. })
    }

    /// Whether the result can show which NaN an operand was.
    pub(super) fn sees_bits(self) -> bool {
        use LaneOp::*;
        self.takes_half() || matches!(self, Restore | FromSigned | FromUnsigned | Bits(_) | Int(_))
    }
}
