//! Runs one context, passing it back and forth between compiled code and the interpreter.

use std::ops::ControlFlow::{self, Break, Continue};

use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{Csr, MainOp, Mode};
use ipujit_tile::{Context, Core, Stop, interp};

use crate::cache::{Gate, Start};
use crate::engine::Driver;
use crate::order::LONGEST_WINDOW;
use crate::runtime::{Entry, Exit};
use crate::site::Planned;
use crate::target::Variant;
use crate::{Path, Policy};

/// What passing from compiled code to the interpreter and back costs, in interpreted steps.
const HANDOVER_STEPS: u64 = 10;

/// So that a loop which declines on every trip costs no more than interpreting it.
const STEPS_AFTER_DECLINE: u64 = 64;

/// A window often ends in the middle of a block, or so few bundles from the end of a `rpt` loop.
const SHORT_REMAINDER: u32 = 24;
/// Even an eager policy gives such a remainder a function of its own only once it has cost so many steps.
const HOT_REMAINDERS: u32 = 10_000;

/// Who else may be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Company {
    None,
    /// Nobody now. But the code is that for windows, which saves compiling it twice.
    Departed,
    /// Others, before or after it in the same window.
    InWindow,
}

/// Why a context has paused.
pub(crate) enum Pause<'j> {
    Deadline,
    /// It stands at the top of a loop, and this plan holds for it.
    AtLoop(&'j Planned),
    /// Its next bundle [must wait its turn](must_wait_its_turn).
    OutOfTurn,
    Stopped(Stop),
}

/// Whether `op` touches something that other contexts use and that the journal does not cover.
pub(crate) fn must_wait_its_turn(op: &MainOp, mode: Mode) -> bool {
    match *op {
        // It faults if that worker is active.
        MainOp::PutCsr { csr, .. } if ipujit_tile::csr::based_worker(csr).is_some() => mode == Mode::Supervisor,
        MainOp::GetCsr { csr, .. } | MainOp::PutCsr { csr, .. } => {
            csr == Csr::DBG_DATA || (mode == Mode::Supervisor && matches!(csr, Csr::SSR | Csr::CR))
        }
        _ => matches!(op, MainOp::LoadWeights { .. } | MainOp::RunAll { .. }),
    }
}

impl<'j> Driver<'j, '_> {
    /// Runs the context's bundles before the cycle `deadline`, which is one of its turns. With `is_refused`, it stands at
    /// a loop that is not to be run from its plan.
    pub(crate) fn run_context(
        &mut self,
        core: &mut Core,
        deadline: u64,
        company: Company,
        mut is_refused: bool,
    ) -> Pause<'j> {
        let last_turn = core.context.turns() + turns_until(deadline, core.context);
        while core.context.turns() < last_turn {
            let (mode, before) = (core.context.id.mode(), core.context.steps);
            let variant = Variant::new(core.code, mode, core.context.fpu.mode, company != Company::None);
            let starts = self.jit.cache.starts(core.code, variant);
            let exit = self.run_compiled(core, (variant, starts), last_turn, company, std::mem::take(&mut is_refused));
            self.paths[Path::Compiled] += core.context.steps - before;
            let before = core.context.steps;
            let pause = match exit {
                Break(planned) => return Pause::AtLoop(planned),
                Continue(Exit::ExitedTrue) => return Pause::Stopped(Stop::Exit(true)),
                Continue(Exit::ExitedFalse) => return Pause::Stopped(Stop::Exit(false)),
                Continue(Exit::Interpret) => self.interpret(core, last_turn, company, |_, _| true),
                Continue(exit) => {
                    let patience = before + if exit == Exit::Decline { STEPS_AFTER_DECLINE } else { 0 };
                    let (policy, mut last) = (self.policy, before);
                    self.interpret(core, last_turn, company, |core, from| {
                        let context = &core.context;
                        let is_landmark = context.pc != from + 1 || starts[context.pc as usize].is_repeat;
                        is_landmark && context.steps >= patience && {
                            let spent = context.steps - std::mem::replace(&mut last, context.steps);
                            let site = starts[context.pc as usize].gate(context).and_then(Gate::site);
                            is_due(policy, starts, core, spent)
                                || site.is_some_and(|site| site.is_worth_a_plan(context))
                        }
                    })
                }
            };
            self.paths[Path::Interpreted] += core.context.steps - before;
            if let Some(pause) = pause {
                return pause;
            }
        }
        Pause::Deadline
    }

    /// Goes from one compiled function to the next, until a plan or the interpreter must take over.
    #[inline]
    fn run_compiled(
        &mut self,
        core: &mut Core,
        (variant, starts): (Variant, &'j [Start]),
        last_turn: u64,
        company: Company,
        mut is_refused: bool,
    ) -> ControlFlow<&'j Planned, Exit> {
        while let mut fuel @ 1.. = last_turn.saturating_sub(core.context.turns()).min(Entry::MOST_FUEL)
            && let Some(gate) = starts[core.context.pc as usize].gate(core.context)
        {
            let site = gate.site().filter(|site| site.is_worth_a_plan(core.context));
            let wanted = site.filter(|_| !is_refused);
            if let Some(planned) = wanted.and_then(|site| site.plan_for(self.jit, core.context, &core.shared.memory)) {
                return Break(planned);
            }
            is_refused = false;
            let Some(Some(entry)) = gate.entry.get().copied().or_else(|| self.compile(variant, core)) else { break };
            if company == Company::Departed {
                self.space.journal.restart(&core.shared.memory);
                fuel = fuel.min(LONGEST_WINDOW);
            }
            let (journal, refused) =
                (variant.keeps_journal.then_some(&mut self.space.journal), site.map(|_| core.context.pc));
            // SAFETY: the entry was compiled for this variant of `core.code`, and lives as long as the `Jit`.
            match unsafe { entry.run(core, fuel, journal, refused) } {
                Exit::Continue => {}
                exit => return Continue(exit),
            }
        }
        Continue(Exit::Spent)
    }

    /// Interprets until `leave`, which hears of each bundle that has run, says yes.
    #[inline]
    fn interpret(
        &mut self,
        core: &mut Core,
        last_turn: u64,
        company: Company,
        mut leave: impl FnMut(&Core, u32) -> bool,
    ) -> Option<Pause<'j>> {
        let bundles = &core.code.program().bundles;
        while core.context.turns() < last_turn {
            let pc = core.context.pc;
            if company == Company::InWindow {
                let op = bundles[pc as usize].main_op();
                if must_wait_its_turn(op, Mode::Worker) {
                    return Some(Pause::OutOfTurn);
                }
                self.space.journal.note(core, op, last_turn - core.context.turns());
            }
            if let Some(stop) = interp::step(core) {
                return Some(Pause::Stopped(stop));
            }
            if leave(core, pc) {
                break;
            }
        }
        None
    }

    /// Settles the entry at the context's `pc`, if that is due.
    #[cold]
    fn compile(&self, variant: Variant, core: &Core) -> Option<Option<Entry>> {
        let (cache, target, index) = (&self.jit.cache, self.jit.target(variant), core.context.pc as usize);
        let starts = cache.starts(core.code, variant);
        if is_due(self.policy, starts, core, HANDOVER_STEPS) {
            let compiled = match core.context.repeat.remaining {
                0 => cache.compile(target, index, matches!(self.policy, Policy::WhenHot(_))).map(drop),
                _ => cache.compile_resumed_loop(target, index),
            };
            // A user is better served by the interpreter than by an error, and the statistics count it.
            debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        }
        starts[index].gate(core.context)?.entry.get().copied()
    }
}

#[inline]
fn turns_until(deadline: u64, context: &Context) -> u64 {
    let cycles = deadline.saturating_sub(context.now());
    if context.id.as_worker().is_some() { cycles / ipujit_tile::ROUND } else { cycles }
}

/// Counts the steps `spent` on the way to the context's `pc`, and says whether compiled code should take over there.
#[inline]
fn is_due(policy: Policy, starts: &[Start], core: &Core, spent: u64) -> bool {
    let (context, index) = (&*core.context, core.context.pc as usize);
    let (start, repeat) = (&starts[index], context.repeat);
    let Some(gate) = start.gate(context) else { return false };
    let is_short_remainder = || (1..=SHORT_REMAINDER).contains(&(repeat.remaining * (repeat.end - repeat.first)));
    let hot = match policy {
        _ if gate.entry.get().is_some() => return true,
        Policy::WhenHot(hot) => hot,
        _ if is_short_remainder() || (repeat.remaining == 0 && start.is_compiled()) => HOT_REMAINDERS,
        Policy::Eager | Policy::Scripting => return true,
    };
    let coming = match *core.code.program().bundles[index].main_op() {
        MainOp::Repeat { count, bundles } => (context.operand(count) & REPEAT_COUNT_MASK) * u32::from(bundles),
        _ => 0,
    };
    start.warm((spent as u32).saturating_add(coming)) >= hot
}
