//! Turns trips of a kernel into calls of its routines, and makes those calls.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;

use ipujit_ir::layout::MEMORY_BASE;
use ipujit_tile::{Context, ContextId, Tile};

use crate::Path;
use crate::engine::Driver;
use crate::plan::{Body, DICE, DRAW_BYTES, DRAWS_IN_A_ROW, MOST_POINTERS, MOST_STREAMS};
use crate::routine::{Routine, Routines};
use crate::wide::{self, Bases, Task};

/// The most calls for one range of trips.
pub(crate) const MOST_CALLS: usize = 5;

/// From so many passes, aligned stores repay one more.
const ALIGNING_PASSES: u32 = 16;

/// Where a loop's first trip runs.
pub(crate) struct Outset<'a> {
    pub(crate) body: &'a Body,
    /// The first of those that the kernel runs.
    pub(crate) context: ContextId,
    /// The address of each stream.
    pub(crate) starts: &'a [u32; MOST_STREAMS],
    /// The rows of dice that earlier loops use.
    pub(crate) earlier_draws: usize,
}

/// Passes of one routine, from a trip on.
#[derive(Clone, Copy)]
pub(crate) struct Passes<'k> {
    pub(crate) routine: &'k Arc<Routine>,
    first_trip: u32,
    passes: u32,
}

impl Routines {
    /// Gives `add` the calls that run `trips`, and says how many of those the steady routine takes.
    #[inline]
    pub(crate) fn calls<'k>(&'k self, at: &Outset, trips: Range<u32>, mut add: impl FnMut(Passes<'k>)) -> u32 {
        let (Range { start, end }, trips) = (trips.clone(), trips.len() as u32);
        let mut call = |routine: &'k Arc<Routine>, first_trip, passes| {
            if passes > 0 && !routine.is_idle() {
                add(Passes { routine, first_trip, passes });
            }
        };
        let Some(steady) = self.steady.as_ref().filter(|_| trips >= self.least_trips) else {
            call(&self.single, start, trips);
            return 0;
        };
        let depth = self.settle.as_ref().map_or(0, |settle| settle.trips);
        let (passes, rest) = steady.divide(trips - depth);
        let Some(settle) = &self.settle else {
            call(steady, start, passes);
            call(&self.single, end - rest, rest);
            return passes * steady.trips;
        };
        let repeats = !self.is_in_place && (passes >= ALIGNING_PASSES || 4 * rest > steady.trips);
        call(&self.single, start, depth + if repeats { 0 } else { rest });
        call(settle, end - depth, 1);
        if repeats {
            // Trips that leave their input alone can be repeated. So one more pass brings the stores into line with the
            // host's, and one does the rest.
            let shift = if passes < ALIGNING_PASSES { 0 } else { self.trips_to_alignment(at, start, steady) };
            let (passes, rest) = steady.divide(trips - depth - shift);
            call(steady, start, (shift > 0).into());
            call(steady, start + shift, passes);
            call(steady, end - depth - steady.trips, (rest > 0).into());
        } else {
            call(steady, start + rest, passes);
        }
        passes * steady.trips
    }

    /// How many trips after `trip` the first store of `steady` starts a host vector, if that is soon.
    fn trips_to_alignment(&self, at: &Outset, trip: u32, steady: &Routine) -> u32 {
        let Some((stream, offset)) = self.first_store else { return 0 };
        let is_aligned = |shift: &u32| (at.offset(stream, trip + shift) + offset) % wide::VECTOR_BYTES as i32 == 0;
        (0..steady.trips).find(is_aligned).unwrap_or(0)
    }
}

impl Outset<'_> {
    /// The task for `call`, with no code yet.
    #[inline]
    pub(crate) fn task<T>(&self, Passes { first_trip, passes, .. }: Passes, routine: T) -> Task<T> {
        let (mut streams, draws) = ([0; MOST_POINTERS], self.body.draws > 0);
        for (stream, offset) in streams.iter_mut().enumerate().take(self.body.streams.len()) {
            *offset = self.offset(stream, first_trip);
        }
        if draws {
            let row = self.earlier_draws + first_trip as usize * self.body.draws;
            streams[DICE] = ((row * DRAWS_IN_A_ROW + self.context.index()) * DRAW_BYTES) as i32;
        }
        Task { code: 0, context: (self.context.index() * size_of::<Context>()) as u32, passes, streams, draws, routine }
    }

    /// Where in tile memory a stream is on `trip`.
    #[inline]
    fn offset(&self, stream: usize, trip: u32) -> i32 {
        let travel = trip.wrapping_mul(self.body.streams[stream].start.stride as u32);
        self.starts[stream].wrapping_add(travel).wrapping_sub(MEMORY_BASE) as i32
    }
}

impl Driver<'_, '_> {
    /// Runs `tasks` in order. One that gives up is finished with more care.
    ///
    /// # Safety
    /// Each task's code must be its routine's, installed by this driver's `Jit`, and its scratch must be reserved. Its
    /// streams must lie in memory with [room to spare](wide::OVERREACH), and its dice must have been thrown.
    #[inline]
    pub(crate) unsafe fn run_tasks<T: Borrow<Routine>>(&mut self, tile: &mut Tile, mut tasks: &[Task<T>]) {
        let (memory, contexts) = (tile.shared.memory.bytes_mut().as_mut_ptr(), tile.contexts.as_mut_ptr());
        let (bases, weights) = (Bases { memory, dice: self.space.dice.first_row(), contexts }, &tile.shared.weights);
        // SAFETY: as the caller promises. Routines touch only contexts, the weights, the dice and their streams.
        while let Some((position, left)) = unsafe { wide::run(tasks, &bases, &mut self.space.scratch, weights) } {
            let Task { context, passes, mut streams, draws, ref routine, .. } = tasks[position];
            let (routine, done) = (routine.borrow(), (passes - left) as i32);
            streams.iter_mut().zip(routine.steps).for_each(|(offset, step)| *offset += done * step);
            let code = routine.careful_code(self.jit);
            self.space.scratch.reserve(code.scratch_bytes);
            let rest = Task { code: code.address, context, passes: left, streams, draws, routine };
            // SAFETY: these passes are a part of that task's.
            let gave_up = unsafe { wide::run(&[rest], &bases, &mut self.space.scratch, weights) };
            assert!(gave_up.is_none(), "careful code never gives up");
            self.paths[Path::Retries] += 1;
            tasks = &tasks[position + 1..];
        }
    }
}
