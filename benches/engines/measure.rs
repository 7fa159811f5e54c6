//! Times one example four ways, having checked that all give the same result.

use std::hint::black_box;
use std::time::Duration;

use ipujit::samples::Example;
use ipujit::samples::clock::quickest;
use ipujit::{Assembler, Engine, Timing};

use crate::Result;

/// How long native code is run for.
const BUDGET: Duration = Duration::from_millis(150);
const CACHE_LINE: usize = 64;

/// An example's calculation, written for this host.
pub(crate) type Tuned<E> = fn(&E, &mut [<E as Example>::Output]);

pub(crate) struct Times {
    pub(crate) jit: Timing,
    /// The steady time of launches whose control is new each time.
    pub(crate) unscripted: Duration,
    pub(crate) interpreter: Timing,
    pub(crate) plain: Duration,
    pub(crate) tuned: Option<Duration>,
}

impl Times {
    pub(crate) fn best_native(&self) -> Duration {
        self.tuned.map_or(self.plain, |tuned| tuned.min(self.plain))
    }

    pub(crate) fn keep_least(&mut self, other: Self) {
        for (kept, new) in [(&mut self.jit, other.jit), (&mut self.interpreter, other.interpreter)] {
            kept.compile = kept.compile.min(new.compile);
            kept.one_shot = kept.one_shot.min(new.one_shot);
            kept.steady = kept.steady.min(new.steady);
        }
        self.unscripted = self.unscripted.min(other.unscripted);
        self.plain = self.plain.min(other.plain);
        self.tuned = self.tuned.min(other.tuned);
    }
}

pub(crate) fn measure<E: Example>(example: &E, tuned: Option<Tuned<E>>) -> Result<Times> {
    // The job expects the plain code's result, and `bench` checks it.
    let job = example.demo()?.job()?;
    let unscripted = example.demo()?.job_with(Assembler::new().without("script-launches"))?;
    Ok(Times {
        unscripted: unscripted.engine(Engine::Jit).bench()?.steady,
        jit: job.clone().engine(Engine::Jit).bench()?,
        interpreter: job.engine(Engine::Interp).bench()?,
        plain: native(example, E::compute)?,
        tuned: tuned.map(|tuned| native(example, tuned)).transpose()?,
    })
}

/// The quickest of many runs, into memory that is allocated beforehand and aligned for wide stores.
fn native<E: Example>(example: &E, compute: Tuned<E>) -> Result<Duration> {
    let length = example.output_len();
    let mut memory = vec![E::Output::default(); length + CACHE_LINE];
    let skip = memory.as_ptr().align_offset(CACHE_LINE);
    let output = &mut memory[skip..][..length];

    compute(example, output);
    example.demo_expecting(output)?.job()?.engine(Engine::Interp).run()?;

    let run = || {
        compute(black_box(example), black_box(&mut *output));
        Ok(())
    };
    Ok(quickest(BUDGET, run)?)
}
