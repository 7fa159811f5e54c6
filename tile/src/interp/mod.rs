//! The reference interpreter.

mod access;
mod decode;
mod main_lane;
mod port;

use arrayvec::ArrayVec;
use decode::Flow;
pub(crate) use decode::{Decoded, decode};
use ipujit_ir::{MainOp, Mode};

use crate::timing::SUPERVISOR_TAKEN_BRANCH_STALLS;
use crate::{Context, Core, Engine, Event, FaultKind, Observer, Repeat, Stop};

/// The engine that defines what a program does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interpreter;

impl Engine for Interpreter {
    fn resume(&mut self, core: &mut Core) -> Stop {
        run_until(core, |_| false).expect("only a stop ends the run")
    }
}

/// The interpreter, telling an observer of all that it does.
#[derive(Debug)]
pub struct Observed<'a, O: ?Sized>(pub &'a mut O);

impl<O: Observer + ?Sized> Engine for Observed<'_, O> {
    fn resume(&mut self, core: &mut Core) -> Stop {
        loop {
            if self.0.has_seen_enough() {
                return Stop::Fault(FaultKind::Interrupted);
            }
            if core.context.steps >= core.limit_at {
                return Stop::Fault(FaultKind::StepLimit);
            }
            let (bundle, addresses) = (core.context.pc, addresses(core));
            self.0.before(core, &addresses);
            let stop = step(core);
            if !matches!(stop, Some(Stop::Fault(_))) {
                self.0.after(core, bundle, &addresses);
            }
            if let Some(stop) = stop {
                return stop;
            }
        }
    }

    fn event(&mut self, event: Event) {
        self.0.event(event);
    }
}

/// The address of each access that the bundle at `pc` is about to make, valid or not.
#[inline]
pub fn addresses(core: &Core) -> ArrayVec<u32, 3> {
    match core.code.program().bundles[core.context.pc as usize].main_op() {
        MainOp::Memory(accesses) => {
            accesses.iter().map(port::decode).map(|(form, port)| port.locate(form, core.context).0).collect()
        }
        MainOp::LoadWeights { .. } => [core.shared.weight_pointer].into_iter().collect(),
        _ => ArrayVec::new(),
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
