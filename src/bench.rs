//! Times a job on one engine.

use std::time::{Duration, Instant};

use ipujit_jit::{Path, Paths, Statistics};

use crate::{Engine, Job, Machine, Result};

/// How long each of the two measurements goes on, unless one run takes longer.
const BUDGET: Duration = Duration::from_millis(150);
/// Runs are timed in batches of at least this long, so that reading the clock does not count.
const BATCH: Duration = Duration::from_millis(2);
const MAX_COLD_RUNS: usize = 20;

/// How long one run of a job's vertices takes. Each time is the least of several, and leaves out
/// assembling and loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The time spent compiling during a first run.
    pub compile: Duration,
    /// A first run, compiling included.
    pub one_shot: Duration,
    /// A later run over the same memory.
    pub steady: Duration,
    /// The steps of a first run.
    pub steps: u64,
    /// The modelled tile cycles of a first run.
    pub cycles: u64,
    /// The functions of a first run that Cranelift refused, and that the interpreter ran instead.
    pub compile_failures: usize,
    paths: Paths,
    steady_paths: Paths,
}

impl Timing {
    /// How the JIT ran a first run, as named counts. They describe today's optimisations, and so may change between
    /// releases. All are zero for the interpreter.
    pub fn paths(&self) -> impl Iterator<Item = (&'static str, u64)> {
        named(self.paths)
    }

    /// The same for a later run.
    pub fn steady_paths(&self) -> impl Iterator<Item = (&'static str, u64)> {
        named(self.steady_paths)
    }
}

fn named(paths: Paths) -> impl Iterator<Item = (&'static str, u64)> {
    Path::ALL.into_iter().map(move |path| (path.name(), paths[path]))
}

impl Machine {
    fn statistics(&self) -> Statistics {
        match (self.setup.job.engine, self.setup.job.program.jit()) {
            (Engine::Interp, _) | (_, Err(_)) => Statistics::default(),
            (_, Ok(jit)) => jit.statistics(),
        }
    }
}

impl Job {
    /// Times the job on its engine, after checking that it gives what its tensors expect.
    pub fn bench(&self) -> Result<Timing> {
        let start = Instant::now();
        let (mut machine, mut timing) = self.cold_run()?;
        for _ in (1..MAX_COLD_RUNS).take_while(|_| start.elapsed() < BUDGET) {
            let again = self.cold_run()?.1;
            timing.compile = timing.compile.min(again.compile);
            timing.one_shot = timing.one_shot.min(again.one_shot);
        }
        let (steady, before) = (steady(&mut machine)?, machine.statistics().paths);
        machine.run()?;
        Ok(Timing { steady, steady_paths: machine.statistics().paths.since(&before), ..timing })
    }

    fn cold_run(&self) -> Result<(Machine, Timing)> {
        let mut machine = Machine::new(Self { program: self.program.cold(), ..self.clone() })?;
        let one_shot = time(|| machine.run())?;
        machine.check()?;
        let Statistics { compile_time: compile, failures: compile_failures, paths, .. } = machine.statistics();
        let timing = Timing {
            compile,
            one_shot,
            steady: one_shot,
            steps: machine.steps(),
            cycles: machine.cycles(),
            compile_failures,
            paths,
            steady_paths: paths,
        };
        Ok((machine, timing))
    }
}

fn steady(machine: &mut Machine) -> Result<Duration> {
    let (mut spent, mut runs, mut best) = (Duration::ZERO, 1u32, Duration::MAX);
    while spent < BUDGET {
        let compiled = machine.statistics().compile_time;
        let batch = time(|| machine.repeat(runs.into()))?;
        best = best.min(batch / runs);
        runs = if batch < BATCH { runs.saturating_mul(2) } else { runs };
        // What was compiled has yet to be timed.
        spent += batch.saturating_sub(machine.statistics().compile_time - compiled);
    }
    Ok(best)
}

fn time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}
