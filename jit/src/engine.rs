//! Moves a launch on by the quickest way that keeps the hardware's order.

use std::cell::Cell;

use ipujit_ir::Mode;
use ipujit_tile::{ContextId, Engine, Fault, Interpreter, Run, VertexKind};

use crate::context::{Company, Pause};
use crate::order::{AtLoop, Dice, Journal, Meetings, Pace, prove};
use crate::wide::Scratch;
use crate::{Jit, Optimisation, Paths};

/// The last steps that a call is allowed are stepped, so that it ends exactly where the interpreter would.
const LAST_STEPS: u64 = 16;

/// When code is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// When it is first reached.
    Eager,
    /// Once the interpreter has spent this many steps on it, or is [forecast](Engine::forecast) to, and without the paths that it has never taken.
    WhenHot(u32),
    /// Like `Eager`, and every launch gets a script if it can, whether or not that pays. It is for tests and listings.
    Scripting,
}

impl Policy {
    /// Waits until interpreting a loop has cost about as much as compiling it will.
    pub const AUTO: Self = Self::WhenHot(120_000);
}

pub(crate) struct JitEngine<'j> {
    pub(crate) jit: &'j Jit,
    pub(crate) policy: Policy,
    pub(crate) paths: Paths,
    pub(crate) forecast: Forecast,
}

/// How far a series of like launches has got.
#[derive(Clone, Copy, Default)]
pub(crate) struct Forecast {
    nth: u64,
    total: u64,
}

impl Forecast {
    /// What must have been lost so far for a `price` to be worth paying: enough that the rest of the series would lose
    /// as much, or else the price itself, since more may follow.
    pub(crate) fn due(self, price: u64) -> u64 {
        let (begun, left) = (self.nth.saturating_add(1), self.total.saturating_sub(self.nth));
        if begun < left { price.saturating_mul(begun).div_ceil(left) } else { price }
    }
}

/// What is worth keeping from one launch to the next. No result depends on it.
#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) journal: Journal,
    pub(crate) scratch: Scratch,
    pub(crate) dice: Dice,
    pub(crate) meetings: Meetings,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// An engine at work.
pub(crate) struct Driver<'j, 'e> {
    pub(crate) jit: &'j Jit,
    pub(crate) policy: Policy,
    pub(crate) forecast: Forecast,
    pub(crate) paths: &'e mut Paths,
    pub(crate) space: &'e mut Workspace,
}

impl Engine for JitEngine<'_> {
    fn forecast(&mut self, nth: u64, total: u64) {
        self.forecast = Forecast { nth, total };
    }

    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        assert!(std::ptr::eq(run.code, &*self.jit.code), "a JIT runs only the code that it was made for");
        let mut space = WORKSPACE.take().unwrap_or_default();
        let mut driver = Driver {
            jit: self.jit,
            policy: self.policy,
            forecast: self.forecast,
            paths: &mut self.paths,
            space: &mut space,
        };
        let outcome = if run.steps() == 0 { driver.begin(run, steps) } else { driver.advance(run, steps) };
        WORKSPACE.set(Some(space));
        outcome
    }
}

impl Drop for JitEngine<'_> {
    fn drop(&mut self) {
        self.jit.cache.count(&self.paths);
    }
}

impl Driver<'_, '_> {
    pub(crate) fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        if let Policy::WhenHot(hot) = &mut self.policy {
            *hot = self.forecast.due((*hot).into()) as u32;
        }
        let (limit, mut pace) = (run.tile.steps() + steps, Pace::default());
        while let Some(turn) = run.next() {
            let left = limit - run.tile.steps();
            match run.alone() {
                _ if left <= LAST_STEPS => return self.step(run, left),
                Some(context) => self.run_alone(run, context, left)?,
                None if self.jit.options.has(Optimisation::Speculate) => {
                    self.run_together(run, &mut pace, turn.cycle, left)?
                }
                None => self.step(run, left.min(4 * LAST_STEPS))?,
            }
        }
        self.space.meetings.age(run);
        Ok(())
    }

    /// Runs a context that has the tile to itself, for at most so many `turns`.
    fn run_alone(&mut self, run: &mut Run, id: ContextId, turns: u64) -> Result<(), Fault> {
        let has_had_company = id.mode() == Mode::Worker && run.schedule.launch().kind != VertexKind::Worker;
        let company = if has_had_company { Company::Departed } else { Company::None };
        let (deadline, mut is_refused) = (run.tile.context(id).now() + turns * id.cycles_per_turn(), false);
        loop {
            let mut at = match self.run_context(&mut run.core(id), deadline, company, is_refused) {
                Pause::Deadline | Pause::OutOfTurn => return Ok(()),
                Pause::Stopped(stop) => return run.act_on(stop, id, &mut Interpreter),
                Pause::AtLoop(planned) => [AtLoop::new(planned, run.tile.context(id))],
            };
            let until = deadline.min(at[0].end);
            is_refused = !prove(&mut at, run.tile, &self.space.journal, 0, until);
            if !is_refused {
                // SAFETY: these trips have just been proved.
                unsafe { self.run_trips(run.tile, &at) };
            }
        }
    }
}
