//! Scripts: whole launches, with their control flow taken out.
//!
//! A graph launches each vertex again and again, on many tiles, with the same state and new data. Its addresses, branches
//! and order are then the same every time, and for a small vertex they are most of the work. So a launch that has cost
//! enough is stepped once more, and leaves a [`trace`]. From that come:
//!
//! - the [`conditions`]: every value that decided an address, a branch or a mode. A launch that starts with the same
//!   values takes the same steps in the same cycles, whatever its data;
//! - the [`ending`] that all such launches share: pointers, counts and clocks;
//! - the [`data`] steps, which are all that is left. They are cut into [`pieces`], put in an [`order`] that keeps every
//!   [`dependence`], and become a list of calls of the wide back end, to [`play`].
//!
//! The [`library`] keeps scripts, and decides when one is due.

mod conditions;
mod constants;
mod data;
mod dependence;
mod ending;
mod facts;
mod library;
mod liveness;
mod order;
mod pieces;
mod play;
mod recipe;
mod refusal;
mod sources;
mod template;
mod trace;
mod words;

use std::fmt;
use std::time::Instant;

use ipujit_tile::{ContextId, Fault, Interpreter, Run, Stop, Tile};
pub(crate) use library::Library;

use self::conditions::Conditions;
use self::constants::Places;
use self::ending::Ending;
use self::library::Series;
use self::play::{Calls, Draft};
use self::refusal::{Objection, Refusal};
use self::trace::Trace;
use crate::engine::Driver;
use crate::{Jit, Path, Policy};

/// A launch may have this many conditions, and one more for every so many words that it moves. With more, they are
/// data, which will be different next time.
const FREE_CONDITIONS: usize = 96;
const WORDS_PER_CONDITION: usize = 8;
/// It may have this many steps that touch no data, and so many more for each that does. With more, a script would only
/// remember an answer.
const FREE_CONTROL_STEPS: usize = 2000;
const CONTROL_STEPS_PER_DATA_STEP: usize = 8;

/// All launches of one vertex that meet its conditions.
struct Script {
    conditions: Conditions,
    calls: Calls,
    ending: Ending,
    steps: u64,
    /// Only [`Policy::Scripting`] keeps a script that has one.
    objection: Option<Objection>,
}

impl Script {
    /// The script of the launch that `trace` has taken from `before` to `after`. Without one, a launch has lost so many
    /// nanoseconds to `overhead`, if that is known.
    fn new(
        jit: &Jit,
        mut trace: Trace,
        [before, after]: [&Tile; 2],
        overhead: Option<u64>,
        policy: Policy,
    ) -> Result<Self, Refusal> {
        let inputs = constants::pin(&mut trace)?;
        let conditions = Conditions::new(&trace, &inputs, before);
        let registers = constants::propagate(&mut trace, inputs);
        let constants = Places { registers, words: liveness::prune(&mut trace) };
        let ending = Ending::new(&trace, &constants, [before, after]);
        sources::find(&mut trace);
        let work = data::Work::of(jit, &trace);
        let heed = |objection: Option<Objection>| match objection {
            Some(objection) if policy != Policy::Scripting => Err(Refusal::Worthless(objection)),
            _ => Ok(objection),
        };
        let has_data_as_conditions = conditions.len() > FREE_CONDITIONS + work.words / WORDS_PER_CONDITION;
        let is_mostly_control = trace.steps.len() > FREE_CONTROL_STEPS + work.len() * (1 + CONTROL_STEPS_PER_DATA_STEP);
        let objection = heed(
            (has_data_as_conditions.then_some(Objection::DataDecides))
                .or(is_mostly_control.then_some(Objection::MostlyControl)),
        )?;
        let calls = Draft::new(jit, &work, order::arrange(jit, &work)?);
        let objection = objection
            .or(heed(overhead.is_some_and(|overhead| calls.overhead() > overhead).then_some(Objection::NoGain))?);
        Ok(Self { conditions, calls: calls.install(jit), ending, steps: trace.steps.len() as u64, objection })
    }

    /// Roughly the host memory that it takes.
    fn bytes(&self) -> usize {
        self.calls.bytes() + size_of::<(u32, u32)>() * (self.conditions.len() + self.ending.len())
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.objection {
            Some(objection) => write!(f, "no script: {objection}"),
            None => write!(f, "script: {} steps become {}, {}", self.steps, self.calls, self.conditions),
        }
    }
}

impl<'j> Driver<'j, '_> {
    /// Moves on a launch that has not begun, by at most `steps`: from a script, or so as to earn one.
    #[inline]
    pub(crate) fn begin(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        let Some(series) = self.jit.library.series(self.jit, run.schedule.launch()) else {
            return self.advance(run, steps);
        };
        let kind = run.schedule.launch().kind;
        match series.scripts().find(|script| script.conditions.hold(run.tile, kind) && script.steps <= steps) {
            Some(script) => {
                self.play(script, run.tile, run.schedule.origin());
                self.paths[Path::Scripted] += script.steps;
                run.act_on(Stop::Return, ContextId::SUPERVISOR, &mut Interpreter)
            }
            None => self.run_unscripted(series, run, steps),
        }
    }

    #[inline(never)]
    fn run_unscripted(&mut self, series: &Series, run: &mut Run, steps: u64) -> Result<(), Fault> {
        if !series.is_open() || self.jit.library.is_full() {
            return self.advance(run, steps);
        }
        if series.claim(self.policy, self.forecast) {
            return self.jit.cache.timed(|| self.write_script(series, run, steps));
        }
        let (before, began) = (*self.paths, Instant::now());
        self.advance(run, steps)?;
        series.charge(&self.paths.since(&before), began.elapsed());
        Ok(())
    }

    /// Steps the launch, and makes a script of it.
    #[cold]
    fn write_script(&mut self, series: &Series, run: &mut Run, steps: u64) -> Result<(), Fault> {
        let (jit, mut before) = (self.jit, run.tile.clone());
        let trace = Trace::of(&jit.code, run, steps);
        self.paths[Path::Stepped] += run.steps();
        let Some(trace) = trace? else { return Ok(()) };
        let script =
            trace.and_then(|trace| Script::new(jit, trace, [&before, run.tile], series.overhead(), self.policy));
        let script = script.and_then(|mut script| {
            // A script is used only if it repeats what the interpreter has just done.
            let paths = *self.paths;
            self.play(&script, &mut before, run.schedule.origin());
            *self.paths = paths;
            script.calls.link(jit);
            let difference = before.first_difference(run.tile, &jit.code);
            debug_assert_eq!(difference, None, "a script differs from its trace");
            difference.is_none().then_some(script).ok_or_else(|| {
                jit.cache.count_failure();
                Refusal::Differs
            })
        });
        jit.library.add(series, script);
        Ok(())
    }

    #[inline]
    fn play(&mut self, script: &Script, tile: &mut Tile, origin: u64) {
        self.make_calls(&script.calls, tile);
        script.ending.apply(tile, origin);
    }
}
