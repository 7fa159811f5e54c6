//! The meaning of each operation of the main lane, and of a bundle as a whole.
//!
//! Each operation reads its sources and finds its faults, then lets the auxiliary lane run, and then writes. So both
//! lanes see the old registers, and a fault in either leaves everything as it was.

use ipujit_ir::layout::{MEMORY_BASE, REPEAT_COUNT_MASK, RETURN_ADDRESS};
use ipujit_ir::{AuxOp, Condition, MReg, MainOp, Mode};

use super::{Decoded, access};
use crate::{Context, Core, FaultKind, Repeat, Stop, aux_lane, csr, number};

/// The zone of `sync` that covers this tile's workers alone.
const LOCAL_SYNC_ZONE: u32 = 2;

/// Where control goes after a bundle.
pub(super) enum Flow {
    Next,
    /// Past the body of a `rpt` with no trips.
    Skip(u16),
    /// To the bundle with this index.
    Branch(u32),
    Stop(Stop),
}

type Outcome = Result<Flow, FaultKind>;

#[inline(always)]
pub(super) fn execute(core: &mut Core, bundle: &Decoded) -> Outcome {
    let (context, aux) = (&*core.context, &bundle.aux);
    match *bundle.main.as_ref().map_err(|&fault| fault)? {
        MainOp::Nop => run_aux(core, aux).map(|()| Flow::Next),
        MainOp::Int { op, dst, x, y } => {
            assign(dst, number::int(op, context.operand(x), context.operand(y)), core, aux)
        }
        MainOp::IntUnary { op, dst, x } => assign(dst, number::int_unary(op, context.get(x)), core, aux),
        MainOp::Permute { pattern, dst, x, y } => {
            assign(dst, number::permute(pattern, context.get(x).into(), context.get(y).into()) as u32, core, aux)
        }
        MainOp::MoveIf { dst, test, x } => {
            assign(dst, context.get(if context.get(test) != 0 { x } else { dst }), core, aux)
        }
        MainOp::FromAux { dst, x } => assign(dst, context.read(x), core, aux),
        MainOp::GetCsr { dst, csr } => assign(dst, csr::read(core, csr)?, core, aux),
        MainOp::PutCsr { csr, x } => {
            run_aux(core, aux)?;
            csr::write(core, csr, core.context.get(x));
            Ok(Flow::Next)
        }
        MainOp::Pack { dst, addresses } => {
            let pair = number::pack(addresses.map(|address| context.get(address)));
            run_aux(core, aux)?;
            core.context.set_pair(dst, pair);
            Ok(Flow::Next)
        }
        MainOp::Memory(ref accesses) => access::execute(core, accesses, aux).map(|()| Flow::Next),
        MainOp::LoadWeights { first, count } => access::load_weights(core.shared, first, count).map(|()| Flow::Next),
        MainOp::Branch { when, target } => branch(when, context.operand(target), core, aux),
        MainOp::Call { link, target } => {
            let flow = jump(core, target)?;
            assign(link, core.code.program().bundles[context.pc as usize].end(), core, aux)?;
            Ok(flow)
        }
        MainOp::Repeat { count, bundles } => repeat(context.operand(count), bundles, core, aux),
        MainOp::Exit { status } => {
            let status = holds(context, status);
            run_aux(core, aux).map(|()| Flow::Stop(Stop::Exit(status)))
        }
        MainOp::Run { entry, state, offset } => {
            let state = MEMORY_BASE.wrapping_add(context.get(state)).wrapping_add(offset);
            Ok(Flow::Stop(Stop::Run { entry: check_launch(core, context.get(entry), state)?, state }))
        }
        MainOp::RunAll { .. } if core.shared.active.contains(&true) => Err(FaultKind::WorkersActive),
        MainOp::RunAll { entry, state, stride } => {
            let state = context.get(state);
            Ok(Flow::Stop(Stop::RunAll { entry: check_launch(core, context.get(entry), state)?, state, stride }))
        }
        MainOp::Sync { zone: LOCAL_SYNC_ZONE } => Ok(Flow::Stop(Stop::Sync)),
        MainOp::Sync { .. } => Err(FaultKind::UnsupportedSync),
        MainOp::Fail(failure) => Err(failure.into()),
    }
}

#[inline(always)]
pub(super) fn run_aux(core: &mut Core, aux: &AuxOp) -> Result<(), FaultKind> {
    aux_lane::execute(aux, core.context, &mut core.shared.weights)
}

#[inline(always)]
fn assign(dst: MReg, value: u32, core: &mut Core, aux: &AuxOp) -> Outcome {
    run_aux(core, aux)?;
    core.context.set(dst, value);
    Ok(Flow::Next)
}

#[inline(always)]
fn holds(context: &Context, condition: Condition) -> bool {
    match condition {
        Condition::Always => true,
        Condition::Zero(test) => context.get(test) == 0,
        Condition::NonZero(test) | Condition::CountDown(test) => context.get(test) != 0,
        Condition::Negative(test) => (context.get(test) as i32) < 0,
        Condition::NonNegative(test) => (context.get(test) as i32) >= 0,
    }
}

#[inline(always)]
fn branch(when: Condition, target: u32, core: &mut Core, aux: &AuxOp) -> Outcome {
    let taken = holds(core.context, when);
    let flow = if taken { jump(core, target)? } else { Flow::Next };
    run_aux(core, aux)?;
    if taken && let Condition::CountDown(counter) = when {
        core.context.set(counter, core.context.get(counter) - 1);
    }
    Ok(flow)
}

#[inline(always)]
fn jump(core: &Core, address: u32) -> Outcome {
    match core.code.index_of(address) {
        Some(index) => Ok(Flow::Branch(index)),
        None if address == RETURN_ADDRESS && core.context.id.mode() == Mode::Supervisor => Ok(Flow::Stop(Stop::Return)),
        None => Err(FaultKind::InvalidPc { address }),
    }
}

#[inline(always)]
fn repeat(count: u32, bundles: u16, core: &mut Core, aux: &AuxOp) -> Outcome {
    run_aux(core, aux)?;
    let (remaining, first) = (count & REPEAT_COUNT_MASK, core.context.pc + 1);
    if remaining == 0 {
        return Ok(Flow::Skip(bundles));
    }
    core.context.repeat = Repeat { remaining, first, end: first + u32::from(bundles) };
    Ok(Flow::Next)
}

/// Gives the index of a new worker's first bundle.
#[inline(always)]
fn check_launch(core: &Core, entry: u32, state: u32) -> Result<u32, FaultKind> {
    let index = core.code.index_of(entry).ok_or(FaultKind::InvalidPc { address: entry })?;
    if state.is_multiple_of(4) { Ok(index) } else { Err(FaultKind::Misaligned { address: state, width: 4 }) }
}
