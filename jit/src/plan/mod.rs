//! The plan: what a counted loop does, between the tile's IR and host code.
//!
//! A [`Plan`] is one trip with no control flow and no address arithmetic left: its [`Body`] moves data between streams and
//! registers, and computes on it. It holds for any number of trips, and for any context that passes its guards. A
//! [`Kernel`] arranges trips of a plan, perhaps of all six workers, as graphs of single lanes. Neither holds a Cranelift
//! value or a vector width.
//!
//! The passes, in order: [`flatten`], [`streams`], [`fuse_workers`], [`fuse_trips`] and [`unpipeline`].

mod body;
mod counted;
mod flatten;
mod fuse_trips;
pub(crate) mod fuse_workers;
mod guard;
mod kernel;
mod linear;
mod motion;
mod obstacle;
pub(crate) mod print;
mod registers;
mod replay;
mod streams;
mod unpipeline;

pub(crate) use body::{Action, Body, FixedAccess, MOST_EFFORT, MainAction, Move, effort};
use counted::{Bound, Test};
pub(crate) use counted::{CountedLoop, Counter};
pub(crate) use fuse_trips::Budget;
pub(crate) use guard::Guard;
use guard::{Reading, load};
use ipujit_tile::{Context, Memory};
pub(crate) use kernel::{Kernel, Pass};
pub(crate) use linear::Linear;
pub(crate) use motion::{Motion, Moving};
pub(crate) use obstacle::Obstacle;
pub(crate) use replay::{Base, Output};
pub(crate) use streams::{MOST_POINTERS, MOST_STREAMS, Pattern, Stream};

use crate::target::Target;

/// The pointer through which a loop reads the random bits that were drawn for it.
pub(crate) const DICE: usize = MOST_POINTERS - 1;
pub(crate) const DRAW_BYTES: usize = 16;
/// Each worker's next draw lies in one row, which is padded to whole vectors.
pub(crate) const DRAWS_IN_A_ROW: usize = 8;
/// The most draws that are made for one worker at once.
pub(crate) const MOST_DRAWS: usize = 1200;

/// One trip of a loop, inner loops included.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) body: Body,
    /// What the trip does to addresses and counts.
    pub(crate) motion: Motion,
    pub(crate) steps: u64,
    pub(crate) stalls: u64,
    /// The most trips that run at once.
    most_trips: u64,
    bounds: Vec<Bound>,
    /// Its guards on memory.
    pub(crate) constants: Vec<Guard>,
    /// Whether inner loops were flattened into it.
    pub(crate) is_nest: bool,
}

impl Plan {
    /// Plans the loop at whose top `context` stands. The guards say for which contexts the answer holds.
    pub(crate) fn new(
        target: &Target,
        counted: &CountedLoop,
        context: &Context,
        memory: &Memory,
    ) -> (Vec<Guard>, Result<Self, Obstacle>) {
        let attempt = |constants| {
            let mut guards = Vec::new();
            let plan = flatten::flatten(target, counted, context, constants, &mut guards);
            (guards, plan)
        };
        match attempt(None) {
            // Perhaps that data is only a pointer or a count, which every trip loads again.
            (_, Err(Obstacle::DependsOnData(_))) => attempt(Some(memory)),
            outcome => outcome,
        }
    }

    /// What stands in the way of any plan for the loop, whatever the registers hold.
    pub(crate) fn certain_obstacle(target: &Target, counted: &CountedLoop) -> Option<Obstacle> {
        obstacle::find(target, counted)
    }

    /// The trips that it can run at once for `context`, if the loop's counter allows them.
    #[inline]
    pub(crate) fn most_trips(&self, context: &Context) -> u64 {
        self.bounds.iter().map(|bound| bound.trips(context)).fold(self.most_trips, u64::min)
    }

    #[inline]
    pub(crate) fn turns(&self) -> u64 {
        self.steps + self.stalls
    }
}
