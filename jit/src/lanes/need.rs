//! What each auxiliary operation takes to compile.

use ipujit_ir::{AuxOp, Csr, FloatOp, FloatUnaryOp, Format, Pattern, Rounding};

/// What it takes to compile an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// Moves and bit operations.
    Bits,
    /// Host arithmetic that flushes subnormals.
    Singles,
    /// Exact conversions to and from f16.
    Halves,
    /// Those conversions, and under stochastic rounding a draw from the generator.
    Rounding,
    /// Host arithmetic that cannot tell whether a flag is due.
    Unflagged,
    /// A table of results, which knows nothing of flags.
    Table,
    /// In a plan, a call for many lanes at once. Elsewhere its meaning.
    Function,
    /// In a plan, many integer lanes. Elsewhere its meaning.
    Integers,
    /// A call to the operation's meaning.
    Meaning,
}

/// What [`Lowering::lower`](super::Lowering::lower) needs for `op`.
pub(crate) fn need(op: &AuxOp) -> Need {
    use FloatUnaryOp::*;
    let by_format = |format, for_halves| match format {
        Format::F32 => Need::Singles,
        Format::F16 => for_halves,
        _ => Need::Meaning,
    };
    match *op {
        AuxOp::Permute { pattern: Pattern::Bytes(_), .. } | AuxOp::RandomGaussian { .. } => Need::Integers,
        AuxOp::Nop | AuxOp::Bits { .. } | AuxOp::Permute { .. } | AuxOp::Drain { .. } | AuxOp::Interleave { .. } => {
            Need::Bits
        }
        AuxOp::RandomBits { .. } => Need::Bits,
        AuxOp::RandomMask { .. } => Need::Singles,
        AuxOp::FloatUnary { op: SymmetricUniform, shape, .. } => by_format(shape.format, Need::Halves),
        AuxOp::GetCsr { csr: Csr::TAS, .. } | AuxOp::PutCsr { csr: Csr::TAS, .. } => Need::Bits,
        AuxOp::PutCsr { csr: Csr::FP_CLR, .. } => Need::Unflagged,
        AuxOp::Float { op: FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::AbsAdd, shape, .. }
        | AuxOp::Blend { shape, .. } => by_format(shape.format, Need::Rounding),
        AuxOp::Float { op: FloatOp::Div, shape, .. } => by_format(shape.format, Need::Meaning),
        AuxOp::Float { shape, .. } | AuxOp::Accumulate { shape, .. } => by_format(shape.format, Need::Halves),
        AuxOp::FloatUnary { op: Round(Rounding::NearestAway), .. } => Need::Meaning,
        AuxOp::FloatUnary { op: Reciprocal | ReciprocalSqrt | Sqrt | Round(_), shape, .. } => {
            by_format(shape.format, Need::Meaning)
        }
        AuxOp::FloatUnary { op: Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid, shape, .. } if shape.format == Format::F16 => {
            Need::Table
        }
        AuxOp::FloatUnary { op: Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid, .. } => Need::Function,
        AuxOp::Pairwise { .. } => Need::Halves,
        AuxOp::Convert { from, to, .. } => match (from.format, to) {
            (Format::I32 | Format::U32, Format::F32) => Need::Singles,
            (Format::F32, Format::I32 | Format::U32) => Need::Unflagged,
            (Format::F16, Format::F32) => Need::Halves,
            (Format::F32, Format::F16) => Need::Rounding,
            (Format::F8, _) | (_, Format::F8) => Need::Integers,
            _ => Need::Meaning,
        },
        AuxOp::ReadSums { .. } => Need::Rounding,
        AuxOp::Shift { format, .. } => by_format(format, Need::Rounding),
        AuxOp::FloatUnary { op: Class, .. } | AuxOp::Matrix { .. } | AuxOp::GetCsr { .. } | AuxOp::PutCsr { .. } => {
            Need::Meaning
        }
    }
}

/// Whether `op`, unless it is left to its meaning, takes bits from the random generator.
pub(crate) fn draws(op: &AuxOp, rounds_stochastically: bool) -> bool {
    match op {
        AuxOp::RandomBits { .. } | AuxOp::RandomMask { .. } | AuxOp::RandomGaussian { .. } => true,
        AuxOp::Convert { to: Format::F8, .. } => rounds_stochastically,
        AuxOp::Matrix { step, .. } => rounds_stochastically && step.result == Format::F16,
        _ => rounds_stochastically && need(op) == Need::Rounding,
    }
}
