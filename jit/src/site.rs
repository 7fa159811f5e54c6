//! A loop that may have plans: the versions made so far, and their kernels.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ipujit_ir::AuxOp;
use ipujit_tile::{Context, Memory};

use crate::Jit;
use crate::lanes::{Need, need};
use crate::plan::fuse_workers::Spacing;
use crate::plan::{Budget, CountedLoop, Guard, Obstacle, Plan};
use crate::routine::Routines;
use crate::target::{Target, Variant};

/// The most versions of one loop.
const MOST_VERSIONS: usize = 4;

/// The trips from which a plan repays the cost of starting it, if each has so many `turns` and these `operations`.
fn least_trips<'a>(variant: Variant, turns: u64, operations: impl Iterator<Item = &'a AuxOp>) -> u64 {
    // Costs are in plain bundles of general code. Workers in company share that of starting, and save a journal.
    let start: u64 = if variant.keeps_journal { 40 } else { 96 };
    let surcharge = |op| match need(op) {
        Need::Bits | Need::Singles | Need::Unflagged => 0,
        Need::Halves | Need::Rounding | Need::Table => 3,
        Need::Function | Need::Integers | Need::Meaning => 8,
    };
    start.div_ceil(turns + operations.map(surcharge).sum::<u64>())
}

pub(crate) struct Site {
    pub(crate) counted: CountedLoop,
    /// Compiled code hands the loop to the engine if it has this many trips left. It affects only speed.
    pub(crate) least_trips: AtomicU64,
    variant: Variant,
    versions: [OnceLock<Box<Version>>; MOST_VERSIONS],
}

/// What became of planning the loop, and for which contexts.
pub(crate) struct Version {
    pub(crate) variant: Variant,
    pub(crate) guards: Vec<Guard>,
    pub(crate) outcome: Result<Planned, Obstacle>,
}

impl Site {
    pub(crate) fn new(target: &Target, counted: CountedLoop) -> Self {
        let has_inner_loops = counted.body.clone().rev().skip(1).any(|index| CountedLoop::of(target, index).is_some());
        let operations = counted.body.clone().map(|index| target.bundle(index).aux_op());
        let trips =
            if has_inner_loops { 0 } else { least_trips(target.variant, counted.body.len() as u64, operations) };
        Self { counted, least_trips: trips.max(2).into(), variant: target.variant, versions: Default::default() }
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
    pub(crate) fn plan_for(&self, jit: &Jit, context: &Context, memory: &Memory) -> Option<&Planned> {
        let make =
            || jit.cache.timed(|| Box::new(Version::new(&jit.target(self.variant), &self.counted, context, memory)));
        let mut versions = self.versions.iter().map(|version| version.get_or_init(make));
        let found = versions.find(|version| version.guards.iter().all(|guard| guard.holds(context, memory)));
        let before = self.least_trips.load(Ordering::Relaxed);
        let (planned, least_trips) = match found.map(|version| &version.outcome) {
            Some(Ok(planned)) if planned.plan.most_trips(context) >= planned.least_trips => {
                (Some(planned), planned.least_trips)
            }
            Some(Err(Obstacle::TooLong)) => (None, before),
            Some(Err(_)) => (None, u64::MAX),
            // A loop that disappoints time after time is no longer offered.
            Some(Ok(_)) | None => (None, before.saturating_mul(2)),
        };
        if least_trips != before {
            self.least_trips.store(least_trips, Ordering::Relaxed);
        }
        planned.filter(|_| self.counted.trips_left(context) >= least_trips)
    }
}

impl Version {
    pub(crate) fn new(target: &Target, counted: &CountedLoop, context: &Context, memory: &Memory) -> Self {
        let (guards, plan) = Plan::new(target, counted, context, memory);
        let (alone, fused) = Default::default();
        Self {
            variant: target.variant,
            guards,
            outcome: plan.map(|plan| Planned {
                least_trips: least_trips(target.variant, plan.turns(), plan.body.aux_ops()),
                plan,
                counted: counted.clone(),
                variant: target.variant,
                alone,
                fused,
            }),
        }
    }
}

/// A plan with its kernels, each made when it is first wanted.
pub(crate) struct Planned {
    pub(crate) plan: Plan,
    pub(crate) counted: CountedLoop,
    /// Fewer are quicker without it.
    least_trips: u64,
    variant: Variant,
    alone: OnceLock<Routines>,
    fused: OnceLock<(Spacing, Routines)>,
}

impl Planned {
    #[inline]
    pub(crate) fn kernel(&self, jit: &Jit) -> &Routines {
        self.alone.get_or_init(|| self.arrange(jit, None))
    }

    /// Only the first spacing that is asked for gets one.
    #[inline]
    pub(crate) fn fused_kernel(&self, jit: &Jit, spacing: &Spacing) -> Option<&Routines> {
        let (known, kernel) = self.fused.get_or_init(|| (*spacing, self.arrange(jit, Some(spacing))));
        (known == spacing).then_some(kernel)
    }

    /// The spacing of the workers that have been fused, if any have.
    pub(crate) fn spacing(&self) -> Option<&Spacing> {
        self.fused.get().map(|fused| &fused.0)
    }

    fn arrange(&self, jit: &Jit, spacing: Option<&Spacing>) -> Routines {
        jit.cache.timed(|| Routines::new(&jit.target(self.variant), &self.plan.body, spacing, Budget::FIRST_RUN))
    }
}
