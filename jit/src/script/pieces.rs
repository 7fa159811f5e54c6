//! Cuts a context's data steps into loops and straight runs, each a [`Body`] at some addresses.
//!
//! Loops are found in the addresses themselves, so it does not matter how the program has come by them.

use arrayvec::ArrayVec;
use ipujit_ir::StateSet;
use rustc_hash::FxHashMap;

use super::data::{DataStep, Lanes, Recipe};
use super::refusal::Refusal;
use crate::order::{Footprint, is_valid};
use crate::plan::{Body, DICE, FixedAccess, MOST_STREAMS, MainAction, Move, fuse_workers};
use crate::target::Variant;

/// One pointer is kept for the dice.
const MOST_POINTERS: usize = DICE;
/// Accesses with no more than so many bytes between them share a pointer. In a loop, so do those a few trips apart.
const NEAR: i64 = 64;
const NEAR_TRIPS: i64 = 8;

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

/// Some trips of a body.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Its position in [`Cutter::patterns`].
    pub(super) pattern: usize,
    /// The steps of a trip.
    pub(super) period: usize,
    pub(super) trips: u32,
    pub(super) starts: [u32; MOST_STREAMS],
}

impl Piece {
    pub(super) fn len(&self) -> usize {
        self.period * self.trips as usize
    }
}

/// What all pieces of one shape do.
pub(super) struct Pattern {
    pub(super) body: Body,
    pub(super) variant: Variant,
    pub(super) is_loop: bool,
}

impl Pattern {
    /// What is left of `piece` after so many `trips`.
    pub(super) fn rest(&self, mut piece: Piece, trips: u32) -> Piece {
        for (start, stream) in piece.starts.iter_mut().zip(&self.body.streams) {
            *start = start.wrapping_add(trips.wrapping_mul(stream.start.stride as u32));
        }
        Piece { trips: piece.trips - trips, ..piece }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Shape {
    /// Each step's recipe, and the loads that are left out.
    steps: Vec<(u32, u8)>,
    accesses: Vec<FixedAccess>,
    strides: ArrayVec<i32, MOST_POINTERS>,
    wanted: StateSet,
    is_loop: bool,
}

/// An access on the first trip.
#[derive(Clone, Copy)]
struct Touch {
    stride: i32,
    source: u32,
    address: u32,
    width: u8,
    is_store: bool,
}

pub(super) struct Cutter<'a> {
    recipes: &'a [Recipe],
    pub(super) patterns: Vec<Pattern>,
    known: FxHashMap<Shape, usize>,
    /// The steps that it may still look at. It keeps the time linear.
    patience: usize,
    limits: Limits,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(recipes: &'a [Recipe], patience: usize, limits: Limits) -> Self {
        Self { recipes, patterns: Vec::new(), known: FxHashMap::default(), patience, limits }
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

    /// Gives the accesses of so many `trips` their streams, unless those would meet, or be too many.
    fn place(&mut self, steps: &[DataStep], period: usize, trips: usize, reach: i64) -> Result<Option<Piece>, Refusal> {
        self.spend(period * trips)?;
        let wanted = self.wanted(&steps[..period], steps[period * trips - 1].live, trips > 1);
        let (mut shape, mut touches) = (Shape { is_loop: trips > 1, wanted, ..Shape::default() }, Vec::new());
        for (position, step) in steps[..period].iter().enumerate() {
            let dead = steps[position..period * trips].iter().step_by(period).fold(!0, |dead, step| dead & step.dead);
            shape.steps.push((step.recipe, dead));
            for &Move { transfer, width, access, .. } in
                self.lanes(step).moves.iter().filter(|each| dead >> each.access & 1 == 0)
            {
                let address = step.addresses[access];
                let next = if trips > 1 { steps[period + position].addresses[access] } else { address };
                touches.push(Touch {
                    stride: next.wrapping_sub(address) as i32,
                    source: if trips > 1 { 0 } else { step.source },
                    address,
                    width,
                    is_store: transfer.is_store(),
                });
            }
        }
        let Some(starts) = shape.add_streams(&touches, reach) else { return Ok(None) };
        let pattern = match self.known.get(&shape) {
            Some(&known) => known,
            None => {
                self.patterns.push(self.pattern(&shape));
                *self.known.entry(shape).or_insert(self.patterns.len() - 1)
            }
        };
        let piece = Piece { pattern, period, trips: trips as u32, starts };
        Ok(is_sound(&self.patterns[pattern].body, &piece).then_some(piece))
    }

    /// The results of `trip` that can matter, if the `live` ones do after the last trip.
    fn wanted(&self, trip: &[DataStep], live: StateSet, is_loop: bool) -> StateSet {
        let (mut carried, mut written) = (StateSet::NONE, StateSet::NONE);
        for Lanes { effects, .. } in trip.iter().map(|step| self.lanes(step)) {
            (carried, written) = (carried | effects.reads.without(written), written | effects.writes);
        }
        written & if is_loop { live | carried } else { live }
    }

    fn pattern(&self, shape: &Shape) -> Pattern {
        let (mut actions, mut accesses) = (Vec::new(), 0..);
        for &(recipe, dead) in &shape.steps {
            for mut action in self.recipes[recipe as usize].lanes().actions.iter().cloned() {
                if let MainAction::Move(moves) = &mut action.main {
                    moves.retain(|each| dead >> each.access & 1 == 0);
                    moves.iter_mut().zip(&mut accesses).for_each(|(each, access)| each.access = access);
                }
                actions.push(action);
            }
        }
        let (body, variant) = (
            Body::fixed(actions, &shape.accesses, &shape.strides, shape.wanted),
            self.recipes[shape.steps[0].0 as usize].lanes().variant,
        );
        Pattern { body, variant, is_loop: shape.is_loop }
    }

    fn lanes(&self, step: &DataStep) -> &'a Lanes {
        self.recipes[step.recipe as usize].lanes()
    }

    fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.patience = self.patience.checked_sub(steps).ok_or(Refusal::Entangled)?;
        Ok(())
    }
}

impl Shape {
    /// Numbers the streams in the order of their first use, and gives their addresses.
    fn add_streams(&mut self, touches: &[Touch], reach: i64) -> Option<[u32; MOST_STREAMS]> {
        let mut order: Vec<usize> = (0..touches.len()).collect();
        order.sort_unstable_by_key(|&touch| (touches[touch].stride, touches[touch].address));
        let is_near = |&one: &usize, &next: &usize| {
            let (one, next) = (touches[one], touches[next]);
            let reach = reach.max(NEAR_TRIPS * i64::from(one.stride).abs().min(NEAR));
            one.stride == next.stride && i64::from(next.address - one.address) <= reach
        };
        // For each touch, the lowest of its stream.
        let mut lowest = vec![0; touches.len()];
        for neighbours in order.chunk_by(is_near) {
            // Loads with different sources are near only by chance. Keeping them apart makes for fewer shapes.
            let is_written = neighbours.iter().any(|&touch| touches[touch].is_store);
            for &touch in neighbours {
                let is_akin = |&&other: &&usize| is_written || touches[other].source == touches[touch].source;
                lowest[touch] = *neighbours.iter().find(is_akin).expect("it is akin to itself");
            }
        }
        let (mut starts, mut streams) = ([0; MOST_STREAMS], ArrayVec::<usize, MOST_POINTERS>::new());
        for (&Touch { stride, address, width, is_store, .. }, lowest) in touches.iter().zip(lowest) {
            let stream = streams.iter().position(|&known| known == lowest).unwrap_or(streams.len());
            if stream == streams.len() {
                streams.try_push(lowest).ok()?;
                self.strides.push(stride);
                starts[stream] = touches[lowest].address;
            }
            self.accesses.push(FixedAccess { stream: stream as u8, offset: address - starts[stream], width, is_store });
        }
        Some(starts)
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

/// Whether host code may run `piece`: it keeps clear of the ends of memory, and no stream meets another's writes.
fn is_sound(body: &Body, piece: &Piece) -> bool {
    let streams = || body.streams.iter().zip(piece.starts).enumerate();
    let footprints = |writes: bool| {
        streams().filter_map(move |(number, (stream, start))| {
            let pattern = if writes { stream.writes.as_ref() } else { stream.reads.as_ref() };
            Some((number, Footprint::of(pattern?, start, stream.start.stride, piece.trips)))
        })
    };
    streams().all(|(_, (stream, start))| is_valid(stream, start, piece.trips))
        // Those of a straight run are apart by the way that they were chosen.
        && footprints(true).filter(|_| piece.trips > 1).all(|(writer, written)| {
            footprints(true)
                .chain(footprints(false))
                .all(|(other, touched)| other == writer || written.is_apart_from(&touched))
        })
}

/// The ranges of addresses that a straight run has touched. It needs at most one pointer for each.
#[derive(Default)]
struct Extents(ArrayVec<(u32, i64, i64), MOST_POINTERS>);

impl Extents {
    fn admit(&mut self, source: u32, address: u32) -> bool {
        let address = i64::from(address);
        match self
            .0
            .iter_mut()
            .find(|(known, low, high)| *known == source && (low - NEAR..=high + NEAR).contains(&address))
        {
            Some((_, low, high)) => (*low, *high) = (address.min(*low), address.max(*high)),
            None => return self.0.try_push((source, address, address)).is_ok(),
        }
        true
    }
}
