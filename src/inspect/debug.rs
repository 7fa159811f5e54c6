//! Runs one tile of a job under the debugger.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ipujit_inspect::Number;
use ipujit_inspect::debug::{self, Recorder, Refusal, Rerun};
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{ContextId, Tile, with_standard_floats};
use serde::Serialize;

use super::kernel_error;
use crate::named::named_enum;
use crate::{DType, Error, ErrorKind, Job, Machine, Program, Result, Tensor};

named_enum! {
    /// A way to move through a run. Each stops early at a breakpoint or watchpoint, and at either end.
    Motion as "motion" {
        /// On to the next breakpoint or watchpoint.
        Continue = "continue",
        /// One bundle of the current context. The other contexts keep pace.
        Step = "step",
        /// The same, with a call as one bundle.
        Next = "next",
        /// Until the current call returns.
        Finish = "finish",
        /// Back to the last breakpoint or watchpoint.
        ReverseContinue = "reverse-continue",
        /// Back one bundle of the current context.
        ReverseStep = "reverse-step",
        /// The same, with a call as one bundle.
        ReverseNext = "reverse-next",
        /// Back to the current call.
        ReverseFinish = "reverse-finish",
    }
}

/// Where a [`Debugger`] stands: before a bundle, or at the end of the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// How many bundles have run, over all contexts. A trace numbers them alike.
    pub step: u64,
    /// The current worker, or none for the supervisor.
    pub worker: Option<u8>,
    /// The file of its next instruction, unless it is not running.
    pub file: Option<String>,
    /// The line of that instruction.
    pub line: Option<u32>,
    /// The numbers of the breakpoints and watchpoints that it has stopped for.
    pub points: Vec<usize>,
    /// Whether the run is over, normally or by a fault.
    pub is_at_end: bool,
}

/// The run of one tile, through which to move in either direction.
///
/// ```
/// use ipujit::{Buffer, DType, Field, Job, Motion, Program, Vertex};
///
/// let source = ".globl f\nf: ld32 $m0, $mvertex_base, 0\n setzi $m1, 7\n st32 $m1, $m0, 1\n exitz $mzero";
/// let job = Job::new(&Program::from_text(source)?)
///     .tensor("y", Buffer::blank(DType::U32, &[2]))
///     .vertex(Vertex::worker("f", [Field::ptr("y")]));
/// let mut debugger = job.debug(0)?;
/// debugger.watch("y[1]")?;
/// assert_eq!(debugger.go(Motion::Continue)?.line, Some(4));
/// assert_eq!(debugger.evaluate("$m1")?.to_vec::<i32>()?, [7]);
/// # Ok::<(), ipujit::Error>(())
/// ```
pub struct Debugger {
    pub(super) inner: debug::Debugger,
    /// As linked for the job's layout.
    pub(super) program: Program,
    ending: Option<Error>,
}

impl Job {
    /// Runs the job once, and gives a debugger that stands before the first bundle of `tile`. The result is an error
    /// only if the job is bad or is cancelled.
    pub fn debug(&self, tile: usize) -> Result<Debugger> {
        let job = Self { progress: None, is_replay: true, ..self.clone() };
        let machine = Machine::new(job.clone())?;
        let tile = machine.tile_index(tile)?;
        let (program, regions) = (machine.setup.job.program.clone(), machine.setup.chip.layout(tile).regions.clone());
        drop(machine);
        let outcome = Arc::new(OnceLock::new());
        let replay = Box::new(Replay { job, tile, outcome: outcome.clone() });
        let inner = debug::Debugger::new(program.code.clone(), &regions, replay);
        let ending = kernel_error(outcome.get().cloned().unwrap_or(Ok(())))?;
        match (inner, ending) {
            (Ok(inner), ending) => Ok(Debugger { inner, program, ending }),
            (Err(refusal), ending) => Err(ending.unwrap_or_else(|| Error::refused(refusal))),
        }
    }
}

impl Debugger {
    /// The fault or wrong result with which the run ends, if any.
    pub fn ending(&self) -> Option<&Error> {
        self.ending.as_ref()
    }

    /// Obeys one command of `ipujit debug`, and gives what that would print.
    pub fn execute(&mut self, command: &str) -> Result<String> {
        let reply = self.ask(|inner| inner.execute(command))?;
        Ok(match &self.ending {
            Some(error) if reply.has_ended => format!("{error}\n{}", reply.text),
            _ => reply.text,
        })
    }

    /// The byte at which the last word of an unfinished command begins, and the words that could replace it.
    pub fn complete(&self, command: &str) -> (usize, Vec<String>) {
        self.inner.complete(command)
    }

    /// Adds a breakpoint, and gives its number. `place` is a `LINE`, `FILE:LINE`, label or `*ADDRESS`. It may be
    /// followed by `worker N` or `supervisor`, and then by `if CONDITION`.
    pub fn break_at(&mut self, place: &str) -> Result<usize> {
        self.ask(|inner| inner.break_at(place))
    }

    /// Adds a watchpoint, which stops before each write to memory such as `y[3]`, or to a register of the current
    /// context. It takes the options of [`Debugger::break_at`].
    pub fn watch(&mut self, expression: &str) -> Result<usize> {
        self.ask(|inner| inner.watch(expression))
    }

    /// Removes a breakpoint or a watchpoint.
    pub fn delete(&mut self, number: usize) -> Result<()> {
        self.ask(|inner| inner.delete(number))
    }

    /// Moves, and makes the context that issues next the current one.
    pub fn go(&mut self, motion: Motion) -> Result<Position> {
        let (motion, is_forward) = match motion {
            Motion::Continue => (debug::Motion::Continue, true),
            Motion::Step => (debug::Motion::Step, true),
            Motion::Next => (debug::Motion::Next, true),
            Motion::Finish => (debug::Motion::Finish, true),
            Motion::ReverseContinue => (debug::Motion::Continue, false),
            Motion::ReverseStep => (debug::Motion::Step, false),
            Motion::ReverseNext => (debug::Motion::Next, false),
            Motion::ReverseFinish => (debug::Motion::Finish, false),
        };
        self.ask(|inner| inner.go(motion, is_forward)).map(|()| self.position())
    }

    /// Goes to where `step` bundles have run, or to the end if the run has fewer.
    pub fn go_to(&mut self, step: u64) -> Result<Position> {
        self.ask(|inner| inner.go_to(step)).map(|()| self.position())
    }

    /// Makes a worker, or with none the supervisor, the current context.
    pub fn select(&mut self, worker: Option<u8>) -> Result<Position> {
        self.inner.select(worker.map_or(Ok(ContextId::SUPERVISOR), |worker| worker_id(worker.into()))?);
        Ok(self.position())
    }

    /// Where it stands.
    pub fn position(&mut self) -> Position {
        let debug::Position { step, context, origin, points, is_at_end } =
            with_standard_floats(|| self.inner.position());
        let sources = &self.program.ir().sources;
        let place = origin.map(|origin| sources.origin(origin));
        let (file, line) = place.map(|place| (sources.file(place).name.clone(), place.line)).unzip();
        Position { step, worker: context.as_worker().map(|worker| worker as u8), file, line, points, is_at_end }
    }

    /// The value of an expression in the current context. Words of no known type are `i32`, and FP8 is widened to `f32`.
    pub fn evaluate(&self, expression: &str) -> Result<Tensor> {
        let value = with_standard_floats(|| self.inner.evaluate(expression)).map_err(Error::refused)?;
        let form = (value.number.unwrap_or(Number::Signed), value.element_bytes);
        let dtype = DType::ALL.iter().find(|dtype| (dtype.number(), dtype.size()) == form);
        Tensor::from_bytes(*dtype.expect("every other kind of lane is a dtype"), &value.shape, value.bytes)
    }

    pub(super) fn ask<T>(&mut self, request: impl FnOnce(&mut debug::Debugger) -> Result<T, Refusal>) -> Result<T> {
        with_standard_floats(|| request(&mut self.inner)).map_err(Error::refused)
    }
}

impl fmt::Debug for Debugger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Debugger").field("ending", &self.ending).finish_non_exhaustive()
    }
}

pub(super) fn worker_id(worker: usize) -> Result<ContextId> {
    let missing = || Error::input(format!("there is no worker {worker}: the last is {}", WORKERS - 1));
    (worker < WORKERS).then(|| ContextId::worker(worker)).ok_or_else(missing)
}

impl Error {
    fn refused(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Request(reason) => Self::input(reason),
            Refusal::Unknown { what, name, known } => Self::unknown(what, &name, known.iter().map(String::as_str)),
            Refusal::Interrupted => Self::cancelled(),
        }
    }
}

struct Replay {
    job: Job,
    tile: usize,
    /// How the first run ended.
    outcome: Arc<OnceLock<Result<()>>>,
}

impl Replay {
    fn run(&self, recorder: &mut Recorder) -> Result<(Tile, Result<()>)> {
        let mut machine = Machine::new(self.job.clone())?;
        let program = machine.setup.job.program.clone();
        let mut engine = program.executor(self.job.engine)?;
        let mut recording = recorder.around(&mut *engine);
        let outcome = machine.watch(self.tile, &mut |share, tile| share.run(tile, &mut recording));
        let outcome = outcome.and_then(|()| machine.check_watched(self.tile));
        Ok((machine.tiles.swap_remove(self.tile), kernel_error(outcome)?.map_or(Ok(()), Err)))
    }
}

impl Rerun for Replay {
    fn rerun(&self, recorder: &mut Recorder) -> Result<Tile, Refusal> {
        let run = self.run(recorder);
        self.outcome
            .get_or_init(|| run.as_ref().map_or_else(|error| Err(error.clone()), |(_, outcome)| outcome.clone()));
        run.map(|(tile, _)| tile).map_err(|error| match error.kind() {
            ErrorKind::Cancelled => Refusal::Interrupted,
            _ => error.message().into(),
        })
    }

    fn is_interrupted(&self) -> bool {
        self.job.cancel.as_ref().is_some_and(|wanted| (wanted.0)())
    }
}
