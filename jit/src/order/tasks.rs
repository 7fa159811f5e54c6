//! Runs trips that have been proved safe, as calls of their kernel's routines.

use std::ops::Range;

use arrayvec::ArrayVec;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{Context, Tile, Weights};

use super::loops::AtLoop;
use crate::dispatch::{MOST_CALLS, Outset};
use crate::engine::Driver;
use crate::plan::{Counter, fuse_workers};
use crate::routine::{Routine, Routines};
use crate::wide::Task;
use crate::{Jit, Optimisation, Path};

/// The calls for all six workers together, and for each one's remaining trips.
type Tasks<'j> = ArrayVec<Task<&'j Routine>, { (WORKERS + 1) * MOST_CALLS }>;

impl<'j> Driver<'j, '_> {
    /// Runs the trips of each loop, and moves the workers on.
    ///
    /// # Safety
    /// [`prove`](super::loops::prove) must have allowed these trips, for the tile as it is.
    pub(crate) unsafe fn run_trips(&mut self, tile: &mut Tile, loops: &[AtLoop<'j>]) {
        tile.shared.weights.wide();
        if loops.iter().any(|at| at.planned.plan.body.draws > 0) {
            let mut draws = [0; WORKERS];
            loops.iter().for_each(|at| draws[at.worker.index()] = at.trips as usize * at.planned.plan.body.draws);
            self.space.dice.throw(&mut tile.contexts, draws);
        }
        let (mut tasks, common) = (Tasks::new(), loops.iter().map(|at| at.trips).min().unwrap_or(0));
        let fused = (common > 0).then(|| fused_kernel(self.jit, loops)).flatten();
        let fused = fused.filter(|kernel| common >= kernel.least_trips);
        fused
            .into_iter()
            .for_each(|kernel| self.add_tasks(&mut tasks, &tile.shared.weights, kernel, &loops[0], 0..common));
        let done = if fused.is_some() { common } else { 0 };
        for at in loops.iter().filter(|at| at.trips > done) {
            self.add_tasks(&mut tasks, &tile.shared.weights, at.planned.kernel(self.jit), at, done..at.trips);
        }
        // SAFETY: the trips were proved to lie in memory with room to spare, and all else has been done above.
        unsafe { self.run_tasks(tile, &tasks) };
        for at in loops.iter().filter(|at| at.trips > 0) {
            move_on(at, &mut tile.contexts[at.worker.index()]);
        }
        self.paths[Path::Loops] += loops.len() as u64;
    }

    /// `at` is the first of the workers that `kernel` runs.
    fn add_tasks(
        &mut self,
        tasks: &mut Tasks<'j>,
        weights: &Weights,
        kernel: &'j Routines,
        at: &AtLoop,
        trips: Range<u32>,
    ) {
        kernel.fp8_weights.into_iter().for_each(|format| self.space.scratch.decode(weights, format));
        let plan = &at.planned.plan;
        let outset = Outset { body: &plan.body, context: at.worker, starts: &at.starts, earlier_draws: 0 };
        let steady_trips = kernel.calls(&outset, trips.clone(), |call| {
            let code = call.routine.code(self.jit);
            self.space.scratch.reserve(code.scratch_bytes);
            tasks.push(Task { code: code.address, ..outset.task(call, &**call.routine) });
        });
        let [all, steady] =
            [trips.len() as u64, steady_trips.into()].map(|trips| trips * plan.steps * kernel.workers as u64);
        for (path, applies, steps) in [
            (Path::Planned, true, all),
            (Path::Nests, plan.is_nest, all),
            (Path::Matrix, kernel.has_matrix_steps, all),
            (Path::FusedWorkers, kernel.workers > 1, all),
            (Path::FusedTrips, kernel.steady.as_ref().is_some_and(|steady| steady.trips > 1), steady),
            (Path::Unpipelined, kernel.settle.is_some(), steady),
        ] {
            self.paths[path] += u64::from(applies) * steps;
        }
    }
}

/// The kernel that runs all of `loops` as one, if they are six of a kind and evenly spaced.
fn fused_kernel<'j>(jit: &Jit, loops: &[AtLoop<'j>]) -> Option<&'j Routines> {
    let six: &[AtLoop; WORKERS] = loops.try_into().ok()?;
    let (planned, body) = (six[0].planned, &six[0].planned.plan.body);
    let are_alike = jit.options.has(Optimisation::FuseWorkers)
        && (0..).zip(six).all(|(number, at)| at.worker.index() == number && std::ptr::eq(at.planned, planned));
    let spacing = are_alike.then(|| fuse_workers::spacing(body, six.each_ref().map(|at| &at.starts)))??;
    fuse_workers::pays(body, &spacing).then(|| planned.fused_kernel(jit, &spacing))?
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
