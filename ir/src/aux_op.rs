//! Operations of the auxiliary lane: floating point, accumulators and random numbers.
//!
//! A worker has 16 accumulator units. Unit `u` owns a *sum* (`$AACC[2u]`) and a *staged* word
//! (`$AACC[2u+1]`), one stage of a shift register. Units 0 to 7 are set 0, and 8 to 15 are set 1.

use serde::Serialize;

use crate::{ARegs, Csr, Pattern};

/// What the auxiliary lane does in one bundle. A result narrower than `dst` is repeated to fill it,
/// except for `Class`, which leaves zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum AuxOp {
    /// Nothing.
    Nop,
    /// `dst = op(x, y)`, bit by bit. A constant is an `Or` with `$azero`.
    Bits { op: BitOp, dst: ARegs, x: ARegs, y: AuxOperand },
    /// `dst` = lanes picked from `x` and `y`.
    Permute { pattern: Pattern, dst: ARegs, x: ARegs, y: ARegs },
    /// `dst[i] = op(x[i], y[i])`, after `broadcast` has been applied to `x`.
    Float { op: FloatOp, shape: Shape, dst: ARegs, x: ARegs, broadcast: Option<Broadcast>, y: ARegs },
    /// `dst[i] = op(x[i])`.
    FloatUnary { op: FloatUnaryOp, shape: Shape, dst: ARegs, x: ARegs },
    /// `dst[i] = op(x[2i], x[2i+1])` over `lanes` halves.
    Pairwise { op: PairwiseOp, lanes: u8, dst: ARegs, x: ARegs },
    /// `dst[i] = x[i]` in another format.
    Convert { from: Shape, to: Format, dst: ARegs, x: ARegs },
    /// Adds a term to each of the first sums. `y` is `$azero` where `term` does not use it.
    Accumulate { term: Term, shape: Shape, x: ARegs, y: ARegs },
    /// Reads the first sums into `dst`, then sets them to a blend of `x` and `y` weighted by `$TAS`:
    /// `TAS * x + y` for two f32 lanes, `TAS.low * x + TAS.high * y` for four f16 lanes.
    Blend { shape: Shape, dst: ARegs, x: ARegs, y: ARegs },
    /// `dst` = the first four sums as halves.
    ReadSums { dst: ARegs },
    /// Shifts the two lanes of `x` into `chain`, and two lanes out into `dst`.
    Shift { format: Format, chain: Chain, dst: ARegs, x: ARegs },
    /// Shifts two raw words out of set 0's staged chain, having first copied the sums there if `stage`.
    Drain { stage: bool, dst: ARegs },
    /// Drains two staged words, then sets sum `2k + phase` to halves `x[k]` and `y[k]`, as raw bits.
    Interleave { phase: u8, dst: ARegs, x: ARegs, y: ARegs },
    /// One step of the matrix unit on the input `x`: `partials` go in and `dst` comes out.
    Matrix { step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs },
    /// Fills `dst` with random bits.
    RandomBits { dst: ARegs },
    /// Two nearly Gaussian values.
    RandomGaussian { format: Format, dst: ARegs },
    /// Keeps each lane of `x` with the probability in `keep`, and zeroes the others.
    RandomMask { shape: Shape, dst: ARegs, x: ARegs, keep: ARegs },
    /// `dst = csr`.
    GetCsr { dst: ARegs, csr: Csr },
    /// `csr = x`.
    PutCsr { csr: Csr, x: ARegs },
}

/// The second source of a bitwise operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AuxOperand {
    /// As many registers as the result has.
    Registers(ARegs),
    /// The same constant for each word.
    Constant(u32),
}

/// A bitwise operation. A complement is an `Xor` with all ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum BitOp {
    And,
    AndNot,
    Or,
    Xor,
}

/// The type of one lane. `$FP_NFMT` and `$FP_SCL` complete the meaning of `F8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Format {
    F8,
    F16,
    F32,
    I32,
    U32,
}

impl Format {
    /// The size of one lane.
    pub const fn bytes(self) -> u8 {
        match self {
            Self::F8 => 1,
            Self::F16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
        }
    }

    /// How many registers hold this many lanes.
    pub const fn registers(self, lanes: u8) -> u8 {
        (self.bytes() * lanes).div_ceil(4)
    }
}

/// The type of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Shape {
    /// The type of each lane.
    pub format: Format,
    /// How many lanes: 1, 2, 4 or 8.
    pub lanes: u8,
}

/// Which part of a single register is repeated in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Broadcast {
    /// Lane 0: the f32, or the low f16.
    Low,
    /// The high f16.
    High,
}

/// A two-operand floating-point operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    AbsAdd,
    AbsMax,
    Min,
    Max,
    /// Limits every lane to the range from lane 0 to lane 1 of `y`.
    Clamp,
    /// All ones where the relation holds, else zero.
    Compare(Relation),
}

/// A floating-point comparison. With a NaN only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

/// A one-operand floating-point operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum FloatUnaryOp {
    Reciprocal,
    ReciprocalSqrt,
    Sqrt,
    Exp,
    Exp2,
    Ln,
    Log2,
    Tanh,
    Sigmoid,
    /// Rounds to an integral value.
    Round(Rounding),
    /// One class code in each byte.
    Class,
    /// Maps the bits of each lane, as an unsigned integer, evenly into the range from -1/2 to 1/2.
    SymmetricUniform,
}

/// A rounding direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
    NearestAway,
}

/// How neighbouring halves are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PairwiseOp {
    /// Their sum, as f32.
    Sum,
    /// The larger, as f16.
    Max,
}

/// What an accumulation adds to sum `i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// `x[i]`.
    Value,
    /// `|x[i]|`.
    Magnitude,
    /// `x[i] * x[i]`.
    Square,
    /// `x[i] * y[i]`.
    Product,
    /// `x[2i] * y[2i] + x[2i+1] * y[2i+1]`.
    PairDot,
    /// `x[i % 2] * y[i / 2]`, for four sums.
    Outer,
}

/// One of the four shift chains through the accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Chain {
    /// Set 0 or 1.
    pub set: u8,
    /// The staged words, or else the sums.
    pub staged: bool,
}

/// The configuration of one AMP or SLIC instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct MatrixStep {
    /// How data flows through the units.
    pub flow: MatrixFlow,
    /// The format of the input and the weights: eight f8, four f16 or one f32.
    pub input: Format,
    /// The format of the partial sums that go in.
    pub partials: Format,
    /// The format of the results that come out.
    pub result: Format,
    /// How many sets take part: 1 or 2.
    pub sets: u8,
    /// Engines (pairs of units) taking part in each set: 1 to 4. For SLIC, the taps.
    pub engines: u8,
    /// Selects each unit's weights: 64-bit word 0 to 3, or for f32 input 32-bit word 0 to 7.
    pub phase: u8,
}

/// The two data flows of the matrix unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MatrixFlow {
    /// Matrix times vector: sums stay put, and swap with the staged words at phase 0.
    Amp,
    /// Convolution: the sums themselves shift along the engines.
    Slic,
}
