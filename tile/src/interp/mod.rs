//! The reference interpreter.

mod access;
mod decode;
mod main_lane;
mod observed;
mod port;

use decode::Flow;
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
            Progress::AtLandmark if leave(core) || run_whole_trips(core, bundles, &mut leave) => return None,
            Progress::AtLandmark | Progress::Onward => {}
        }
    }
}

/// At the top of a `rpt` body, runs trips and counts each at once, which is quicker. The last trip, and one that meets
/// a fault or the step limit, are left to [`advance`]. Gives whether `leave` said yes.
#[inline(always)]
fn run_whole_trips(core: &mut Core, bundles: &[Decoded], leave: &mut impl FnMut(&Core) -> bool) -> bool {
    let Repeat { remaining, first, end } = core.context.repeat;
    if remaining <= 1 {
        return false;
    }
    let cost = |run: &[Decoded]| (run.len() as u64, run.iter().map(|bundle| u64::from(bundle.stalls)).sum::<u64>());
    let body = &bundles[first as usize..end as usize];
    let (steps, stalls) = cost(body);
    let trips = u64::from(remaining - 1).min((core.limit_at - core.context.steps) / steps);
    for _ in 0..trips {
        if let Some(done) = body.iter().position(|bundle| !matches!((bundle.action)(core), Ok(Flow::Next))) {
            let (steps, stalls) = cost(&body[..done]);
            core.context.steps += steps;
            core.context.stalls += stalls;
            core.context.pc += done as u32;
            return false;
        }
        core.context.steps += steps;
        core.context.stalls += stalls;
        core.context.repeat.remaining -= 1;
        if leave(core) {
            return true;
        }
    }
    false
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
    let outcome = (bundle.action)(core);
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
