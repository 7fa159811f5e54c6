//! Runs trips that have been proved safe, as calls of their kernel's routines.

use ipujit_ir::layout::{MEMORY_BASE, WORKERS};
use ipujit_tile::{Context, Tile};

use super::loops::AtLoop;
use crate::plan::fuse_workers;
use crate::site::{Installed, Routine};
use crate::wide::{self, Scratch, Task};
use crate::{Jit, Optimisation, Path, Paths};

/// A list of calls, and room for them to work in.
#[derive(Default)]
pub(crate) struct Tasks {
    list: Vec<Task>,
    scratch: Scratch,
}

/// Adds to a list.
struct Dispatcher<'a> {
    tasks: &'a mut Tasks,
    contexts: *mut Context,
    memory: *mut u8,
    paths: &'a mut Paths,
}

impl Tasks {
    /// Runs so many `trips` of each loop, and moves the workers on.
    ///
    /// # Safety
    /// [`prove`](super::loops::prove) must have allowed these trips, for the tile as it is.
    pub(crate) unsafe fn run(
        &mut self,
        jit: &Jit,
        tile: &mut Tile,
        loops: &[AtLoop],
        trips: &mut [u32],
        paths: &mut Paths,
    ) {
        self.list.clear();
        tile.shared.weights.wide();
        let (contexts, memory) = (tile.contexts.as_mut_ptr(), tile.shared.memory.bytes_mut().as_mut_ptr());
        let mut dispatcher = Dispatcher { tasks: self, contexts, memory, paths };
        let common = trips.iter().copied().min().unwrap_or(0);
        match fused_kernel(jit, loops).filter(|kernel| kernel.steady.is_some() && common >= kernel.least_trips()) {
            Some(kernel) => {
                trips.fill(common);
                dispatcher.add(kernel, loops, common);
            }
            None => {
                for (at, &trips) in loops.iter().zip(&*trips).filter(|(_, trips)| **trips > 0) {
                    dispatcher.add(at.planned.kernel(jit), std::slice::from_ref(at), trips);
                }
            }
        }
        // SAFETY: the routines were installed by `jit`, and their scratch is reserved. They touch their workers' contexts,
        // the weights, and the streams of the trips that were proved to lie in memory with room to spare.
        unsafe { wide::run(&self.list, &mut self.scratch, &tile.shared.weights) };
        for (at, &trips) in loops.iter().zip(&*trips).filter(|(_, trips)| **trips > 0) {
            move_on(at, &mut tile.contexts[at.worker.index()], trips);
        }
    }
}

/// The kernel that runs all of `loops` as one, if they are six of a kind and evenly spaced.
fn fused_kernel<'j>(jit: &Jit, loops: &[AtLoop<'j>]) -> Option<&'j Installed> {
    let six: &[AtLoop; WORKERS] = loops.try_into().ok()?;
    let planned = six[0].planned;
    let are_alike =
        jit.options.has(Optimisation::FuseWorkers) && six.iter().all(|at| std::ptr::eq(at.planned, planned));
    planned.fused_kernel(
        jit,
        &are_alike.then(|| fuse_workers::spacing(&planned.plan, six.each_ref().map(|at| &at.starts)))??,
    )
}

impl Dispatcher<'_> {
    /// `workers` are one, or the six that `kernel` fuses.
    fn add(&mut self, kernel: &Installed, workers: &[AtLoop], trips: u32) {
        self.tasks.scratch.reserve(kernel.scratch_bytes);
        let plan = &workers[0].planned.plan;
        let steps = |trips: u32| u64::from(trips) * plan.steps * workers.len() as u64;
        for (path, applies) in
            [(Path::Planned, true), (Path::Nests, plan.is_nest), (Path::Matrix, kernel.has_matrix_steps)]
        {
            self.paths[path] += if applies { steps(trips) } else { 0 };
        }
        let Some(steady) = kernel.steady.filter(|_| trips >= kernel.least_trips()) else {
            return workers.iter().for_each(|at| self.call(kernel.single, at, 0, trips));
        };
        let depth = kernel.settle.map_or(0, |settle| settle.trips);
        let (passes, rest) = ((trips - depth) / steady.trips, (trips - depth) % steady.trips);
        for (path, applies) in [
            (Path::FusedTrips, steady.trips > 1),
            (Path::FusedWorkers, workers.len() > 1),
            (Path::Unpipelined, depth > 0),
        ] {
            self.paths[path] += if applies { steps(passes * steady.trips) } else { 0 };
        }
        let Some(settle) = kernel.settle else {
            self.call(steady, &workers[0], 0, passes);
            return workers.iter().for_each(|at| self.call(kernel.single, at, trips - rest, rest));
        };
        // Unless the loop works in place, trips can be repeated, so one more pass takes care of the rest.
        let head = depth + if kernel.is_in_place { rest } else { 0 };
        workers.iter().for_each(|at| self.call(kernel.single, at, 0, head));
        workers.iter().for_each(|at| self.call(settle, at, trips - depth, 1));
        self.call(steady, &workers[0], head - depth, passes);
        self.call(steady, &workers[0], trips - depth - steady.trips, (rest > 0 && !kernel.is_in_place).into());
    }

    #[inline]
    fn call(&mut self, routine: Routine, at: &AtLoop, first_trip: u32, passes: u32) {
        if passes == 0 {
            return;
        }
        let context = self.contexts.wrapping_add(at.worker.index());
        let mut task = Task { routine: routine.address, context, passes: passes.into(), streams: Default::default() };
        for ((pointer, stream), start) in task.streams.iter_mut().zip(&at.planned.plan.streams).zip(at.starts) {
            let address = start.wrapping_add(first_trip.wrapping_mul(stream.start.stride as u32));
            *pointer = self.memory.wrapping_add(address.wrapping_sub(MEMORY_BASE) as usize);
        }
        self.tasks.list.push(task);
    }
}

/// Does all that the routines leave out: addresses, counts, the clock and `pc`.
fn move_on(at: &AtLoop, context: &mut Context, trips: u32) {
    let (plan, counted) = (&at.planned.plan, &at.planned.counted);
    plan.motion.apply(context, trips);
    context.steps += u64::from(trips) * plan.steps;
    context.stalls += u64::from(trips) * plan.stalls;
    let left = at.trips_left - u64::from(trips);
    match counted.counter {
        Some(counter) => context.set(counter, left.saturating_sub(1) as u32),
        None => context.repeat.remaining = left as u32,
    }
    if left == 0 {
        context.pc = counted.body.end as u32;
    }
}
