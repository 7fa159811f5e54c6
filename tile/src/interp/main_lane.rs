//! The meaning of each operation of the main lane, and of a bundle as a whole.
//!
//! Each operation reads its sources and finds its faults, then lets the auxiliary lane run, and then writes. So both
//! lanes see the old registers, and a fault in either leaves everything as it was.

use ipujit_ir::layout::{MEMORY_BASE, REPEAT_COUNT_MASK, RETURN_ADDRESS};
use ipujit_ir::{Bundle, Condition, IntOp, MReg, MainOp, Mode};

use super::decode::{Action, Aux, Outcome, Source, action};
use super::{Flow, access};
use crate::{Context, Core, FaultKind, Repeat, Stop, csr, number};

/// The zone of `sync` that covers this tile's workers alone.
const LOCAL_SYNC_ZONE: u32 = 2;

/// What a legal bundle does. The supervisor's own operations never have an auxiliary half.
pub(super) fn action_for(bundle: &Bundle, aux: impl Aux) -> Action {
    match *bundle.main_op() {
        MainOp::Nop => action(move |core| aux.run(core).map(|()| Flow::Next)),
        MainOp::Int { op, dst, x, y } => int(op, dst, x.into(), y.into(), aux),
        MainOp::IntUnary { op, dst, x } => assign(dst, aux, move |context| number::int_unary(op, context.get(x))),
        MainOp::Permute { pattern, dst, x, y } => assign(dst, aux, move |context| {
            number::permute(pattern, context.get(x).into(), context.get(y).into()) as u32
        }),
        MainOp::MoveIf { dst, test, x } => {
            assign(dst, aux, move |context| context.get(if context.get(test) != 0 { x } else { dst }))
        }
        MainOp::FromAux { dst, x } => assign(dst, aux, move |context| context.read(x)),
        MainOp::GetCsr { dst, csr } => action(move |core| finish(dst, csr::read(core, csr)?, &aux, core)),
        MainOp::PutCsr { csr, x } => action(move |core| {
            aux.run(core)?;
            csr::write(core, csr, core.context.get(x));
            Ok(Flow::Next)
        }),
        MainOp::Pack { dst, addresses } => action(move |core| {
            aux.run(core)?;
            core.context.set_pair(dst, number::pack(addresses.map(|address| core.context.get(address))));
            Ok(Flow::Next)
        }),
        MainOp::Memory(ref accesses) => access::action_for(accesses, aux),
        MainOp::LoadWeights { first, count } => action(move |core| access::load_weights(core.shared, first, count)),
        MainOp::Branch { when, target } => branch(when, target.into(), aux),
        MainOp::Call { link, target } => call(link, bundle.end(), target, aux),
        MainOp::Repeat { count, bundles } => repeat(count.into(), bundles, aux),
        MainOp::Exit { status } => {
            action(move |core| aux.run(core).map(|()| Flow::Stop(Stop::Exit(holds(core.context, status)))))
        }
        MainOp::Run { entry, state, offset } => action(move |core| {
            let state = MEMORY_BASE.wrapping_add(core.context.get(state)).wrapping_add(offset);
            Ok(Flow::Stop(Stop::Run { entry: check_launch(core, entry, state)?, state }))
        }),
        MainOp::RunAll { entry, state, stride } => action(move |core| {
            if core.shared.active.contains(&true) {
                return Err(FaultKind::WorkersActive);
            }
            let state = core.context.get(state);
            Ok(Flow::Stop(Stop::RunAll { entry: check_launch(core, entry, state)?, state, stride }))
        }),
        MainOp::Sync { zone: LOCAL_SYNC_ZONE } => action(|_| Ok(Flow::Stop(Stop::Sync))),
        MainOp::Sync { .. } => action(|_| Err(FaultKind::UnsupportedSync)),
        MainOp::Fail(failure) => action(move |_| Err(failure.into())),
    }
}

fn assign(dst: MReg, aux: impl Aux, value: impl Fn(&Context) -> u32 + Send + Sync + 'static) -> Action {
    action(move |core| finish(dst, value(core.context), &aux, core))
}

#[inline(always)]
fn finish(dst: MReg, value: u32, aux: &impl Aux, core: &mut Core) -> Outcome {
    aux.run(core)?;
    core.context.set(dst, value);
    Ok(Flow::Next)
}

fn int(op: IntOp, dst: MReg, x: Source, y: Source, aux: impl Aux) -> Action {
    use IntOp::*;
    specialise!(
        op,
        OP: IntOp = [Add, Sub, Mul, And, Or, ShiftLeft, ShiftRight, Equal] => {
            assign(dst, aux, move |context| number::int(OP, x.read(context), y.read(context)))
        },
        else assign(dst, aux, move |context| number::int(op, x.read(context), y.read(context)))
    )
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

fn branch(when: Condition, target: Source, aux: impl Aux) -> Action {
    action(move |core| {
        if !holds(core.context, when) {
            return aux.run(core).map(|()| Flow::Next);
        }
        let index = destination(core, target.read(core.context))?;
        aux.run(core)?;
        if let Condition::CountDown(counter) = when {
            core.context.set(counter, core.context.get(counter) - 1);
        }
        Ok(index.map_or(Flow::Stop(Stop::Return), Flow::Branch))
    })
}

fn call(link: MReg, next: u32, target: u32, aux: impl Aux) -> Action {
    action(move |core| {
        let index = destination(core, target)?;
        finish(link, next, &aux, core)?;
        Ok(index.map_or(Flow::Stop(Stop::Return), Flow::Branch))
    })
}

/// The index of the bundle at `address`, or none for the supervisor's return.
#[inline(always)]
fn destination(core: &Core, address: u32) -> Result<Option<u32>, FaultKind> {
    match core.code.index_of(address) {
        Some(index) => Ok(Some(index)),
        None if address == RETURN_ADDRESS && core.context.id.mode() == Mode::Supervisor => Ok(None),
        None => Err(FaultKind::InvalidPc { address }),
    }
}

fn repeat(count: Source, bundles: u16, aux: impl Aux) -> Action {
    action(move |core| {
        aux.run(core)?;
        let (remaining, first) = (count.read(core.context) & REPEAT_COUNT_MASK, core.context.pc + 1);
        if remaining == 0 {
            return Ok(Flow::Skip(bundles));
        }
        core.context.repeat = Repeat { remaining, first, end: first + u32::from(bundles) };
        Ok(Flow::Next)
    })
}

/// Gives the index of a new worker's first bundle.
fn check_launch(core: &Core, entry: MReg, state: u32) -> Result<u32, FaultKind> {
    let address = core.context.get(entry);
    let index = core.code.index_of(address).ok_or(FaultKind::InvalidPc { address })?;
    if state.is_multiple_of(4) { Ok(index) } else { Err(FaultKind::Misaligned { address: state, width: 4 }) }
}
