//! Gives the accesses of a piece their streams. Pieces that then differ only in their addresses share a template.

use arrayvec::ArrayVec;
use ipujit_ir::StateSet;
use rustc_hash::FxHashMap;

use super::data::DataStep;
use super::recipe::{Lanes, Recipe};
use crate::order::{Footprint, is_valid};
use crate::plan::{Body, DICE, FixedAccess, MOST_STREAMS, MainAction, Move};
use crate::target::Variant;

/// Those before the one that is kept for the dice.
const DATA_POINTERS: usize = DICE;
/// Accesses with no more than so many bytes between them share a pointer. In a loop, so do those a few trips apart.
pub(super) const NEAR: i64 = 64;
const NEAR_TRIPS: i64 = 8;

/// Some trips of a body.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Its position in [`Templates::all`].
    pub(super) template: usize,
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

/// What all pieces with one fingerprint do.
pub(super) struct Template {
    pub(super) body: Body,
    pub(super) variant: Variant,
    pub(super) is_loop: bool,
}

impl Template {
    /// What is left of `piece` after so many `trips`.
    pub(super) fn rest(&self, mut piece: Piece, trips: u32) -> Piece {
        for (start, stream) in piece.starts.iter_mut().zip(&self.body.streams) {
            *start = start.wrapping_add(trips.wrapping_mul(stream.start.stride as u32));
        }
        Piece { trips: piece.trips - trips, ..piece }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Fingerprint {
    /// Each step's recipe, and the loads that are left out.
    steps: Vec<(u32, u8)>,
    accesses: Vec<FixedAccess>,
    strides: ArrayVec<i32, DATA_POINTERS>,
    wanted: StateSet,
    is_loop: bool,
}

/// An access on the first trip.
#[derive(Clone, Copy)]
struct SeenAccess {
    stride: i32,
    source: u32,
    address: u32,
    width: u8,
    is_store: bool,
}

pub(super) struct Templates<'a> {
    recipes: &'a [Recipe],
    pub(super) all: Vec<Template>,
    known: FxHashMap<Fingerprint, usize>,
}

impl<'a> Templates<'a> {
    pub(super) fn new(recipes: &'a [Recipe]) -> Self {
        Self { recipes, all: Vec::new(), known: FxHashMap::default() }
    }

    /// Gives the accesses of `steps` their streams, unless those would meet, or be too many. They are trips of `period`.
    pub(super) fn place(&mut self, steps: &[DataStep], period: usize, reach: i64) -> Option<Piece> {
        let trips = steps.len() / period;
        let wanted = self.wanted(&steps[..period], steps[steps.len() - 1].live, trips > 1);
        let (mut fingerprint, mut touches) =
            (Fingerprint { is_loop: trips > 1, wanted, ..Fingerprint::default() }, Vec::new());
        for (position, step) in steps[..period].iter().enumerate() {
            let dead = steps[position..].iter().step_by(period).fold(!0, |dead, step| dead & step.dead);
            fingerprint.steps.push((step.recipe, dead));
            for &Move { transfer, width, access, .. } in
                self.lanes(step).moves.iter().filter(|each| dead >> each.access & 1 == 0)
            {
                let address = step.addresses[access];
                let next = if trips > 1 { steps[period + position].addresses[access] } else { address };
                touches.push(SeenAccess {
                    stride: next.wrapping_sub(address) as i32,
                    source: if trips > 1 { 0 } else { step.source },
                    address,
                    width,
                    is_store: transfer.is_store(),
                });
            }
        }
        let starts = fingerprint.add_streams(&touches, reach)?;
        let template = match self.known.get(&fingerprint) {
            Some(&known) => known,
            None => {
                self.all.push(self.template(&fingerprint));
                *self.known.entry(fingerprint).or_insert(self.all.len() - 1)
            }
        };
        let piece = Piece { template, period, trips: trips as u32, starts };
        is_sound(&self.all[template].body, &piece).then_some(piece)
    }

    /// The results of `trip` that can matter, if the `live` ones do after the last trip.
    fn wanted(&self, trip: &[DataStep], live: StateSet, is_loop: bool) -> StateSet {
        let (mut carried, mut written) = (StateSet::NONE, StateSet::NONE);
        for Lanes { effects, .. } in trip.iter().map(|step| self.lanes(step)) {
            (carried, written) = (carried | effects.reads.without(written), written | effects.writes);
        }
        written & if is_loop { live | carried } else { live }
    }

    fn template(&self, fingerprint: &Fingerprint) -> Template {
        let (mut actions, mut accesses) = (Vec::new(), 0..);
        for &(recipe, dead) in &fingerprint.steps {
            for mut action in self.recipes[recipe as usize].lanes().actions.iter().cloned() {
                if let MainAction::Move(moves) = &mut action.main {
                    moves.retain(|each| dead >> each.access & 1 == 0);
                    moves.iter_mut().zip(&mut accesses).for_each(|(each, access)| each.access = access);
                }
                actions.push(action);
            }
        }
        let (body, variant) = (
            Body::fixed(actions, &fingerprint.accesses, &fingerprint.strides, fingerprint.wanted),
            self.recipes[fingerprint.steps[0].0 as usize].lanes().variant,
        );
        Template { body, variant, is_loop: fingerprint.is_loop }
    }

    fn lanes(&self, step: &DataStep) -> &'a Lanes {
        self.recipes[step.recipe as usize].lanes()
    }
}

impl Fingerprint {
    /// Numbers the streams in the order of their first use, and gives their addresses.
    fn add_streams(&mut self, touches: &[SeenAccess], reach: i64) -> Option<[u32; MOST_STREAMS]> {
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
        let (mut starts, mut streams) = ([0; MOST_STREAMS], ArrayVec::<usize, DATA_POINTERS>::new());
        for (&SeenAccess { stride, address, width, is_store, .. }, lowest) in touches.iter().zip(lowest) {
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
pub(super) struct Extents(ArrayVec<(u32, i64, i64), DATA_POINTERS>);

impl Extents {
    pub(super) fn admit(&mut self, source: u32, address: u32) -> bool {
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
