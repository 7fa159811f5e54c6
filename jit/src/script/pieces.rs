//! Cuts a context's data steps into loops and straight runs, each a [`Body`](crate::plan::Body) at some addresses.
//!
//! Loops are found in the addresses themselves, so it does not matter how the program has come by them.

use arrayvec::ArrayVec;

use super::data::DataStep;
use super::recipe::{Lanes, Recipe};
use super::refusal::Refusal;
use super::template::{Extents, NEAR, Piece, Templates};
use crate::plan::fuse_workers;

/// With fewer, anything would look regular.
const LEAST_TRIPS: usize = 3;
/// How many lengths are tried for a trip.
const MOST_PERIODS: usize = 8;
/// Where a step has so many uses, a straight run ends as it leaves an inner loop. Then an irregular nest has few different runs.
const MANY_USES: usize = 32;

/// The most [effort](crate::plan::effort) in a piece.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// In a straight run. A loop with less is not worth its calls, unless six workers share them.
    pub(super) run: u64,
    /// In one trip of a loop.
    pub(super) trip: u64,
}

pub(super) struct Cutter<'a> {
    recipes: &'a [Recipe],
    pub(super) templates: Templates<'a>,
    /// The steps that it may still look at. It keeps the time linear.
    patience: usize,
    limits: Limits,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(recipes: &'a [Recipe], patience: usize, limits: Limits) -> Self {
        Self { recipes, templates: Templates::new(recipes), patience, limits }
    }

    /// The first piece of `steps`, all of which have lanes.
    pub(super) fn first(&mut self, steps: &[DataStep]) -> Result<Piece, Refusal> {
        if let Some(piece) = self.repeated(steps)? {
            return Ok(piece);
        }
        let (mut length, mut effort, mut uses, mut extents) = (0, 0, 0, Extents::default());
        while let Some(step) = steps.get(length) {
            let lanes = self.lanes(step);
            effort += lanes.effort;
            let mut live = lanes.moves.iter().filter(|each| step.dead >> each.access & 1 == 0);
            let fits = live.all(|each| extents.admit(step.source, step.addresses[each.access]));
            let leaves_a_loop = (MANY_USES..std::mem::replace(&mut uses, lanes.uses) * 2 / 3).contains(&lanes.uses);
            let is_new = step.since as usize > length;
            if length > 0
                && (!fits
                    || effort > self.limits.run
                    || leaves_a_loop
                    || (is_new && self.repeated(&steps[length..])?.is_some()))
            {
                break;
            }
            length += 1;
        }
        self.place(steps, length, 1, NEAR)?.ok_or(Refusal::Edge)
    }

    /// The loop with which `steps` begin, if there is one that is worth its calls.
    fn repeated(&mut self, steps: &[DataStep]) -> Result<Option<Piece>, Refusal> {
        let (mut loops, mut period) = (ArrayVec::<(usize, usize, u64), MOST_PERIODS>::new(), 0);
        for _ in 0..MOST_PERIODS {
            // A longer trip is of interest only if it holds all of the loop that has been found.
            let covered = loops.last().map_or(1, |(period, trips, _)| period * trips).max(period + 1);
            while period < covered && period < self.limits.trip as usize && period < steps.len() {
                period = period.saturating_add(steps[period].until as usize);
            }
            if period < covered || period > (steps.len() / LEAST_TRIPS).min(self.limits.trip as usize) {
                break;
            }
            let first = regular_steps(&steps[..LEAST_TRIPS * period], period);
            self.spend(first + 1)?;
            if first == period {
                let effort = steps[..period].iter().map(|step| self.lanes(step).effort).sum();
                if effort > self.limits.trip {
                    break;
                }
                let regular = regular_steps(steps, period);
                self.spend(regular)?;
                loops.push((period, 2 + regular / period, effort));
            }
        }
        for (period, trips, effort) in loops.into_iter().rev() {
            let strides = || {
                (0..3 * period).map(|at| {
                    steps[period + at / 3].addresses[at % 3].wrapping_sub(steps[at / 3].addresses[at % 3]) as i32
                })
            };
            let is_worth_it =
                4 * effort * trips as u64 > 3 * self.limits.run || strides().any(fuse_workers::is_shared_out);
            if !is_worth_it {
                continue;
            }
            // A pipelined loop reads past its end, into what may be its own output. Failing all else, streams that move
            // together share a pointer, and then it is known exactly which accesses meet.
            for (fewer, reach) in [(0, NEAR), (1, NEAR), (2, NEAR), (0, i64::from(u32::MAX))] {
                if trips - fewer >= LEAST_TRIPS
                    && let Some(piece) = self.place(steps, period, trips - fewer, reach)?
                {
                    return Ok(Some(piece));
                }
            }
        }
        Ok(None)
    }

    fn place(&mut self, steps: &[DataStep], period: usize, trips: usize, reach: i64) -> Result<Option<Piece>, Refusal> {
        self.spend(period * trips)?;
        Ok(self.templates.place(&steps[..period * trips], period, reach))
    }

    fn lanes(&self, step: &DataStep) -> &'a Lanes {
        self.recipes[step.recipe as usize].lanes()
    }

    fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.patience = self.patience.checked_sub(steps).ok_or(Refusal::Entangled)?;
        Ok(())
    }
}

/// How many of the first `steps` come twice more, `period` apart, with their addresses evenly spaced.
fn regular_steps(steps: &[DataStep], period: usize) -> usize {
    let is_regular = |((first, second), third): &((&DataStep, &DataStep), &DataStep)| {
        let is_even = |at: usize| first.addresses[at] + third.addresses[at] == 2 * second.addresses[at];
        first.recipe == second.recipe && first.recipe == third.recipe && (0..3).all(is_even)
    };
    steps.iter().zip(&steps[period..]).zip(&steps[2 * period..]).take_while(is_regular).count()
}
