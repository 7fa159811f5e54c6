//! Proves that planned loops neither fault nor meet, so that they can run in any order and need no undoing.

use arrayvec::ArrayVec;
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, WORKERS};
use ipujit_tile::{Context, ContextId, Memory, ROUND, Tile};

use super::footprint::Footprint;
use super::journal::Journal;
use crate::plan::{MOST_POINTERS, MOST_STREAMS, Stream};
use crate::site::Planned;
use crate::wide::OVERREACH;

/// A worker at the top of a loop whose plan holds for it.
#[derive(Clone, Copy)]
pub(crate) struct AtLoop<'j> {
    pub(crate) planned: &'j Planned,
    pub(super) worker: ContextId,
    now: u64,
    /// The cycle of its first bundle after the loop, or after as many trips as run at once.
    pub(crate) end: u64,
    pub(super) trips_left: u64,
    most_trips: u32,
    trip_cycles: u64,
    /// Once [proved](prove): the trips that it may make,
    pub(super) trips: u32,
    /// and the address at which each stream begins.
    pub(super) starts: [u32; MOST_STREAMS],
}

impl<'j> AtLoop<'j> {
    #[inline]
    pub(crate) fn new(planned: &'j Planned, context: &Context) -> Self {
        let (now, trips_left, trip_cycles) =
            (context.now(), planned.counted.trips_left(context), ROUND * planned.plan.turns());
        let most_trips = trips_left.min(planned.plan.most_trips(context)) as u32;
        let end = now + u64::from(most_trips) * trip_cycles;
        Self {
            planned,
            worker: context.id,
            now,
            end,
            trips_left,
            most_trips,
            trip_cycles,
            trips: 0,
            starts: [0; MOST_STREAMS],
        }
    }

    /// The trips that issue wholly before `cycle`, and those that issue any bundle before it.
    fn trips_before(&self, cycle: u64) -> (u32, u32) {
        let cycles = cycle.saturating_sub(self.now);
        if cycle + ROUND > self.end {
            return (self.most_trips, self.most_trips);
        }
        (((cycles + ROUND - 1) / self.trip_cycles) as u32, cycles.div_ceil(self.trip_cycles) as u32)
    }
}

/// A footprint, with who leaves it.
struct Claim {
    footprint: Footprint,
    worker: ContextId,
    /// Unless its own worker will keep it in order.
    stream: Option<u8>,
    since: u64,
}

struct Claims {
    /// The bounds of all writes.
    written: (u32, u32),
    reads: ArrayVec<Claim, { WORKERS * (MOST_POINTERS + MOST_STREAMS) }>,
    writes: ArrayVec<Claim, { WORKERS * MOST_POINTERS }>,
}

/// Finds the trips that each of `loops` may make, and says whether any may.
///
/// No context may do anything else before the cycle `until`. All that `journal` holds came before the cycle `frontier`.
/// The proof covers every trip that starts before some cycle between the two, also those that are left for later.
pub(crate) fn prove(loops: &mut [AtLoop], tile: &Tile, journal: &Journal, frontier: u64, until: u64) -> bool {
    let start = loops.iter().map(|at| at.now).fold(until, u64::min);
    let (length, longest) = (until - start, loops.iter().map(|at| at.trip_cycles).fold(0, u64::max));
    // A pipelined loop reads past its end, into what may be another's. Without its last trips it often does not.
    for end in [length, length.saturating_sub(2 * longest), length / 2, length / 8].map(|length| start + length) {
        let mut claims = Claims { written: (u32::MAX, 0), reads: ArrayVec::new(), writes: ArrayVec::new() };
        let (mut is_sound, mut moves_on) = (end >= frontier, false);
        for at in &mut *loops {
            let begun;
            (at.trips, begun) = at.trips_before(end);
            moves_on |= at.trips > 0;
            is_sound = is_sound && (begun == 0 || claims.add(at, begun, tile));
        }
        if moves_on && is_sound && claims.are_apart() && (frontier <= start || claims.follow(journal, start)) {
            return true;
        }
    }
    false
}

impl Claims {
    /// Adds the footprints of so many `trips`, and says whether they are free of faults.
    fn add(&mut self, at: &mut AtLoop, trips: u32, tile: &Tile) -> bool {
        let (plan, context) = (&at.planned.plan, tile.context(at.worker));
        // Since the plan was chosen, other contexts have run.
        let are_constant = plan.constants.iter().all(|guard| guard.holds(context, &tile.shared.memory));
        if !are_constant || !plan.motion.holds(context, trips) {
            return false;
        }
        let (worker, since) = (at.worker, at.now);
        let claim = |stream: usize, footprint| Claim { footprint, worker, stream: Some(stream as u8), since };
        let (mut offsets, mut gathers) = (Offsets::default(), false);
        for (number, (stream, noted)) in plan.body.streams.iter().zip(&mut at.starts).enumerate() {
            let start = stream.start.first.at(context);
            *noted = start;
            // Offsets must stay as they are when they are checked.
            if !is_valid(stream, start, trips) || (stream.holds_offsets && stream.writes.is_some()) {
                return false;
            }
            if let Some(pattern) = &stream.writes {
                let footprint = Footprint::of(pattern, start, stream.start.stride, trips);
                self.written = (self.written.0.min(footprint.start), self.written.1.max(footprint.end));
                self.writes.push(claim(number, footprint));
            }
            if let Some(pattern) = &stream.reads {
                let footprint = Footprint::of(pattern, start, stream.start.stride, trips);
                self.reads.push(claim(number, footprint));
                if stream.holds_offsets {
                    offsets.include_all(&tile.shared.memory, &footprint);
                }
            }
            // A trip that is left for later makes its dead loads, and a fault could show them.
            if let Some(pattern) = stream.dead_reads.as_ref().filter(|_| trips > at.trips) {
                let footprint =
                    Footprint::of(pattern, start.wrapping_add_signed(at.trips as i32 * stream.start.stride), 0, 1);
                self.reads.push(Claim { stream: None, ..claim(number, footprint) });
            }
            gathers |= stream.is_table;
        }
        let mut tables =
            plan.body.streams.iter().zip(&at.starts).enumerate().filter(|(_, (stream, _))| stream.is_table);
        !gathers
            || tables.all(|(number, (table, &start))| {
                let mut offsets = offsets;
                for &register in &table.carried_offsets {
                    offsets.include(&bytemuck::cast::<_, [u16; 2]>(context.get(register)));
                }
                let reached = Footprint::dense(start, u32::from(offsets.greatest) + table.span);
                self.reads.push(claim(number, reached));
                reached.end <= MEMORY_END && u32::from(offsets.any_bits) % table.alignment.1 == 0
            })
    }

    /// Whether nothing that is written is touched by another worker or through another stream.
    fn are_apart(&self) -> bool {
        let meets = |one: &Claim, other: &Claim| {
            let is_in_order =
                one.worker == other.worker && other.stream.is_none_or(|stream| one.stream == Some(stream));
            !is_in_order && !one.footprint.is_apart_from(&other.footprint)
        };
        let mut reads = self.reads.iter().filter(|read| self.may_write(&read.footprint));
        !reads.any(|read| self.writes.iter().any(|write| meets(write, read)))
            && !(1..self.writes.len())
                .any(|later| self.writes[..later].iter().any(|write| meets(write, &self.writes[later])))
    }

    #[inline]
    fn may_write(&self, footprint: &Footprint) -> bool {
        footprint.start < self.written.1 && self.written.0 < footprint.end
    }

    /// Whether each access that has been run either comes before a loop or does not meet it. None begins before `start`.
    fn follow(&self, journal: &Journal, start: u64) -> bool {
        journal.stretches.iter().all(|stretch| {
            journal.accesses_since(stretch, start).all(|(access, writes)| {
                let first = MEMORY_BASE + 4 * journal.first_word(access) as u32;
                let (cycle, touched) = (stretch.cycle_of(access), Footprint::dense(first, 4 * access.words() as u32));
                let is_harmless = |claim: &Claim| cycle < claim.since || claim.footprint.is_apart_from(&touched);
                (!self.may_write(&touched) || self.writes.iter().all(is_harmless))
                    && (!writes || self.reads.iter().all(is_harmless))
            })
        })
    }
}

/// Whether so many `trips` of a stream are aligned and in range, and whatever host code reads around them is too.
#[inline]
pub(crate) fn is_valid(stream: &Stream, start: u32, trips: u32) -> bool {
    let travel = i64::from(trips - 1) * i64::from(stream.start.stride);
    let (low, high) = (i64::from(start) + travel.min(0), i64::from(start) + travel.max(0) + i64::from(stream.span));
    let margin = if stream.needs_pointer() { OVERREACH } else { 0 };
    let (offset, width) = stream.alignment;
    start.wrapping_add(offset) & (width - 1) == 0
        && low >= stream.lowest.max(MEMORY_BASE + margin).into()
        && high <= (MEMORY_END - margin).into()
}

/// What is known of a set of gathers' offsets.
#[derive(Clone, Copy, Default)]
struct Offsets {
    greatest: u16,
    any_bits: u16,
}

impl Offsets {
    #[inline(always)]
    fn include(&mut self, offsets: &[u16]) {
        self.greatest = offsets.iter().fold(self.greatest, |greatest, &offset| greatest.max(offset));
        self.any_bits = offsets.iter().fold(self.any_bits, |bits, &offset| bits | offset);
    }

    fn include_all(&mut self, memory: &Memory, footprint: &Footprint) {
        // A footprint may claim more than its stream touches.
        let length = footprint.end.min(MEMORY_END) - footprint.start;
        let bytes = memory.get(footprint.start, length as usize).expect("the stream has been checked");
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
        unsafe fn widely(known: &mut Offsets, offsets: &[u16]) {
            known.include(offsets);
        }
        // SAFETY: plans are made only on hosts with AVX2.
        unsafe { widely(self, bytemuck::cast_slice(bytes)) };
    }
}
