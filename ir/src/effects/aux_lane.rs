//! The effects of the auxiliary lane's operations, and the formats in which they see their lanes.

use super::state_set::first;
use super::{Effects, Resource, StateSet};
use crate::{
    AuxOp, AuxOperand, Chain, Csr, FloatOp, FloatUnaryOp, Format, MatrixFlow, MatrixStep, PairwiseOp, Shape, Term,
};

/// The units of set 0.
const SET_0: u16 = first(8);

/// How an operation interprets auxiliary registers. `None` is raw bits, or no register at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneFormats {
    /// The lanes of `x`.
    pub reads: Option<Format>,
    /// The lanes of `dst`.
    pub writes: Option<Format>,
}

impl AuxOp {
    /// The formats of its first source and its result.
    pub fn lane_formats(&self) -> LaneFormats {
        let (reads, writes) = match *self {
            Self::Nop | Self::Bits { .. } | Self::Permute { .. } | Self::GetCsr { .. } | Self::PutCsr { .. } => {
                (None, None)
            }
            Self::Drain { .. } | Self::Interleave { .. } | Self::RandomBits { .. } => (None, None),
            Self::Float { op: FloatOp::Compare(_), shape, .. }
            | Self::FloatUnary { op: FloatUnaryOp::Class, shape, .. }
            | Self::Accumulate { shape, .. } => (Some(shape.format), None),
            Self::FloatUnary { op: FloatUnaryOp::SymmetricUniform, shape, .. } => (None, Some(shape.format)),
            Self::Float { shape: Shape { format, .. }, .. }
            | Self::FloatUnary { shape: Shape { format, .. }, .. }
            | Self::Blend { shape: Shape { format, .. }, .. }
            | Self::RandomMask { shape: Shape { format, .. }, .. }
            | Self::Shift { format, .. } => (Some(format), Some(format)),
            Self::Pairwise { op: PairwiseOp::Sum, .. } => (Some(Format::F16), Some(Format::F32)),
            Self::Pairwise { op: PairwiseOp::Max, .. } => (Some(Format::F16), Some(Format::F16)),
            Self::Convert { from, to, .. } => (Some(from.format), Some(to)),
            Self::ReadSums { .. } => (None, Some(Format::F16)),
            Self::Matrix { step, .. } => (Some(step.input), Some(step.result)),
            Self::RandomGaussian { format, .. } => (None, Some(format)),
        };
        LaneFormats { reads, writes }
    }

    /// Like [`effects`](Self::effects), but with every register that is named, zero registers too.
    pub(super) fn named_effects(&self) -> Effects {
        self.operand_effects() | self.arithmetic_effects()
    }

    fn operand_effects(&self) -> Effects {
        let none = Effects::default();
        match *self {
            Self::Nop => none,
            Self::Bits { dst, x, y: AuxOperand::Registers(y), .. }
            | Self::Permute { dst, x, y, .. }
            | Self::Float { dst, x, y, .. } => none.read(x).read(y).write(dst),
            Self::Bits { dst, x, y: AuxOperand::Constant(_), .. }
            | Self::FloatUnary { dst, x, .. }
            | Self::Pairwise { dst, x, .. }
            | Self::Convert { dst, x, .. } => none.read(x).write(dst),
            Self::Accumulate { term, shape, x, y } => none.read(x).read(y).update(first_sums(term.sums(shape))),
            Self::Blend { shape, dst, x, y } => {
                none.read(x).read(y).read(Resource::Tas).update(first_sums(shape.lanes)).write(dst)
            }
            Self::ReadSums { dst } => none.read(first_sums(4)).write(dst),
            Self::Shift { chain, dst, x, .. } => none.read(x).update(chain_words(chain)).write(dst),
            Self::Drain { stage: true, dst } => none.read(first_sums(8)).write(StateSet::staged(SET_0)).write(dst),
            Self::Drain { stage: false, dst } => none.update(StateSet::staged(SET_0)).write(dst),
            Self::Interleave { phase, dst, x, y } => {
                let filled = StateSet::sums(0b0101_0101 << (phase & 1));
                none.read(x).read(y).update(StateSet::staged(SET_0)).write(filled).write(dst)
            }
            Self::Matrix { step, dst, x, partials } => {
                none.read(x).read(partials).read(Resource::Weights).update(matrix_words(step)).write(dst)
            }
            Self::RandomBits { dst } | Self::RandomGaussian { dst, .. } => none.update(Resource::Prng).write(dst),
            Self::RandomMask { dst, x, keep, .. } => none.read(x).read(keep).update(Resource::Prng).write(dst),
            Self::GetCsr { dst, csr } => none.read(holder(csr)).write(dst),
            Self::PutCsr { csr: Csr::FP_CLR, x } => {
                none.read(x).write(Resource::Flags).update(StateSet::sums(!0) | StateSet::staged(!0))
            }
            Self::PutCsr { csr: Csr::TAS, x } => none.read(x).write(Resource::Tas),
            Self::PutCsr { csr, x } => none.read(x).update(holder(csr)),
        }
    }

    /// Arithmetic obeys the mode and raises flags, and stochastic rounding draws from the generator.
    fn arithmetic_effects(&self) -> Effects {
        let rounds = match *self {
            Self::Nop | Self::Bits { .. } | Self::Permute { .. } | Self::Drain { .. } | Self::Interleave { .. } => {
                return Effects::default();
            }
            Self::RandomBits { .. } | Self::RandomMask { .. } | Self::GetCsr { .. } | Self::PutCsr { .. } => {
                return Effects::default();
            }
            Self::Float { op: FloatOp::Min | FloatOp::Max | FloatOp::AbsMax | FloatOp::Clamp, .. }
            | Self::Pairwise { .. } => false,
            _ => matches!(self.lane_formats().writes, Some(Format::F16 | Format::F8)),
        };
        let arithmetic = Effects::default().read(Resource::FloatMode).write(Resource::Flags);
        if rounds { arithmetic.update(Resource::Prng) } else { arithmetic }
    }
}

impl Term {
    /// How many sums take a term when the sources have this shape.
    pub const fn sums(self, shape: Shape) -> u8 {
        match self {
            Self::Value | Self::Magnitude | Self::Square | Self::Product => shape.lanes,
            Self::PairDot => shape.lanes / 2,
            Self::Outer => 4,
        }
    }
}

fn first_sums(count: u8) -> StateSet {
    StateSet::sums(first(count))
}

fn chain_words(chain: Chain) -> StateSet {
    let units = if chain.set == 0 { SET_0 } else { !SET_0 };
    if chain.staged { StateSet::staged(units) } else { StateSet::sums(units) }
}

fn matrix_words(step: MatrixStep) -> StateSet {
    let in_one_set = first(step.engines.saturating_mul(2));
    let units = if step.sets == 1 { in_one_set } else { in_one_set | in_one_set << 8 };
    match step.flow {
        MatrixFlow::Amp => StateSet::sums(units) | StateSet::staged(units),
        MatrixFlow::Slic => StateSet::sums(units),
    }
}

fn holder(csr: Csr) -> Resource {
    match csr {
        Csr::FP_STS => Resource::Flags,
        Csr::FP_CTL | Csr::FP_NFMT | Csr::FP_SCL => Resource::FloatMode,
        Csr::PRNG_0_0 | Csr::PRNG_0_1 | Csr::PRNG_1_0 | Csr::PRNG_1_1 | Csr::PRNG_SEED => Resource::Prng,
        Csr::TAS => Resource::Tas,
        _ => Resource::System,
    }
}
