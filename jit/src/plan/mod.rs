//! The plan: what a counted loop does, between the tile's IR and host code.
//!
//! A [`Plan`] is one trip with no control flow and no address arithmetic left: moves between streams and registers, and
//! operations on what they move. It holds for any number of trips, and for any context that passes its guards. A
//! [`Kernel`] arranges trips of a plan, perhaps of all six workers, as graphs of single lanes. Neither holds a Cranelift
//! value or a vector width.
//!
//! The passes, in order: [`flatten`], [`streams`], [`fuse_workers`], [`fuse_trips`] and [`unpipeline`].

mod flatten;
mod fuse_trips;
pub(crate) mod fuse_workers;
mod kernel;
mod linear;
mod motion;
mod obstacle;
pub(crate) mod print;
mod registers;
mod replay;
mod streams;
mod unpipeline;

use std::ops::Range;

use arrayvec::ArrayVec;
use ipujit_ir::{AuxOp, Condition, MReg, MainOp, Operand, Transfer, repeat_body};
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
/// The most draws that are made for one worker at once.
pub(crate) const MOST_DRAWS: usize = 1200;

/// A counted loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CountedLoop {
    /// Its bundles: without a `rpt`, but with a `brnzdec`.
    pub(crate) body: Range<usize>,
    /// The register of its `brnzdec`, unless it is a `rpt`.
    pub(crate) counter: Option<MReg>,
}

impl CountedLoop {
    /// The loop that the bundle at `index` opens with a `rpt` or closes with a `brnzdec`.
    pub(crate) fn of(target: &Target, index: usize) -> Option<Self> {
        match *target.bundle(index).main_op() {
            MainOp::Repeat { .. } => {
                Some(Self { body: repeat_body(&target.code.program().bundles, index)?, counter: None })
            }
            MainOp::Branch { when: Condition::CountDown(counter), target: Operand::Constant(top) } => {
                let top = target.index_of(top).filter(|&top| top <= index && counter.is_writable())?;
                Some(Self { body: top..index + 1, counter: Some(counter) })
            }
            _ => None,
        }
    }

    /// The trips that a context at the top of the body has still to make.
    #[inline]
    pub(crate) fn trips_left(&self, context: &Context) -> u64 {
        match self.counter {
            Some(counter) => u64::from(context.get(counter)) + 1,
            None => context.repeat.remaining.into(),
        }
    }
}

/// A value that was taken as constant. The plan holds only for contexts in which it is the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    expression: Linear,
    /// With a width, the expression is an address, and the value is what lies there.
    width: Option<u8>,
    value: u32,
}

impl Guard {
    #[inline]
    pub(crate) fn holds(&self, context: &Context, memory: &Memory) -> bool {
        let number = self.expression.at(context);
        self.width.map_or(Some(number), |width| load(memory, number, width)) == Some(self.value)
    }
}

/// The half or the word at `address`.
#[inline]
fn load(memory: &Memory, address: u32, width: u8) -> Option<u32> {
    Some(memory.get(address, width.into())?.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte)))
}

/// One trip of a loop, inner loops included.
#[derive(Debug)]
pub(crate) struct Plan {
    /// What the trip does to data, in order.
    actions: Vec<Action>,
    /// One for each access.
    places: Vec<streams::Position>,
    /// Those that need a host pointer come first.
    pub(crate) streams: Vec<Stream>,
    /// What the trip does to addresses and counts.
    pub(crate) motion: Motion,
    pub(crate) steps: u64,
    pub(crate) stalls: u64,
    /// The instructions of a trip that take random bits.
    pub(crate) draws: usize,
    /// The most trips that run at once.
    pub(crate) most_trips: u64,
    /// Its guards on memory.
    pub(crate) constants: Vec<Guard>,
    /// Whether inner loops were flattened into it.
    pub(crate) is_nest: bool,
}

/// One bundle's work on data.
#[derive(Clone, Debug)]
struct Action {
    main: MainAction,
    aux: AuxOp,
    draws: bool,
}

#[derive(Clone, Debug)]
enum MainAction {
    Move(ArrayVec<Move, 3>),
    Compute(MainOp),
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
struct Move {
    transfer: Transfer,
    width: u8,
    /// Its position in [`Plan::places`].
    access: usize,
    /// For a gather: the register with its offset, and whether that is the high half.
    offset: Option<(MReg, bool)>,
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

    #[inline]
    pub(crate) fn turns(&self) -> u64 {
        self.steps + self.stalls
    }

    pub(crate) fn has_matrix_steps(&self) -> bool {
        self.actions.iter().any(|action| matches!(action.aux, AuxOp::Matrix { .. }))
    }
}
