//! The loops that can have plans, and how many trips they have left.

use std::ops::{Range, RangeInclusive};

use ipujit_ir::{Condition, IntOp, MReg, MainOp, Operand, repeat_body};
use ipujit_tile::Context;

use super::Moving;
use crate::target::Target;

/// A loop whose trips may be known when it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CountedLoop {
    /// Its bundles: without a `rpt`, but with a closing branch.
    pub(crate) body: Range<usize>,
    pub(crate) counter: Counter,
}

/// What ends a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Repeat,
    /// The register of its `brnzdec`.
    Register(MReg),
    /// Only its [`Bound`]s.
    Tests,
}

impl CountedLoop {
    /// Stands for the trips of a loop that only tests end, until a plan can tell.
    pub(crate) const MANY_TRIPS: u64 = 1 << 31;

    /// The loop that the bundle at `index` opens with a `rpt` or closes with a branch.
    pub(crate) fn of(target: &Target, index: usize) -> Option<Self> {
        match *target.bundle(index).main_op() {
            MainOp::Repeat { .. } => {
                Some(Self { body: repeat_body(&target.code.program().bundles, index)?, counter: Counter::Repeat })
            }
            MainOp::Branch { when, target: Operand::Constant(top) } => {
                let counter = match when {
                    Condition::CountDown(counter) => counter.is_writable().then_some(Counter::Register(counter))?,
                    _ => Counter::Tests,
                };
                Some(Self { body: target.index_of(top).filter(|&top| top <= index)?..index + 1, counter })
            }
            _ => None,
        }
    }

    /// The trips that its counter allows a context at the top of the body.
    #[inline]
    pub(crate) fn trips_left(&self, context: &Context) -> u64 {
        match self.counter {
            Counter::Repeat => context.repeat.remaining.into(),
            Counter::Register(counter) => u64::from(context.get(counter)) + 1,
            Counter::Tests => Self::MANY_TRIPS,
        }
    }
}

/// A comparison that must come out one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Test<Value> {
    pub(super) op: IntOp,
    pub(super) x: Value,
    pub(super) y: Value,
    pub(super) holds: bool,
}

/// A test that keeps a loop going. The trip on which it fails is left to general code.
pub(super) type Bound = Test<Moving>;

impl Bound {
    /// The trips before it may fail, or before an operand wraps.
    pub(super) fn trips(&self, context: &Context) -> u64 {
        let (x, y) = (self.x.first.at(context), self.y.first.at(context));
        let (x_step, y_step) = (i64::from(self.x.stride), i64::from(self.y.stride));
        let signed = i32::MIN.into()..=i32::MAX.into();
        let less = |x: i64, y: i64, range: RangeInclusive<i64>| {
            let differences = if self.holds { -(1 << 32)..=-1 } else { 0..=1 << 32 };
            within(x, x_step, &range).min(within(y, y_step, &range)).min(within(x - y, x_step - y_step, &differences))
        };
        match self.op {
            IntOp::LessUnsigned => less(x.into(), y.into(), 0..=u32::MAX.into()),
            IntOp::LessSigned => less((x as i32).into(), (y as i32).into(), signed),
            _ => {
                let difference = i64::from(x.wrapping_sub(y) as i32);
                let allowed = match difference {
                    _ if self.holds == (self.op == IntOp::Equal) => 0..=0,
                    ..0 => *signed.start()..=-1,
                    _ => 1..=*signed.end(),
                };
                within(difference, x_step - y_step, &allowed)
            }
        }
    }
}

/// How many of `first`, `first + step` and so on come before the first that is outside `range`.
fn within(first: i64, step: i64, range: &RangeInclusive<i64>) -> u64 {
    match step {
        _ if !range.contains(&first) => 0,
        0 => u64::MAX,
        1.. => ((range.end() - first) / step) as u64 + 1,
        _ => ((range.start() - first) / step) as u64 + 1,
    }
}

#[cfg(test)]
mod tests {
    use ipujit_tile::{ContextId, number};

    use super::*;
    use crate::plan::Linear;

    #[test]
    fn a_bound_holds_on_every_trip_that_it_allows() {
        let (mut random, context, mut exact) = (fastrand::Rng::with_seed(1), Context::new(ContextId::worker(0), 0), 0);
        for _ in 0..20_000 {
            let near = random.choice([0, 1000, 1 << 31]).unwrap();
            let [x, y] = [(); 2].map(|()| Moving {
                first: Linear::constant(random.i32(-40..40).wrapping_add_unsigned(near) as u32),
                stride: random.i32(-3..4),
            });
            let op = random.choice([IntOp::Equal, IntOp::NotEqual, IntOp::LessSigned, IntOp::LessUnsigned]).unwrap();
            let bound = Bound { op, x, y, holds: random.bool() };
            let at = |value: &Moving, trip: u64| value.first.constant.wrapping_add_signed(trip as i32 * value.stride);
            let holds = |trip| (number::int(op, at(&bound.x, trip), at(&bound.y, trip)) != 0) == bound.holds;
            let trips = bound.trips(&context).min(100);
            assert!((0..trips).all(holds), "{bound:?}");
            exact += usize::from(trips > 0 && !holds(trips));
        }
        assert!(exact > 1500, "{exact}");
    }
}
