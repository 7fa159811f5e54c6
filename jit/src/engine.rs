//! Runs a context's turn, passing it back and forth between compiled code and the interpreter.

use ipujit_ir::MainOp;
use ipujit_tile::{Core, Engine, Stop, interp};

use crate::Jit;
use crate::cache::Start;
use crate::runtime::Exit;
use crate::target::{Target, Variant};

/// Arrivals at a bundle after which compiling it has cost about as much as interpreting it so far.
const HOT: u32 = 6000;

/// When code is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// When it is first reached.
    Eager,
    /// Once the interpreter has run it often, and without the paths that it has never taken.
    WhenHot,
}

pub(crate) struct JitEngine<'a> {
    pub(crate) jit: &'a Jit,
    pub(crate) policy: Policy,
}

impl Engine for JitEngine<'_> {
    fn resume(&mut self, core: &mut Core) -> Stop {
        assert!(std::ptr::eq(core.code, &*self.jit.code), "a JIT runs only the code that it was made for");
        loop {
            let target = self.jit.target(Variant::of(core));
            let stop = match self.enter(target, core) {
                Exit::Continue => None,
                Exit::Backward => (core.context.steps >= core.yield_at).then_some(Stop::Yield),
                Exit::Interpret => interp::step(core),
                Exit::Decline => {
                    let starts = self.jit.cache.starts(&target);
                    interp::run_until(core, |core| self.arrive(&target, starts, core.context.pc as usize))
                }
            };
            if let Some(stop) = stop {
                return stop;
            }
        }
    }
}

impl JitEngine<'_> {
    /// Runs compiled code from the context's `pc`, if there is any or should be.
    fn enter(&self, target: Target, core: &mut Core) -> Exit {
        let index = core.context.pc as usize;
        let start = &self.jit.cache.starts(&target)[index];
        if core.context.repeat.remaining != 0 {
            return Exit::Decline;
        }
        if start.entry.get().is_none() && self.wants(start) {
            let compiled = self.jit.cache.compile(target, index, self.policy == Policy::WhenHot);
            // A user is better served by the interpreter than by an error, and the statistics count it.
            debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        }
        match start.entry.get() {
            // SAFETY: the entry was compiled for this variant of `core.code`, and lives as long as the `Jit`.
            Some(Some(entry)) => unsafe { entry.run(core) },
            Some(None) => Exit::Interpret,
            None => Exit::Decline,
        }
    }

    /// Whether the interpreter should hand over at bundle `index`.
    fn arrive(&self, target: &Target, starts: &[Start], index: usize) -> bool {
        // A loop is entered only at its `rpt`, so that is what its trips warm.
        if index > 0 && matches!(target.bundle(index - 1).main_op(), MainOp::Repeat { .. }) {
            self.wants(&starts[index - 1]);
            return false;
        }
        self.wants(&starts[index])
    }

    /// Counts an arrival at `start`, and says whether it should run compiled.
    fn wants(&self, start: &Start) -> bool {
        let is_due = self.policy == Policy::Eager || start.entry.get().is_some() || start.heat() >= HOT;
        if !is_due {
            start.warm();
        }
        is_due
    }
}
