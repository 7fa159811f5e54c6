//! What to run: a program, tensors and steps, and how to run them.

mod argument;
mod buffer;
pub(crate) mod file;
mod inputs;
mod step;
mod tiles;
mod vertex;

use std::fmt;
use std::io::{IsTerminal, stderr};
use std::sync::Arc;

pub use argument::Argument;
pub(crate) use argument::Given;
pub(crate) use buffer::Sharding;
pub use buffer::{Buffer, Region};
use ipujit_inspect::SanitizeOptions;
pub use step::Step;
pub(crate) use step::{Action, Part, Transfer};
pub(crate) use tiles::{Tiles, check_tile};
pub(crate) use vertex::Content;
pub use vertex::{Field, Pointer, Slice, Vertex, VertexKind};

use crate::error::Site;
use crate::limits::{DEFAULT_MAX_STEPS, DEFAULT_MAX_TRIPS, MAX_TILES};
use crate::meter::{Measuring, Meter};
use crate::named::named_enum;
use crate::{Error, Machine, Program, Result};

/// About 100 ns, which is what a barrier across a chip has been measured to take.
const DEFAULT_BARRIER_CYCLES: u32 = 133;

named_enum! {
    /// What executes the code. All give the same results, steps and cycles.
    #[derive(Default)]
    Engine as "engine" {
        /// Interprets at first, and compiles what turns out to be hot.
        #[default]
        Auto = "auto",
        /// Compiles everything that it reaches.
        Jit = "jit",
        /// The reference interpreter.
        Interp = "interp",
    }
}

named_enum! {
    /// A floating-point setting that workers start with. All are off by default.
    FloatMode as "floating-point mode" {
        /// Half-precision overflow gives NaN instead of saturating.
        NanOnOverflow = "nan-on-overflow",
        /// Narrowing rounds stochastically instead of to nearest.
        StochasticRounding = "stochastic-rounding",
        /// An invalid operation faults.
        TrapInvalid = "trap-invalid",
        /// Division by zero faults.
        TrapDivideByZero = "trap-divide-by-zero",
        /// Overflow faults.
        TrapOverflow = "trap-overflow",
    }
}

/// A function of the caller's, which any thread may call.
#[derive(Clone)]
pub(crate) struct Callback<T>(pub(crate) Arc<dyn Fn() -> T + Send + Sync>);

impl<T> fmt::Debug for Callback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Struct {
    pub(crate) name: String,
    pub(crate) fields: Vec<Field>,
    pub(crate) site: Site,
}

/// A program with its tensors, and the steps to run on them.
///
/// A job is only a description, and is cheap to clone. Mistakes in it are reported when it is run.
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Job {
    pub(crate) program: Program,
    pub(crate) tensors: Vec<(String, Buffer)>,
    pub(crate) structs: Vec<Struct>,
    /// The files that it was read from, other than those that its sources include.
    pub(crate) inputs: Arc<[inputs::Input]>,
    pub(crate) steps: Vec<Step>,
    /// Groups whose members, each one tensor or several, must not share memory elements.
    pub(crate) apart: Vec<(Vec<Vec<String>>, Site)>,
    pub(crate) tiles: usize,
    pub(crate) float_modes: Vec<FloatMode>,
    pub(crate) seed: Option<u32>,
    pub(crate) placement: Option<u64>,
    pub(crate) sanitizer: SanitizeOptions,
    /// Whether the tiles also get the C++ of the vertices that have assembly.
    pub(crate) with_twins: bool,
    /// Whether it is run again and again, so that its C++ should not print.
    #[cfg_attr(not(feature = "cpp"), expect(dead_code, reason = "only C++ prints"))]
    pub(crate) is_replay: bool,
    pub(crate) engine: Engine,
    pub(crate) max_steps: u64,
    pub(crate) max_trips: u64,
    pub(crate) barrier_cycles: u32,
    pub(crate) is_recording: bool,
    pub(crate) meter: Option<Arc<Meter>>,
    pub(crate) threads: usize,
    pub(crate) cancel: Option<Callback<bool>>,
    pub(crate) progress: Option<Callback<()>>,
}

impl Job {
    /// An empty job for one tile.
    pub fn new(program: &Program) -> Self {
        Self {
            program: program.clone(),
            tensors: vec![],
            structs: vec![],
            inputs: Arc::default(),
            steps: vec![],
            apart: vec![],
            tiles: 1,
            float_modes: vec![],
            seed: None,
            placement: None,
            sanitizer: SanitizeOptions::default(),
            with_twins: false,
            is_replay: false,
            engine: Engine::default(),
            max_steps: DEFAULT_MAX_STEPS,
            max_trips: DEFAULT_MAX_TRIPS,
            barrier_cycles: DEFAULT_BARRIER_CYCLES,
            is_recording: false,
            meter: None,
            threads: 0,
            cancel: None,
            progress: None,
        }
    }

    /// Adds a tensor, given as a [`Tensor`](crate::Tensor) or, with more to say, as a [`Buffer`].
    pub fn tensor(mut self, name: impl Into<String>, buffer: impl Into<Buffer>) -> Self {
        self.tensors.push((name.into(), buffer.into()));
        self
    }

    /// Adds a struct that fields can point to, such as a table of pointers.
    pub fn structure(mut self, name: impl Into<String>, fields: impl IntoIterator<Item = Field>) -> Self {
        self.structs.push(Struct { name: name.into(), fields: fields.into_iter().collect(), site: Site::default() });
        self
    }

    /// Adds a vertex as a step of its own.
    pub fn vertex(self, vertex: Vertex) -> Self {
        self.step(vertex.into())
    }

    /// Adds a step, to run after those already added.
    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Keeps each of these tensors out of the others' memory elements, in every layout.
    pub fn apart(mut self, tensors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.apart.push((tensors.into_iter().map(|name| vec![name.into()]).collect(), Site::default()));
        self
    }

    /// Sets the number of tiles.
    pub fn tiles(self, tiles: usize) -> Self {
        Self { tiles, ..self }
    }

    /// Turns on a floating-point mode.
    pub fn float_mode(mut self, mode: FloatMode) -> Self {
        self.float_modes.push(mode);
        self
    }

    /// Seeds the random generators, differently for each worker of each tile.
    pub fn seed(self, seed: u32) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Uses the layout with this number instead of the usual one. Such layouts crowd the tensors
    /// together at the weakest alignment that the job allows, to expose what lucky addresses hide.
    pub fn placement(self, seed: u64) -> Self {
        Self { placement: Some(seed), ..self }
    }

    /// Chooses the engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Bounds each vertex launch. The default is [`DEFAULT_MAX_STEPS`].
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { max_steps, ..self }
    }

    /// Bounds the trips that all `while` loops of one run take together. The default is [`DEFAULT_MAX_TRIPS`].
    pub fn max_trips(self, max_trips: u64) -> Self {
        Self { max_trips, ..self }
    }

    /// Sets the modelled cost of the barrier before each exchange. The default is 133 cycles.
    pub fn barrier_cycles(self, barrier_cycles: u32) -> Self {
        Self { barrier_cycles, ..self }
    }

    /// Makes its machines remember their data and all that is done to them, for [`Machine::replay`].
    pub fn recording(self) -> Self {
        Self { is_recording: true, ..self }
    }

    /// Shows the progress of any run that takes about a second or more, if standard error is a terminal.
    pub fn show_progress(self) -> Self {
        Self { meter: stderr().is_terminal().then(Arc::default), ..self }
    }

    /// Runs tiles on this many threads. Zero, the default, means one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Ends a run with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) once `wanted` returns true.
    ///
    /// It is asked at each launch or copy and then every million steps or so, on the thread that runs the tile.
    /// With one tile, that is the caller's. It might read a flag that another thread sets, or a clock.
    pub fn cancel_when(self, wanted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancel: Some(Callback(Arc::new(wanted))), ..self }
    }

    /// Calls `callback` each time that a tile finishes its part of a run, on the thread that ran it.
    pub fn on_tile_done(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        Self { progress: Some(Callback(Arc::new(callback))), ..self }
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The number of tiles that it runs on.
    pub fn tile_count(&self) -> usize {
        self.tiles
    }

    /// The names of its vertices that run as C++. They have no cycle count, and add nothing to steps or cycles.
    pub fn uncounted(&self) -> Vec<String> {
        self.uncounted_in(&self.steps)
    }

    pub(crate) fn uncounted_in(&self, steps: &[Step]) -> Vec<String> {
        let named = Step::vertices(steps).into_iter().filter(|vertex| vertex.fields.is_some());
        let classes = named.filter_map(|vertex| self.program.class(&vertex.entry).ok());
        let names = classes.filter(|(_, class)| !class.external).map(|(_, class)| class.name.clone());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Loads a fresh machine, runs the steps and checks what the tensors expect.
    pub fn run(&self) -> Result<Machine> {
        let mut machine = Machine::new(self.clone())?;
        let outcome = machine.run().and_then(|()| machine.check());
        outcome.map(|()| machine).map_err(|error| self.explain(error))
    }

    /// Whether the run should end now. Everything that takes long asks, so this keeps the progress display alive too.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.advance(0);
        self.cancel.as_ref().is_some_and(|wanted| (wanted.0)())
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Shows the progress of so many `rounds` of the job, for as long as the result lives.
    pub(crate) fn measure(&self, rounds: u64) -> Option<Measuring> {
        self.meter.as_ref().map(|meter| meter.begin(rounds))
    }

    /// So many more tiles have finished a step.
    pub(crate) fn advance(&self, tiles: usize) {
        self.meter.iter().for_each(|meter| meter.advance(tiles));
    }

    pub(crate) fn report_tile_done(&self) {
        self.progress.iter().for_each(|progress| (progress.0)());
    }

    /// Makes the checks that need no layout.
    pub(crate) fn settle(&mut self) -> Result<()> {
        check_tiles(self.tiles)?;
        self.meet_demands()?;
        self.keep_in_reach();
        self.tensors.iter_mut().try_for_each(|(name, buffer)| {
            buffer.settle_expectation().map_err(|error| error.at(&buffer.site).note(format!("the tensor is `{name}`")))
        })
    }
}

fn check_tiles(tiles: usize) -> Result<usize> {
    match tiles {
        0 => Err(Error::input("a job needs at least one tile")),
        1..=MAX_TILES => Ok(tiles),
        _ => Err(Error::input(format!("the job asks for {tiles} tiles; the limit is {MAX_TILES}"))),
    }
}
