//! The reference interpreter.

mod access;
mod decode;
mod main_lane;

use arrayvec::ArrayVec;
pub(crate) use decode::{Decoded, decode};
use ipujit_ir::{MainOp, Mode};
use main_lane::Flow;

use crate::timing::SUPERVISOR_TAKEN_BRANCH_STALLS;
use crate::{Core, Engine, Event, FaultKind, Observer, Repeat, Stop};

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
        MainOp::Memory(accesses) => accesses.iter().map(|access| access::locate(core.context, access).0).collect(),
        MainOp::LoadWeights { .. } => [core.shared.weight_pointer].into_iter().collect(),
        _ => ArrayVec::new(),
    }
}

/// Runs the bundle at `pc`, and says whether that ends the turn.
pub fn step(core: &mut Core) -> Option<Stop> {
    advance(core, core.code.decoded(core.context.id.mode())).err()
}

/// Runs until the turn ends, or until `leave` says yes, which gives `None`.
///
/// `leave` is asked after each taken branch, each loop-back of a `rpt`, and each arrival at a `rpt`. So at
/// least one bundle runs first.
pub fn run_until(core: &mut Core, mut leave: impl FnMut(&Core) -> bool) -> Option<Stop> {
    let bundles = core.code.decoded(core.context.id.mode());
    // A local copy lets the compiler keep its fields in registers.
    let core = &mut Core { context: core.context, shared: core.shared, ..*core };
    loop {
        let jumped = match advance(core, bundles) {
            Ok(jumped) => jumped,
            Err(stop) => return Some(stop),
        };
        let pc = core.context.pc;
        if (jumped || bundles.get(pc as usize).is_some_and(Decoded::is_repeat)) && leave(core) {
            return None;
        }
    }
}

/// Runs one bundle, counts it and moves `pc` on. Gives whether `pc` jumped.
#[inline(always)]
fn advance(core: &mut Core, bundles: &[Decoded]) -> Result<bool, Stop> {
    if core.context.steps >= core.limit_at {
        return Err(Stop::Fault(FaultKind::StepLimit));
    }
    let pc = core.context.pc;
    let bundle = &bundles[pc as usize];
    let flow = main_lane::execute(core, bundle).map_err(Stop::Fault)?;

    let context = &mut *core.context;
    context.steps += 1;
    context.stalls += u64::from(bundle.stalls);
    context.pc = pc + 1;
    if matches!(flow, Flow::Branch(_) | Flow::Stop(Stop::Return)) && context.id.mode() == Mode::Supervisor {
        context.stalls += SUPERVISOR_TAKEN_BRANCH_STALLS;
    }
    match flow {
        Flow::Next if context.pc != context.repeat.end => Ok(false),
        Flow::Next if context.repeat.remaining > 1 => {
            context.repeat.remaining -= 1;
            context.pc = context.repeat.first;
            Ok(true)
        }
        Flow::Next => {
            context.repeat = Repeat::default();
            Ok(false)
        }
        Flow::Skip(bundles) => {
            context.pc += u32::from(bundles);
            Ok(false)
        }
        Flow::Branch(target) => {
            context.pc = target;
            if target <= pc && context.steps >= core.yield_at { Err(Stop::Yield) } else { Ok(true) }
        }
        Flow::Stop(stop) => Err(stop),
    }
}
