//! Copies of the common operations, each compiled for one operation and shape. They add no meaning, only speed.

use ipujit_ir::Format::{F16, F32};
use ipujit_ir::{AuxOp, FloatOp, FloatUnaryOp, Format, MatrixStep, Pattern, Shape};

use super::{accumulate, bits, convert, execute, float, matrix};
use crate::{Context, FaultKind, Weights};

type Routine = Box<dyn Fn(&mut Context, &mut Weights) + Send + Sync>;

/// An operation that is ready to run many times.
pub(crate) struct Prepared {
    op: AuxOp,
    routine: Option<Routine>,
}

impl Prepared {
    pub(crate) fn new(op: AuxOp) -> Self {
        Self { op, routine: routine_for(op) }
    }

    /// The same as [`execute`].
    #[inline(always)]
    pub(crate) fn execute(&self, context: &mut Context, weights: &mut Weights) -> Result<(), FaultKind> {
        match &self.routine {
            Some(routine) if context.fpu.mode.traps() == 0 => routine(context, weights),
            _ => execute(&self.op, context, weights)?,
        }
        Ok(())
    }
}

const fn shape(format: Format, lanes: u8) -> Shape {
    Shape { format, lanes }
}

fn routine(run: impl Fn(&mut Context) + Send + Sync + 'static) -> Option<Routine> {
    Some(Box::new(move |context, _| run(context)))
}

fn routine_for(op: AuxOp) -> Option<Routine> {
    use FloatOp::{Add, Mul, Sub};
    use FloatUnaryOp::{Reciprocal, ReciprocalSqrt, Sqrt};
    match op {
        AuxOp::Bits { op, dst, x, y } => routine(move |context| bits::bitwise(context, op, dst, x, y)),
        AuxOp::Permute { pattern, dst, x, y } => specialise!(
            pattern,
            PATTERN: Pattern = [Pattern::Halves([0, 2]), Pattern::Halves([1, 3]), Pattern::Halves([1, 2])] => {
                routine(move |context| bits::permute(context, PATTERN, dst, x, y))
            },
            else routine(move |context| bits::permute(context, pattern, dst, x, y))
        ),
        AuxOp::Float { op, shape: lanes, dst, x, broadcast, y } => specialise!(
            lanes,
            SHAPE: Shape = [shape(F32, 1), shape(F32, 2), shape(F16, 2), shape(F16, 4)] => specialise!(
                op,
                OP: FloatOp = [Add, Sub, Mul] => {
                    routine(move |context| float::binary(context, OP, SHAPE, dst, (x, broadcast), y))
                },
                else routine(move |context| float::binary(context, op, SHAPE, dst, (x, broadcast), y))
            ),
            else None
        ),
        AuxOp::FloatUnary { op, shape: Shape { format: F32, lanes: 1 }, dst, x } => specialise!(
            op,
            OP: FloatUnaryOp = [Reciprocal, ReciprocalSqrt, Sqrt] => {
                routine(move |context| float::unary(context, OP, shape(F32, 1), dst, x))
            },
            else None
        ),
        AuxOp::Convert { from, to, dst, x } => specialise!(
            (from, to),
            WAY: (Shape, Format) = [
                (shape(F16, 1), F32),
                (shape(F16, 2), F32),
                (shape(F32, 1), F16),
                (shape(F32, 2), F16),
                (shape(F32, 4), F16),
            ] => routine(move |context| convert::convert(context, WAY.0, WAY.1, dst, x)),
            else None
        ),
        AuxOp::Accumulate { term, shape, x, y } => {
            routine(move |context| accumulate::accumulate(context, term, shape, x, y))
        }
        AuxOp::Drain { stage, dst } => routine(move |context| accumulate::drain(context, stage, dst)),
        AuxOp::Interleave { phase, dst, x, y } => {
            routine(move |context| accumulate::interleave(context, phase, dst, x, y))
        }
        AuxOp::Matrix { step, dst, x, partials } if step.engines == 4 && step.partials == step.result => specialise!(
            (step.input, step.result, step.sets),
            KIND: (Format, Format, u8) = [(F16, F16, 2), (F16, F32, 1), (F32, F32, 2)] => {
                Some(Box::new(move |context, weights| {
                    let (input, result, sets) = KIND;
                    let step = MatrixStep { input, partials: result, result, sets, engines: 4, ..step };
                    matrix::step(context, weights, step, dst, x, partials);
                }))
            },
            else None
        ),
        _ => None,
    }
}
