//! The invariants of a single operation.

use super::{Checked, require};
use crate::layout::WEIGHTS;
use crate::{
    ARegs, Access, Address, AuxOp, AuxOperand, Condition, FloatOp, FloatUnaryOp, Format, MPair, MainOp, MatrixStep,
    PairwiseOp, Pattern, Shape, Stride, Term, Transfer,
};

pub(super) fn check_main(op: &MainOp) -> Checked {
    match *op {
        MainOp::Permute { pattern, .. } => require(pattern_registers(pattern)? == 1, "a main permutation has one word"),
        MainOp::FromAux { x, .. } => sized([(x, 1)]),
        MainOp::Pack { dst, .. } => check_pair(dst),
        MainOp::Memory(ref accesses) => {
            require(!accesses.is_empty(), "a memory operation has an access")?;
            let stores = accesses.iter().filter(|access| access.transfer.is_store());
            require(stores.count() <= 1, "a memory operation has at most one store")?;
            accesses.iter().try_for_each(check_access)
        }
        MainOp::LoadWeights { first, count } => {
            require(matches!(count, 1 | 2) && usize::from(first) + usize::from(count) <= WEIGHTS, "the weights exist")
        }
        MainOp::Exit { status } => require(!matches!(status, Condition::CountDown(_)), "an exit does not count"),
        _ => Ok(()),
    }
}

fn check_access(access: &Access) -> Checked {
    let (narrowest, widest) = match access.transfer {
        Transfer::LoadMain(_) | Transfer::LoadMainSigned(_) => (1, 4),
        Transfer::StoreMain(_) => (4, 4),
        Transfer::LoadAux(_) => (1, 16),
        Transfer::StoreAux(_) => (4, 8),
    };
    require(access.width.is_power_of_two() && (narrowest..=widest).contains(&access.width), "the width exists")?;
    if let Transfer::LoadAux(group) | Transfer::StoreAux(group) = access.transfer {
        sized([(group, access.width.div_ceil(4))])?;
    }
    let Address::Packed { pair, slot, stride } = access.address else { return Ok(()) };
    require(slot < 3 && matches!(stride, Stride::Unit | Stride::Field(_, 0..3)), "the slot and stride field exist")?;
    check_pair(pair)
}

fn check_pair(pair: MPair) -> Checked {
    require(pair.low() != pair.high(), "a register group is aligned")
}

pub(super) fn check_aux(op: &AuxOp) -> Checked {
    check_aux_registers(op)?;
    require(has_its_shape(op), "the operation exists for its format and lanes")
}

fn has_its_shape(op: &AuxOp) -> bool {
    use Format::{F8, F16, F32, I32, U32};
    let is_arithmetic = |shape: Shape| matches!((shape.format, shape.lanes), (F16, 2 | 4) | (F32, 1 | 2));
    match *op {
        AuxOp::FloatUnary { op: FloatUnaryOp::Class, shape, .. } => {
            matches!((shape.format, shape.lanes), (F8 | F16 | F32, 1 | 2 | 4))
        }
        AuxOp::Float { shape, .. } | AuxOp::FloatUnary { shape, .. } | AuxOp::RandomMask { shape, .. } => {
            is_arithmetic(shape)
        }
        AuxOp::Pairwise { lanes, .. } | AuxOp::Accumulate { term: Term::PairDot, shape: Shape { lanes, .. }, .. } => {
            matches!(lanes, 2 | 4)
        }
        AuxOp::Accumulate { shape, .. } => matches!((shape.format, shape.lanes), (F16, 2 | 4 | 8) | (F32, 1 | 2 | 4)),
        AuxOp::Convert { from, to, .. } => matches!(
            (from.format, to, from.lanes),
            (F16, F32, 1 | 2)
                | (F32, F16, 1 | 2 | 4)
                | (F8, F16, 2 | 4)
                | (F16, F8, 2 | 8)
                | (F32, I32 | U32, 1)
                | (I32 | U32, F32, 1)
        ),
        _ => true,
    }
}

fn check_aux_registers(op: &AuxOp) -> Checked {
    match *op {
        AuxOp::Nop => Ok(()),
        AuxOp::Bits { dst, x, y, .. } => {
            let y = if let AuxOperand::Registers(y) = y { y } else { x };
            sized([dst, x, y].map(|group| (group, dst.count)))
        }
        AuxOp::Permute { pattern, dst, x, y } => {
            let count = pattern_registers(pattern)?;
            sized([(dst, count), (x, count), (y, count)])
        }
        AuxOp::Float { op, shape, dst, x, broadcast, y } => {
            let count = registers(shape)?;
            let y_count = if op == FloatOp::Clamp { shape.format.registers(2) } else { count };
            sized([(dst, count), (x, if broadcast.is_some() { 1 } else { count }), (y, y_count)])
        }
        AuxOp::FloatUnary { op: FloatUnaryOp::Class, shape, dst, x } => sized([(dst, 1), (x, registers(shape)?)]),
        AuxOp::FloatUnary { shape, dst, x, .. } => sized([(dst, registers(shape)?), (x, registers(shape)?)]),
        AuxOp::Pairwise { op, lanes, dst, x } => {
            let source = registers(Shape { format: Format::F16, lanes })?;
            let result = if op == PairwiseOp::Sum { Format::F32 } else { Format::F16 };
            sized([(dst, result.registers(lanes / 2)), (x, source)])
        }
        AuxOp::Convert { from, to, dst, x } => sized([(x, registers(from)?), (dst, to.registers(from.lanes))]),
        AuxOp::Accumulate { term: Term::Value | Term::Magnitude | Term::Square, shape, x, y } => {
            sized([(x, registers(shape)?), (y, 1)])
        }
        AuxOp::Accumulate { shape, x, y, .. } => sized([(x, registers(shape)?), (y, registers(shape)?)]),
        AuxOp::Blend { shape, dst, x, y } => sized([(dst, registers(shape)?), (x, 2), (y, 2)]),
        AuxOp::ReadSums { dst } | AuxOp::Drain { dst, .. } => sized([(dst, 2)]),
        AuxOp::Shift { format, chain, dst, x } => {
            require(chain.set < 2, "the chain exists")?;
            sized([(dst, format.registers(2)), (x, format.registers(2))])
        }
        AuxOp::Interleave { phase, dst, x, y } => {
            require(phase < 2, "the phase exists")?;
            sized([(dst, 2), (x, 2), (y, 2)])
        }
        AuxOp::Matrix { step, dst, x, partials } => check_matrix(step, dst, x, partials),
        AuxOp::RandomBits { dst } => sized([(dst, dst.count.min(2))]),
        AuxOp::RandomGaussian { format, dst } => sized([(dst, format.registers(2))]),
        AuxOp::RandomMask { shape, dst, x, keep } => sized([(dst, registers(shape)?), (x, dst.count), (keep, 1)]),
        AuxOp::GetCsr { dst: register, .. } | AuxOp::PutCsr { x: register, .. } => sized([(register, 1)]),
    }
}

fn check_matrix(step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) -> Checked {
    let (phases, input, lanes) = if step.input == Format::F32 { (8, 1, 2) } else { (4, 2, 2 * step.sets.min(2)) };
    let exists = matches!((step.sets, step.engines), (1 | 2, 1..=4)) && step.phase < phases;
    require(exists, "the sets, engines and phase exist")?;
    sized([(dst, step.result.registers(lanes)), (x, input), (partials, step.partials.registers(lanes))])
}

fn registers(shape: Shape) -> Result<u8, &'static str> {
    require(matches!(shape.lanes, 1 | 2 | 4 | 8), "a vector has 1, 2, 4 or 8 lanes")?;
    Ok(shape.format.registers(shape.lanes))
}

/// How many registers each operand of a permutation has.
fn pattern_registers(pattern: Pattern) -> Result<u8, &'static str> {
    let (lanes, registers): (&[u8], _) = match &pattern {
        Pattern::Bytes(lanes) => (lanes, 1),
        Pattern::Halves(lanes) => (lanes, 1),
        Pattern::Words(lanes) => (lanes, 2),
    };
    require(lanes.iter().all(|&lane| usize::from(lane) < 2 * lanes.len()), "a pattern picks lanes that exist")?;
    Ok(registers)
}

/// Checks each group against the number of registers that it should have.
fn sized<const N: usize>(groups: [(ARegs, u8); N]) -> Checked {
    groups.into_iter().try_for_each(|(group, count)| {
        require(group.count == count && matches!(count, 1 | 2 | 4), "a register group is as wide as what it holds")?;
        require(group.first < 16 && group.first % count == 0, "a register group is aligned")
    })
}
