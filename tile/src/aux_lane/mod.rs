//! The meaning of each operation of the auxiliary lane.

mod accumulators;
mod bits;
mod convert;
pub mod dataflow;
mod float;
mod random;

use ipujit_ir::AuxOp;

use self::accumulators::Accumulators;
pub use self::random::PROBABILITY_MASK;
use crate::{Context, FaultKind, Weights, csr};

/// Runs `op`. It touches nothing but the context, and the weights' widened copy. After an error nothing has changed.
#[inline]
pub fn execute(op: &AuxOp, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
    match op {
        AuxOp::Nop => Ok(()),
        _ if context.fpu.mode.traps() != 0 => compute_or_trap(op, context, weights),
        _ => compute(op, context, weights),
    }
}

/// Only a flag that this operation raises traps, whatever is already set. A write to a register raises none.
#[cold]
fn compute_or_trap(op: &AuxOp, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
    if matches!(op, AuxOp::GetCsr { .. } | AuxOp::PutCsr { .. }) {
        return compute(op, context, weights);
    }
    let mut trial = context.clone();
    trial.fpu.status = 0;
    compute(op, &mut trial, weights)?;
    let trapped = trial.fpu.status & trial.fpu.mode.traps();
    if trapped != 0 {
        return Err(FaultKind::FloatingPoint { flags: trapped as u8 });
    }
    trial.fpu.status |= context.fpu.status;
    *context = trial;
    Ok(())
}

fn compute(op: &AuxOp, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
    let path = &mut Accumulators { context, weights };
    let context = &mut *path.context;
    match *op {
        AuxOp::Nop => {}
        AuxOp::Bits { op, dst, x, y } => bits::bitwise(context, op, dst, x, y),
        AuxOp::Permute { pattern, dst, x, y } => bits::permute(context, pattern, dst, x, y),
        AuxOp::Float { op, shape, dst, x, broadcast, y } => float::binary(context, op, shape, dst, (x, broadcast), y),
        AuxOp::FloatUnary { op, shape, dst, x } => float::unary(context, op, shape, dst, x),
        AuxOp::Pairwise { op, lanes, dst, x } => float::pairwise(context, op, lanes, dst, x),
        AuxOp::Convert { from, to, dst, x } => convert::convert(context, from, to, dst, x),
        AuxOp::Accumulate { term, shape, x, y } => dataflow::accumulate(path, term, shape, x, y),
        AuxOp::Blend { shape, dst, x, y } => dataflow::blend(path, shape.format, dst, x, y),
        AuxOp::ReadSums { dst } => dataflow::read_sums(path, dst),
        AuxOp::Shift { format, chain, dst, x } => dataflow::shift_through(path, format, chain, dst, x),
        AuxOp::Drain { stage, dst } => dataflow::drain(path, stage, dst),
        AuxOp::Interleave { phase, dst, x, y } => dataflow::interleave(path, phase, dst, x, y),
        AuxOp::Matrix { step, dst, x, partials } => dataflow::matrix_step(path, step, dst, x, partials),
        AuxOp::RandomBits { dst } => random::bits(context, dst),
        AuxOp::RandomGaussian { format, dst } => random::gaussian(context, format, dst),
        AuxOp::RandomMask { shape, dst, x, keep } => random::mask(context, shape, dst, x, keep),
        AuxOp::GetCsr { dst, csr } => context.write(dst, csr::read_aux(context, csr)?),
        AuxOp::PutCsr { csr, x } => csr::write_aux(context, csr, context.read(x))?,
    }
    Ok(())
}
