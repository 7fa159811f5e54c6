//! A loop that may have plans: the versions made so far, and their installed kernels.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ipujit_tile::Context;

use crate::cache::Cache;
use crate::plan::fuse_workers::Spacing;
use crate::plan::{self, CountedLoop, Guard, Kernel, Obstacle, Plan};
use crate::target::{Target, Variant};
use crate::{Error, Jit, wide};

/// The most versions of one loop.
const MOST_VERSIONS: usize = 4;

/// The turns from which a plan repays the cost of starting it. Workers in company share that cost, and save a journal.
const fn least_turns(variant: Variant) -> u64 {
    if variant.keeps_journal { 40 } else { 96 }
}

pub(crate) struct Site {
    pub(crate) counted: CountedLoop,
    /// Compiled code hands the loop to the engine if it has this many trips left. It affects only speed.
    pub(crate) least_trips: AtomicU64,
    versions: [OnceLock<Box<Version>>; MOST_VERSIONS],
}

/// What became of planning the loop, and for which contexts.
pub(crate) struct Version {
    pub(crate) guards: Vec<Guard>,
    pub(crate) outcome: Result<Planned, Obstacle>,
}

impl Site {
    pub(crate) fn new(target: &Target, counted: CountedLoop) -> Self {
        let has_inner_loops = counted.body.clone().rev().skip(1).any(|index| CountedLoop::of(target, index).is_some());
        let trips = if has_inner_loops { 0 } else { least_turns(target.variant).div_ceil(counted.body.len() as u64) };
        Self { counted, least_trips: trips.max(2).into(), versions: Default::default() }
    }

    #[inline]
    pub(crate) fn is_worth_a_plan(&self, context: &Context) -> bool {
        self.counted.trips_left(context) >= self.least_trips.load(Ordering::Relaxed)
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().map_while(|version| version.get().map(|version| &**version))
    }

    /// The plan that holds for `context`, which stands at the top of the loop. It is made if there is room for it.
    #[inline]
    pub(crate) fn plan_for(&self, cache: &Cache, target: &Target, context: &Context) -> Option<&Planned> {
        let mut versions =
            self.versions.iter().map(|version| version.get_or_init(|| cache.timed(|| self.version(target, context))));
        let found = versions.find(|version| version.guards.iter().all(|guard| guard.holds(context)));
        let trips = self.counted.trips_left(context);
        let least_trips = match found.map(|version| &version.outcome) {
            Some(Ok(planned)) if trips * planned.plan.turns() >= least_turns(target.variant) => return Some(planned),
            Some(Ok(_)) => trips + 1,
            Some(Err(Obstacle::TooLong)) => return None,
            Some(Err(_)) => u64::MAX,
            None => self.least_trips.load(Ordering::Relaxed).saturating_mul(2),
        };
        self.least_trips.store(least_trips, Ordering::Relaxed);
        None
    }

    fn version(&self, target: &Target, context: &Context) -> Box<Version> {
        Box::new(Version::new(target, &self.counted, context))
    }
}

impl Version {
    pub(crate) fn new(target: &Target, counted: &CountedLoop, context: &Context) -> Self {
        let (guards, plan) = Plan::new(target, counted, context);
        let (alone, fused) = Default::default();
        Self {
            guards,
            outcome: plan.map(|plan| Planned { plan, counted: counted.clone(), variant: target.variant, alone, fused }),
        }
    }
}

/// A plan with its kernels, each compiled when it is first wanted.
pub(crate) struct Planned {
    pub(crate) plan: Plan,
    pub(crate) counted: CountedLoop,
    variant: Variant,
    alone: OnceLock<Installed>,
    fused: OnceLock<(Spacing, Installed)>,
}

impl Planned {
    #[inline]
    pub(crate) fn kernel(&self, jit: &Jit) -> &Installed {
        self.alone.get_or_init(|| self.install(jit, None))
    }

    /// Only the first spacing that is asked for gets one.
    #[inline]
    pub(crate) fn fused_kernel(&self, jit: &Jit, spacing: &Spacing) -> Option<&Installed> {
        let (known, kernel) = self.fused.get_or_init(|| (*spacing, self.install(jit, Some(spacing))));
        (known == spacing).then_some(kernel)
    }

    /// The spacing of the workers that have been fused, if any have.
    pub(crate) fn spacing(&self) -> Option<&Spacing> {
        self.fused.get().map(|fused| &fused.0)
    }

    fn install(&self, jit: &Jit, spacing: Option<&Spacing>) -> Installed {
        let target = jit.target(self.variant);
        let compile = || -> Result<Installed, Error> {
            let (kernel, mut scratch_bytes) = (Kernel::new(&self.plan, spacing, target.options), 0);
            let mut install = |routine: &plan::Routine| {
                let assembled = wide::assemble(&target, &self.plan, &kernel.graph, routine)?;
                scratch_bytes = scratch_bytes.max(assembled.scratch_bytes);
                Ok(Routine {
                    address: jit.cache.install(&assembled.bytes)? + assembled.entry,
                    trips: routine.trips as u32,
                })
            };
            let single = install(&kernel.single)?;
            let [steady, settle] =
                [&kernel.steady, &kernel.settle].map(|routine| routine.as_ref().map(&mut install).transpose());
            let is_in_place = self.plan.streams.iter().any(|stream| stream.reads.is_some() && stream.writes.is_some());
            Ok(Installed {
                single,
                steady: steady?,
                settle: settle?,
                scratch_bytes,
                is_in_place,
                has_matrix_steps: self.plan.has_matrix_steps(),
            })
        };
        jit.cache.timed(compile).expect("the host gives memory for code")
    }
}

/// The address of a routine's code, and the trips of one pass.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub(crate) address: usize,
    pub(crate) trips: u32,
}

/// A [`Kernel`] as machine code.
pub(crate) struct Installed {
    pub(crate) single: Routine,
    pub(crate) steady: Option<Routine>,
    pub(crate) settle: Option<Routine>,
    pub(crate) scratch_bytes: usize,
    /// Whether it reads and writes one stream.
    pub(crate) is_in_place: bool,
    pub(crate) has_matrix_steps: bool,
}

impl Installed {
    /// The trips that `steady` needs. `settle` must read none of those that are run before it.
    #[inline]
    pub(crate) fn least_trips(&self) -> u32 {
        let trips = |routine: Option<Routine>| routine.map_or(0, |routine| routine.trips);
        let spare = if self.is_in_place { trips(self.settle) + trips(self.steady) } else { 0 };
        trips(self.steady) + trips(self.settle) + spare
    }
}
