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
#[inline(always)]
pub fn step(core: &mut Core) -> Option<Stop> {
    let (pc, mode) = (core.context.pc, core.context.id.mode());
    let stalls = core.code.stalls(pc, mode);
    let outcome = execute(core);
    let context = &mut *core.context;
    let mut count = |next: u32, is_taken: bool| {
        let refill = if is_taken && mode == Mode::Supervisor { SUPERVISOR_TAKEN_BRANCH_STALLS } else { 0 };
        context.steps += 1;
        context.stalls += stalls + refill;
        context.pc = next;
    };
    match outcome {
        Ok(Flow::Next) => {
            count(pc + 1, false);
            loop_back(context);
        }
        Ok(Flow::Branch(target)) => count(target, true),
        Ok(Flow::Skip(body)) => count(pc + 1 + u32::from(body), false),
        Ok(Flow::Stop(stop)) => {
            count(pc + 1, stop == Stop::Return);
            return Some(stop);
        }
        Err(fault) => return Some(Stop::Fault(fault)),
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
