//! Runs a context's turn, passing it back and forth between compiled code and the interpreter.

use ipujit_ir::MainOp;
use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_tile::{Core, Engine, Fault, Interpreter, Run, Stop, interp};

use crate::Jit;
use crate::cache::Start;
use crate::host::float_mode;
use crate::region::UNCHECKED_STEPS;
use crate::runtime::Exit;
use crate::target::{Target, Variant};

/// What passing from compiled code to the interpreter and back costs, in interpreted steps.
const HANDOVER_STEPS: u64 = 10;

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
    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        assert!(std::ptr::eq(run.code, &*self.jit.code), "a JIT runs only the code that it was made for");
        let Some(id) = run.alone().filter(|_| steps > UNCHECKED_STEPS as u64) else {
            return run.step(&mut Interpreter, steps.min(64));
        };
        let limit = run.tile.context(id).steps + steps;
        let stop = float_mode::preserving(|| self.run(&mut run.core(id), limit));
        stop.map_or(Ok(()), |stop| run.act_on(stop, id, self))
    }
}

impl JitEngine<'_> {
    fn run(&self, core: &mut Core, limit: u64) -> Option<Stop> {
        // Only the interpreter stops exactly at the limit.
        while limit - core.context.steps > UNCHECKED_STEPS as u64 {
            let target = self.jit.target(Variant::of(core));
            if self.enter(target, self.jit.cache.starts(&target), core, limit) != Some(Exit::Continue)
                && core.context.steps < limit
                && let Some(stop) = interp::step(core)
            {
                return Some(stop);
            }
        }
        None
    }

    /// Runs compiled code from the context's `pc`, if there is any or should be.
    fn enter(&self, target: Target, starts: &[Start], core: &mut Core, limit: u64) -> Option<Exit> {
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
        Some(starts[index].entry.get()?.map_or(Exit::Interpret, |entry| unsafe { entry.run(core, limit) }))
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
