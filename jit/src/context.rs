//! Runs one context, passing it back and forth between compiled code and the interpreter.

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

/// So few bundles at the end of a `rpt` loop are not worth a function of their own, even to an eager policy,
const SHORT_REMAINDER: u32 = 24;
/// until they have cost so many steps.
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
        while core.context.now() < deadline {
            let (jit, context, before) = (self.jit, &*core.context, core.context.steps);
            let variant = Variant::new(core.code, context.id.mode(), context.fpu.mode, company != Company::None);
            let starts = jit.cache.starts(core.code, variant);
            let (gate, mut refused) = (starts[context.pc as usize].gate(context), None);
            if let Some(site) = gate.and_then(Gate::site).filter(|site| site.is_worth_a_plan(context)) {
                match (!is_refused).then(|| site.plan_for(jit, context, &core.shared.memory)).flatten() {
                    Some(planned) => return Pause::AtLoop(planned),
                    None => refused = Some(context.pc),
                }
            }
            is_refused = false;
            let entry = gate.and_then(|gate| gate.entry.get().copied().or_else(|| self.compile(variant, core)));
            let exit = entry.flatten().map(|entry| {
                let mut fuel = turns_until(deadline, core.context).min(Entry::MOST_FUEL);
                if company == Company::Departed {
                    self.space.journal.restart(&core.shared.memory);
                    fuel = fuel.min(LONGEST_WINDOW);
                }
                // SAFETY: the entry was compiled for this variant of `core.code`, and lives as long as the `Jit`.
                unsafe { entry.run(core, fuel, variant.keeps_journal.then_some(&mut self.space.journal), refused) }
            });
            self.paths[Path::Compiled] += core.context.steps - before;
            let before = core.context.steps;
            let pause = match exit {
                Some(Exit::Continue) => None,
                Some(Exit::Interpret) => self.interpret(core, deadline, company, |_, _| true),
                Some(Exit::Spent | Exit::Decline) | None => {
                    let patience = before + if exit == Some(Exit::Decline) { STEPS_AFTER_DECLINE } else { 0 };
                    let (policy, mut last) = (self.policy, before);
                    self.interpret(core, deadline, company, |core, from| {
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

    /// Interprets until `leave`, which hears of each bundle that has run, says yes.
    #[inline]
    fn interpret(
        &mut self,
        core: &mut Core,
        deadline: u64,
        company: Company,
        mut leave: impl FnMut(&Core, u32) -> bool,
    ) -> Option<Pause<'j>> {
        let bundles = &core.code.program().bundles;
        let last_turn = core.context.turns() + turns_until(deadline, core.context);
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
                0 => cache.compile(target, index, self.policy != Policy::Eager).map(drop),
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
        Policy::Eager if is_short_remainder() => HOT_REMAINDERS,
        Policy::Eager => return true,
    };
    let coming = match *core.code.program().bundles[index].main_op() {
        MainOp::Repeat { count, bundles } => (context.operand(count) & REPEAT_COUNT_MASK) * u32::from(bundles),
        _ => 0,
    };
    start.warm((spent as u32).saturating_add(coming)) >= hot
}
