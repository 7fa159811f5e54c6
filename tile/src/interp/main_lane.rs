//! The meaning of each operation of the main lane.
//!
//! Each operation reads its sources and finds its faults, then lets the auxiliary lane run, and then writes. So both
//! lanes see the old registers, and a fault in either leaves everything as it was.

use ipujit_ir::layout::{MEMORY_BASE, REPEAT_COUNT_MASK, RETURN_ADDRESS};
use ipujit_ir::{AuxOp, Condition, MReg, MainOp, Mode};

use super::{Flow, access};
use crate::{Context, Core, FaultKind, Repeat, Stop, aux_lane, csr, number};

/// The zone of `sync` that covers this tile's workers alone.
const LOCAL_SYNC_ZONE: u32 = 2;

/// Runs a legal bundle. The supervisor's own operations never have an auxiliary half.
#[inline(always)]
pub(super) fn execute(op: &MainOp, aux: &AuxOp, core: &mut Core) -> Result<Flow, FaultKind> {
    let context = &*core.context;
    match *op {
        MainOp::Nop => run_aux(aux, core)?,
        MainOp::Int { op, dst, x, y } => {
            assign(dst, number::int(op, context.operand(x), context.operand(y)), aux, core)?
        }
        MainOp::IntUnary { op, dst, x } => assign(dst, number::int_unary(op, context.get(x)), aux, core)?,
        MainOp::Permute { pattern, dst, x, y } => {
            assign(dst, number::permute(pattern, context.get(x).into(), context.get(y).into()) as u32, aux, core)?;
        }
        MainOp::MoveIf { dst, test, x } => {
            assign(dst, context.get(if context.get(test) != 0 { x } else { dst }), aux, core)?;
        }
        MainOp::FromAux { dst, x } => assign(dst, context.read(x), aux, core)?,
        MainOp::Pack { dst, addresses } => {
            let pair = number::pack(addresses.map(|address| context.get(address)));
            run_aux(aux, core)?;
            core.context.set_pair(dst, pair);
        }
        MainOp::Memory(ref accesses) => access::execute(accesses, aux, core)?,
        MainOp::LoadWeights { first, count } => access::load_weights(core.shared, first, count)?,
        MainOp::GetCsr { dst, csr } => assign(dst, csr::read(core, csr)?, aux, core)?,
        MainOp::PutCsr { csr, .. } if csr::based_worker(csr).is_some_and(|worker| core.shared.active[worker]) => {
            return Err(FaultKind::ActiveWorkerBase);
        }
        MainOp::PutCsr { csr, x } => {
            let value = context.get(x);
            run_aux(aux, core)?;
            csr::write(core, csr, value);
        }
        MainOp::Branch { when, .. } if !holds(context, when) => run_aux(aux, core)?,
        MainOp::Branch { when, target } => {
            let flow = jump(core, context.operand(target))?;
            match when {
                Condition::CountDown(counter) => assign(counter, context.get(counter) - 1, aux, core)?,
                _ => run_aux(aux, core)?,
            }
            return Ok(flow);
        }
        MainOp::Call { link, target } => {
            let flow = jump(core, target)?;
            assign(link, core.code.program().bundles[context.pc as usize].end(), aux, core)?;
            return Ok(flow);
        }
        MainOp::Repeat { count, bundles } => {
            let (remaining, first) = (context.operand(count) & REPEAT_COUNT_MASK, context.pc + 1);
            run_aux(aux, core)?;
            if remaining == 0 {
                return Ok(Flow::Skip(bundles));
            }
            core.context.repeat = Repeat { remaining, first, end: first + u32::from(bundles) };
        }
        MainOp::Exit { status } => {
            let status = holds(context, status);
            run_aux(aux, core)?;
            return Ok(Flow::Stop(Stop::Exit(status)));
        }
        MainOp::Run { entry, state, offset } => {
            let state = MEMORY_BASE.wrapping_add(context.get(state)).wrapping_add(offset);
            return Ok(Flow::Stop(Stop::Run { entry: check_launch(core, entry, state)?, state }));
        }
        MainOp::RunAll { .. } if core.shared.active.contains(&true) => return Err(FaultKind::WorkersActive),
        MainOp::RunAll { entry, state, stride } => {
            let state = context.get(state);
            return Ok(Flow::Stop(Stop::RunAll { entry: check_launch(core, entry, state)?, state, stride }));
        }
        MainOp::Sync { zone: LOCAL_SYNC_ZONE } => return Ok(Flow::Stop(Stop::Sync)),
        MainOp::Sync { .. } => return Err(FaultKind::UnsupportedSync),
        MainOp::Host(call) => {
            run_aux(aux, core)?;
            number::host_call(call, core.context);
        }
        MainOp::Fail(failure) => return Err(failure.into()),
    }
    Ok(Flow::Next)
}

#[inline]
pub(super) fn run_aux(aux: &AuxOp, core: &mut Core) -> Result<(), FaultKind> {
    aux_lane::execute(aux, core.context, &mut core.shared.weights)
}

/// Lets the auxiliary lane run, and then writes `dst`.
#[inline]
fn assign(dst: MReg, value: u32, aux: &AuxOp, core: &mut Core) -> Result<(), FaultKind> {
    run_aux(aux, core)?;
    core.context.set(dst, value);
    Ok(())
}

#[inline]
fn holds(context: &Context, condition: Condition) -> bool {
    match condition {
        Condition::Always => true,
        Condition::Zero(test) => context.get(test) == 0,
        Condition::NonZero(test) | Condition::CountDown(test) => context.get(test) != 0,
        Condition::Negative(test) => (context.get(test) as i32) < 0,
        Condition::NonNegative(test) => (context.get(test) as i32) >= 0,
    }
}

/// Where a taken branch to `address` leads.
#[inline]
fn jump(core: &Core, address: u32) -> Result<Flow, FaultKind> {
    match core.code.index_of(address) {
        Some(index) => Ok(Flow::Branch(index)),
        None if address == RETURN_ADDRESS && core.context.id.mode() == Mode::Supervisor => Ok(Flow::Stop(Stop::Return)),
        None => Err(FaultKind::InvalidPc { address }),
    }
}

/// Gives the index of a new worker's first bundle.
fn check_launch(core: &Core, entry: MReg, state: u32) -> Result<u32, FaultKind> {
    let address = core.context.get(entry);
    let index = core.code.index_of(address).ok_or(FaultKind::InvalidPc { address })?;
    if state.is_multiple_of(4) { Ok(index) } else { Err(FaultKind::Misaligned { address: state, width: 4 }) }
}
