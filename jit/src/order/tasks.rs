//! Runs trips that have been proved safe, as calls of their kernel's routines.

use std::ops::Range;

use arrayvec::ArrayVec;
use ipujit_ir::layout::{MEMORY_BASE, WORKERS};
use ipujit_tile::{Context, Tile};

use super::loops::AtLoop;
use crate::engine::Driver;
use crate::plan::{Counter, DICE, DRAW_BYTES, DRAWS_IN_A_ROW, Stream, fuse_workers};
use crate::routine::{Routine, Routines};
use crate::wide::{self, Scratch, Task};
use crate::{Jit, Optimisation, Path, Paths};

/// From so many passes, aligned stores repay one more.
const ALIGNING_PASSES: u32 = 16;

/// The most calls for one worker's trips, or for those of all six.
const MOST_CALLS: usize = 5;

/// Makes the list of calls.
struct Dispatcher<'j, 'a> {
    jit: &'j Jit,
    tasks: ArrayVec<Task<&'j Routine>, { (WORKERS + 1) * MOST_CALLS }>,
    scratch: &'a mut Scratch,
    contexts: *mut Context,
    memory: *mut u8,
    dice: *mut u8,
    paths: &'a mut Paths,
}

impl<'j> Driver<'j, '_> {
    /// Runs the trips of each loop, and moves the workers on.
    ///
    /// # Safety
    /// [`prove`](super::loops::prove) must have allowed these trips, for the tile as it is.
    pub(crate) unsafe fn run_trips(&mut self, tile: &mut Tile, loops: &[AtLoop<'j>]) {
        let (jit, scratch) = (self.jit, &mut self.space.scratch);
        tile.shared.weights.wide();
        let mut dice = std::ptr::null_mut();
        if loops.iter().any(|at| at.planned.plan.draws > 0) {
            let mut draws = [0; WORKERS];
            loops.iter().for_each(|at| draws[at.worker.index()] = at.trips as usize * at.planned.plan.draws);
            dice = self.space.dice.throw(&mut tile.contexts, draws);
        }
        let (contexts, memory) = (tile.contexts.as_mut_ptr(), tile.shared.memory.bytes_mut().as_mut_ptr());
        let mut dispatcher =
            Dispatcher { jit, tasks: ArrayVec::new(), scratch, contexts, memory, dice, paths: self.paths };
        let common = loops.iter().map(|at| at.trips).min().unwrap_or(0);
        let fused = (common > 0).then(|| fused_kernel(jit, loops)).flatten();
        let fused = fused.filter(|kernel| common >= kernel.least_trips);
        fused.into_iter().for_each(|kernel| dispatcher.add(kernel, &loops[0], 0..common));
        let done = if fused.is_some() { common } else { 0 };
        for at in loops.iter().filter(|at| at.trips > done) {
            dispatcher.add(at.planned.kernel(jit), at, done..at.trips);
        }
        let mut tasks = &mut dispatcher.tasks[..];
        loop {
            // SAFETY: the code was installed by `jit`, and its scratch is reserved. It touches its workers' contexts, the
            // weights, the dice, and the streams of the trips that were proved to lie in memory with room to spare.
            tasks = unsafe { wide::run(tasks, dispatcher.scratch, &tile.shared.weights) };
            let Some(task) = tasks.first_mut() else { break };
            let code = task.routine.careful_code(jit);
            task.code = code.address;
            dispatcher.scratch.reserve(code.scratch_bytes);
            dispatcher.paths[Path::Retries] += 1;
        }
        for at in loops.iter().filter(|at| at.trips > 0) {
            move_on(at, &mut tile.contexts[at.worker.index()]);
        }
    }
}

/// The kernel that runs all of `loops` as one, if they are six of a kind and evenly spaced.
fn fused_kernel<'j>(jit: &Jit, loops: &[AtLoop<'j>]) -> Option<&'j Routines> {
    let six: &[AtLoop; WORKERS] = loops.try_into().ok()?;
    let planned = six[0].planned;
    let are_alike = jit.options.has(Optimisation::FuseWorkers)
        && (0..).zip(six).all(|(number, at)| at.worker.index() == number && std::ptr::eq(at.planned, planned));
    planned.fused_kernel(
        jit,
        &are_alike.then(|| fuse_workers::spacing(&planned.plan, six.each_ref().map(|at| &at.starts)))??,
    )
}

impl<'j> Dispatcher<'j, '_> {
    /// `at` is the first of the workers that `kernel` runs.
    fn add(&mut self, kernel: &'j Routines, at: &AtLoop, Range { start, end }: Range<u32>) {
        let (plan, trips) = (&at.planned.plan, end - start);
        let steps = |trips: u32| u64::from(trips) * plan.steps * kernel.workers as u64;
        let paths = [
            (Path::Nests, plan.is_nest),
            (Path::Matrix, kernel.has_matrix_steps),
            (Path::FusedWorkers, kernel.workers > 1),
        ];
        self.count(paths, steps(trips));
        self.paths[Path::Planned] += steps(trips);
        let Some(steady) = kernel.steady.as_ref().filter(|_| trips >= kernel.least_trips) else {
            return self.call(&kernel.single, at, start, trips);
        };
        let depth = kernel.settle.as_ref().map_or(0, |settle| settle.trips);
        let (passes, rest) = steady.divide(trips - depth);
        self.count(
            [(Path::FusedTrips, steady.trips > 1), (Path::Unpipelined, depth > 0)],
            steps(passes * steady.trips),
        );
        let Some(settle) = &kernel.settle else {
            self.call(steady, at, start, passes);
            return self.call(&kernel.single, at, end - rest, rest);
        };
        let repeats = !kernel.is_in_place && (passes >= ALIGNING_PASSES || 4 * rest > steady.trips);
        self.call(&kernel.single, at, start, depth + if repeats { 0 } else { rest });
        self.call(settle, at, end - depth, 1);
        if !repeats {
            return self.call(steady, at, start + rest, passes);
        }
        // Trips that leave their input alone can be repeated. So one more pass brings the stores into line with the host's,
        // and one does the rest.
        let shift = if passes < ALIGNING_PASSES { 0 } else { self.trips_to_alignment(at, start, kernel, steady) };
        let (passes, rest) = steady.divide(trips - depth - shift);
        self.call(steady, at, start, (shift > 0).into());
        self.call(steady, at, start + shift, passes);
        self.call(steady, at, end - depth - steady.trips, (rest > 0).into());
    }

    #[inline]
    fn count<const N: usize>(&mut self, paths: [(Path, bool); N], steps: u64) {
        paths.into_iter().filter(|(_, applies)| *applies).for_each(|(path, _)| self.paths[path] += steps);
    }

    /// How many trips after `trip` the first store of `steady` starts a host vector, if that is soon.
    fn trips_to_alignment(&self, at: &AtLoop, trip: u32, kernel: &Routines, steady: &Routine) -> u32 {
        let Some((stream, offset)) = kernel.first_store else { return 0 };
        let place = |shift: &u32| {
            host_address(self.memory, at.starts[stream], &at.planned.plan.streams[stream], trip + shift)
                .wrapping_offset(offset as isize)
        };
        (0..steady.trips).find(|shift| place(shift).addr() % wide::VECTOR_BYTES == 0).unwrap_or(0)
    }

    #[inline]
    fn call(&mut self, routine: &'j Routine, at: &AtLoop, first_trip: u32, passes: u32) {
        if passes == 0 {
            return;
        }
        let context = self.contexts.wrapping_add(at.worker.index());
        let code = routine.code(self.jit);
        self.scratch.reserve(code.scratch_bytes);
        self.tasks.push(Task {
            code: code.address,
            context,
            passes: passes.into(),
            streams: Default::default(),
            routine,
        });
        let (pointers, plan) = (&mut self.tasks.last_mut().expect("it has just been added").streams, &at.planned.plan);
        for ((pointer, stream), &start) in pointers.iter_mut().zip(&plan.streams).zip(&at.starts) {
            *pointer = host_address(self.memory, start, stream, first_trip);
        }
        if plan.draws > 0 {
            let draw = at.worker.index() + first_trip as usize * plan.draws * DRAWS_IN_A_ROW;
            pointers[DICE] = self.dice.wrapping_add(draw * DRAW_BYTES);
        }
    }
}

/// Where a stream that began at `start` is on `trip`.
#[inline]
fn host_address(memory: *mut u8, start: u32, stream: &Stream, trip: u32) -> *mut u8 {
    let address = start.wrapping_add(trip.wrapping_mul(stream.start.stride as u32));
    memory.wrapping_add(address.wrapping_sub(MEMORY_BASE) as usize)
}

/// Does all that the routines leave out: addresses, counts, the clock and `pc`.
fn move_on(at: &AtLoop, context: &mut Context) {
    let (plan, counted, trips) = (&at.planned.plan, &at.planned.counted, at.trips);
    plan.motion.apply(context, trips);
    context.steps += u64::from(trips) * plan.steps;
    context.stalls += u64::from(trips) * plan.stalls;
    let left = at.trips_left - u64::from(trips);
    match counted.counter {
        Counter::Register(counter) => context.set(counter, left.saturating_sub(1) as u32),
        Counter::Repeat => context.repeat.remaining = left as u32,
        Counter::Tests => {}
    }
    if left == 0 {
        context.pc = counted.body.end as u32;
    }
}
