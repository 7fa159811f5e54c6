//! Runs a context's turn, passing it back and forth between compiled code and the interpreter.

use ipujit_ir::MainOp;
use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_tile::{Core, Engine, Interpreter, Stop, interp};

use crate::Jit;
use crate::cache::Start;
use crate::host::float_mode;
use crate::region::UNCHECKED_STEPS;
use crate::runtime::Exit;
use crate::target::{Target, Variant};

/// What passing from compiled code to the interpreter and back costs, in interpreted steps.
const HANDOVER_STEPS: u64 = 10;

/// So that a loop which declines on every trip costs no more than interpreting it.
const STEPS_AFTER_DECLINE: u64 = 64;

/// When code is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// When it is first reached.
    Eager,
    /// Once the interpreter has spent this many steps on it, and without the paths that it has never taken.
    WhenHot(u32),
}

impl Policy {
    /// Waits until interpreting a loop has cost about as much as compiling it will.
    pub const AUTO: Self = Self::WhenHot(120_000);
}

pub(crate) struct JitEngine<'a> {
    pub(crate) jit: &'a Jit,
    pub(crate) policy: Policy,
}

impl Engine for JitEngine<'_> {
    fn resume(&mut self, core: &mut Core) -> Stop {
        assert!(std::ptr::eq(core.code, &*self.jit.code), "a JIT runs only the code that it was made for");
        float_mode::preserving(|| self.run(core))
    }
}

impl JitEngine<'_> {
    fn run(&self, core: &mut Core) -> Stop {
        // Only the interpreter stops exactly at the limit.
        while core.limit_at.saturating_sub(core.context.steps) > UNCHECKED_STEPS as u64 {
            let target = self.jit.target(Variant::of(core));
            let starts = self.jit.cache.starts(&target);
            let interpret = |core: &mut Core, at_least: u64| {
                let (until, mut last) = (core.context.steps + at_least, core.context.steps);
                interp::run_until(core, |core| {
                    let spent = core.context.steps - std::mem::replace(&mut last, core.context.steps);
                    core.context.steps >= until && self.arrive(starts, core, spent)
                })
            };
            let stop = match self.enter(target, starts, core) {
                None => interpret(core, 0),
                Some(Exit::Continue) => None,
                Some(Exit::Backward) => (core.context.steps >= core.yield_at).then_some(Stop::Yield),
                Some(Exit::Interpret) => interp::step(core),
                Some(Exit::Decline) => interpret(core, STEPS_AFTER_DECLINE),
            };
            if let Some(stop) = stop {
                return stop;
            }
        }
        Interpreter.resume(core)
    }

    /// Runs compiled code from the context's `pc`, if there is any or should be.
    fn enter(&self, target: Target, starts: &[Start], core: &mut Core) -> Option<Exit> {
        let index = core.context.pc as usize;
        if !self.arrive(starts, core, HANDOVER_STEPS) {
            return None;
        }
        if starts[index].entry.get().is_none() {
            let compiled = self.jit.cache.compile(target, index, self.policy != Policy::Eager);
            // A user is better served by the interpreter than by an error, and the statistics count it.
            debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        }
        // SAFETY: the entry was compiled for this variant of `core.code`, and lives as long as the `Jit`.
        Some(starts[index].entry.get()?.map_or(Exit::Interpret, |entry| unsafe { entry.run(core) }))
    }

    /// Counts the steps `spent` on the way to the context's `pc`, and says whether compiled code should take over there.
    #[inline]
    fn arrive(&self, starts: &[Start], core: &Core, spent: u64) -> bool {
        let (context, index) = (&core.context, core.context.pc as usize);
        // A loop is entered only at its `rpt`.
        if context.repeat.remaining != 0 {
            return false;
        }
        let start = &starts[index];
        let (Policy::WhenHot(hot), None) = (self.policy, start.entry.get()) else { return true };
        let coming = match *core.code.program().bundles[index].main_op() {
            MainOp::Repeat { count, bundles } => (context.operand(count) & REPEAT_COUNT_MASK) * u32::from(bundles),
            _ => 0,
        };
        start.warm(spent as u32 + coming);
        start.heat() >= hot
    }
}
