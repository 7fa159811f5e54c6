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
use crate::{Context, Core, Engine, FaultKind, Repeat, Stop};

/// The engine that defines what a program does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interpreter;

impl Engine for Interpreter {
    fn resume(&mut self, core: &mut Core) -> Stop {
        run_until(core, |_| false).expect("only a stop ends the run")
    }
}

/// Runs the bundle at `pc`, and says whether that ends the turn.
pub fn step(core: &mut Core) -> Option<Stop> {
    let mut stop = None;
    advance(core, core.code.decoded(core.context.id.mode()), &mut stop);
    stop
}

/// Runs until the turn ends, or until `leave` says yes, which gives `None`.
///
/// `leave` is asked after each taken branch, each loop-back of a `rpt`, and each arrival at a `rpt`. So at
/// least one bundle runs first.
pub fn run_until(core: &mut Core, mut leave: impl FnMut(&Core) -> bool) -> Option<Stop> {
    let (bundles, mut stop) = (core.code.decoded(core.context.id.mode()), None);
    loop {
        match advance(core, bundles, &mut stop) {
            Progress::Stopped => return stop,
            Progress::AtLandmark if leave(core) => return None,
            Progress::AtLandmark | Progress::Onward => {}
        }
    }
}

enum Progress {
    Onward,
    /// At a place where [`run_until`] asks its caller.
    AtLandmark,
    Stopped,
}

/// Runs one bundle, counts it and moves `pc` on. A stop is put aside, which keeps it off the common path.
#[inline(always)]
fn advance(core: &mut Core, bundles: &[Decoded], stop: &mut Option<Stop>) -> Progress {
    let mut end_turn = |reason| {
        *stop = Some(reason);
        Progress::Stopped
    };
    if core.context.steps >= core.limit_at {
        return end_turn(Stop::Fault(FaultKind::StepLimit));
    }
    let pc = core.context.pc;
    let bundle = &bundles[pc as usize];
    let outcome = execute(core);
    let context = &mut *core.context;
    let mut complete = |next, taken: bool| {
        context.steps += 1;
        if bundle.stalls != 0 {
            context.stalls += u64::from(bundle.stalls);
        }
        if taken && context.id.mode() == Mode::Supervisor {
            context.stalls += SUPERVISOR_TAKEN_BRANCH_STALLS;
        }
        context.pc = next;
    };
    if let Ok(Flow::Next) = outcome {
        complete(pc + 1, false);
        return if loop_back(context) || bundle.precedes_repeat { Progress::AtLandmark } else { Progress::Onward };
    }
    std::hint::cold_path();
    match outcome {
        Ok(Flow::Branch(target)) => {
            complete(target, true);
            if target <= pc && context.steps >= core.yield_at { end_turn(Stop::Yield) } else { Progress::AtLandmark }
        }
        Ok(Flow::Skip(length)) => {
            let last = pc + u32::from(length);
            complete(last + 1, false);
            if bundles[last as usize].precedes_repeat { Progress::AtLandmark } else { Progress::Onward }
        }
        Ok(Flow::Stop(reason)) => {
            complete(pc + 1, reason == Stop::Return);
            end_turn(reason)
        }
        Err(fault) => end_turn(Stop::Fault(fault)),
        Ok(Flow::Next) => unreachable!("it is dealt with above"),
    }
}

/// At the end of a `rpt` body, starts the next trip if there is one.
#[inline(always)]
fn loop_back(context: &mut Context) -> bool {
    let repeat = &mut context.repeat;
    if context.pc != repeat.end {
        return false;
    }
    if repeat.remaining == 1 {
        *repeat = Repeat::default();
        return false;
    }
    repeat.remaining -= 1;
    context.pc = repeat.first;
    true
}
