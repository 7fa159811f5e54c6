//! The reference interpreter.

mod access;
mod bundle;
mod decode;
mod main_lane;
mod observed;

pub use bundle::{Flow, addresses, execute};
pub(crate) use decode::{Decoded, decode};
use ipujit_ir::Mode;
pub use observed::Observed;

use crate::timing::SUPERVISOR_TAKEN_BRANCH_STALLS;
use crate::{Context, Core, Engine, Stop};

/// The engine that defines what a program does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interpreter;

impl Engine for Interpreter {}

/// Runs the bundle at `pc`, counts it and moves `pc` on. Gives what it asks of the scheduler, if anything.
#[inline]
pub fn step(core: &mut Core) -> Option<Stop> {
    let (pc, mode) = (core.context.pc, core.context.id.mode());
    let stalls = core.code.stalls(pc, mode);
    let flow = match execute(core) {
        Ok(flow) => flow,
        Err(fault) => return Some(Stop::Fault(fault)),
    };
    let context = &mut *core.context;
    context.steps += 1;
    context.stalls += stalls;
    if mode == Mode::Supervisor && matches!(flow, Flow::Branch(_) | Flow::Stop(Stop::Return)) {
        context.stalls += SUPERVISOR_TAKEN_BRANCH_STALLS;
    }
    context.pc = pc + 1;
    match flow {
        Flow::Next => loop_back(context),
        Flow::Skip(body) => context.pc += u32::from(body),
        Flow::Branch(target) => context.pc = target,
        Flow::Stop(stop) => return Some(stop),
    }
    None
}

/// At the end of a `rpt` body, starts the next trip if there is one.
#[inline]
fn loop_back(context: &mut Context) {
    let repeat = &mut context.repeat;
    if context.pc == repeat.end && repeat.remaining != 0 {
        repeat.remaining -= 1;
        if repeat.remaining != 0 {
            context.pc = repeat.first;
        }
    }
}
