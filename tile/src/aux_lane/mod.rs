//! The meaning of each operation of the auxiliary lane.

mod accumulate;
mod bits;
mod convert;
mod float;
mod matrix;
mod prepared;
mod random;

pub use self::random::PROBABILITY_MASK;
pub use accumulate::{ALL_ENGINES, SET_UNITS, shift};
use ipujit_ir::AuxOp;
pub(crate) use prepared::Prepared;

use crate::{Context, FaultKind, Weights, csr};

/// Runs `op`. It touches nothing but the context, and the weights' widened copy. After an error nothing has changed.
#[inline(never)]
pub fn execute(op: &AuxOp, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
    match *op {
        AuxOp::Nop => {}
        AuxOp::GetCsr { dst, csr } => context.write(dst, csr::read_aux(context, csr)?),
        AuxOp::PutCsr { csr, x } => csr::write_aux(context, csr, context.read(x))?,
        _ if context.fpu.mode.traps() != 0 => compute_or_trap(op, context, weights)?,
        _ => compute(op, context, weights),
    }
    Ok(())
}

/// Only a flag that this operation raises traps, whatever is already set.
#[cold]
fn compute_or_trap(op: &AuxOp, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
    let mut trial = context.clone();
    trial.fpu.status = 0;
    compute(op, &mut trial, weights);
    let trapped = trial.fpu.status & trial.fpu.mode.traps();
    if trapped != 0 {
        return Err(FaultKind::FloatingPoint { flags: trapped as u8 });
    }
    trial.fpu.status |= context.fpu.status;
    *context = trial;
    Ok(())
}

#[inline(never)]
fn compute(op: &AuxOp, context: &mut Context, weights: &mut Weights) {
    match *op {
        AuxOp::Bits { op, dst, x, y } => bits::bitwise(context, op, dst, x, y),
        AuxOp::Permute { pattern, dst, x, y } => bits::permute(context, pattern, dst, x, y),
        AuxOp::Float { op, shape, dst, x, broadcast, y } => float::binary(context, op, shape, dst, (x, broadcast), y),
        AuxOp::FloatUnary { op, shape, dst, x } => float::unary(context, op, shape, dst, x),
        AuxOp::Pairwise { op, lanes, dst, x } => float::pairwise(context, op, lanes, dst, x),
        AuxOp::Convert { from, to, dst, x } => convert::convert(context, from, to, dst, x),
        AuxOp::Accumulate { term, shape, x, y } => accumulate::accumulate(context, term, shape, x, y),
        AuxOp::Blend { shape, dst, x, y } => accumulate::blend(context, shape.format, dst, x, y),
        AuxOp::ReadSums { dst } => accumulate::read_sums(context, dst),
        AuxOp::Shift { format, chain, dst, x } => accumulate::shift_through(context, format, chain, dst, x),
        AuxOp::Drain { stage, dst } => accumulate::drain(context, stage, dst),
        AuxOp::Interleave { phase, dst, x, y } => accumulate::interleave(context, phase, dst, x, y),
        AuxOp::Matrix { step, dst, x, partials } => matrix::step(context, weights, step, dst, x, partials),
        AuxOp::RandomBits { dst } => random::bits(context, dst),
        AuxOp::RandomGaussian { format, dst } => random::gaussian(context, format, dst),
        AuxOp::RandomMask { shape, dst, x, keep } => random::mask(context, shape, dst, x, keep),
        AuxOp::Nop | AuxOp::GetCsr { .. } | AuxOp::PutCsr { .. } => unreachable!("`execute` runs these itself"),
    }
}
