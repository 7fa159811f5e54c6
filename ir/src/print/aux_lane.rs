//! The text of the auxiliary lane's operations.

use std::fmt::{self, Display, Formatter};

use super::operands::Name;
use crate::{ARegs, AuxOp, AuxOperand, BitOp, Chain, FloatOp, FloatUnaryOp, MatrixStep, Mode, Term};

impl Display for AuxOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Nop => f.write_str("nop"),
            Self::Bits { op: BitOp::Or, dst, x: ARegs::ZERO | ARegs::ZEROS, y } => write!(f, "{dst} = {y}"),
            Self::Bits { op: BitOp::Or, dst, x, y: AuxOperand::Registers(ARegs::ZERO | ARegs::ZEROS) } => {
                write!(f, "{dst} = {x}")
            }
            Self::Bits { op, dst, x, y } => write!(f, "{dst} = {} {x}, {y}", Name(op)),
            Self::Permute { pattern, dst, x, y } => write!(f, "{dst} = {pattern} {x}, {y}"),
            Self::Float { op, shape, dst, x, broadcast: None, y } => write!(f, "{dst} = {op}.{shape} {x}, {y}"),
            Self::Float { op, shape, dst, x, broadcast: Some(part), y } => {
                write!(f, "{dst} = {op}.{shape} broadcast_{}({x}), {y}", Name(part))
            }
            Self::FloatUnary { op, shape, dst, x } => write!(f, "{dst} = {op}.{shape} {x}"),
            Self::Pairwise { op, lanes, dst, x } => write!(f, "{dst} = pairwise_{}.f16x{lanes} {x}", Name(op)),
            Self::Convert { from, to, dst, x } => write!(f, "{dst} = to_{to}.{from} {x}"),
            Self::Accumulate { term: term @ (Term::Value | Term::Magnitude | Term::Square), shape, x, .. } => {
                write!(f, "sums += {}.{shape} {x}", Name(term))
            }
            Self::Accumulate { term, shape, x, y } => write!(f, "sums += {}.{shape} {x}, {y}", Name(term)),
            Self::Blend { shape, dst, x, y } => write!(f, "{dst} = blend.{shape} {x}, {y}"),
            Self::ReadSums { dst } => write!(f, "{dst} = read_sums.f16x4"),
            Self::Shift { format, chain, dst, x } => write!(f, "{dst} = shift.{format}x2 {chain}, {x}"),
            Self::Drain { stage: true, dst } => write!(f, "{dst} = stage_and_drain"),
            Self::Drain { stage: false, dst } => write!(f, "{dst} = drain"),
            Self::Interleave { phase, dst, x, y } => write!(f, "{dst} = interleave {x}, {y}, phase {phase}"),
            Self::Matrix { step, dst, x, partials } => {
                let MatrixStep { flow, input, sets, engines, phase, .. } = step;
                write!(f, "{dst} = {}.{input} {x}, {partials} ({} to {})", Name(flow), step.partials, step.result)?;
                write!(f, ", {sets}x{engines} engines, phase {phase}")
            }
            Self::RandomBits { dst } => write!(f, "{dst} = random_bits"),
            Self::RandomGaussian { format, dst } => write!(f, "{dst} = random_gaussian.{format}x2"),
            Self::RandomMask { shape, dst, x, keep } => write!(f, "{dst} = random_mask.{shape} {x}, {keep}"),
            Self::GetCsr { dst, csr } => write!(f, "{dst} = {}", csr.text(Mode::Worker)),
            Self::PutCsr { csr, x } => write!(f, "{} = {x}", csr.text(Mode::Worker)),
        }
    }
}

impl Display for FloatOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(relation) => write!(f, "{}", Name(relation)),
            _ => write!(f, "{}", Name(self)),
        }
    }
}

impl Display for FloatUnaryOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Round(direction) => write!(f, "round_{}", Name(direction)),
            _ => write!(f, "{}", Name(self)),
        }
    }
}

impl Display for Chain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", if self.staged { "staged" } else { "sums" }, self.set)
    }
}
