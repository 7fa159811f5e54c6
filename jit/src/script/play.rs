//! The calls that do a script's work on data.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ipujit_ir::counted;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::number::Fp8;
use ipujit_tile::{ContextId, Core, Tile, interp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::Work;
use super::order::{Item, Order};
use super::recipe::{Interpreted, Recipe};
use super::template::{Piece, Template};
use crate::dispatch::Outset;
use crate::engine::Driver;
use crate::plan::{Budget, MOST_DRAWS};
use crate::routine::{Routine, Routines};
use crate::target::Target;
use crate::wide::Task;
use crate::{Jit, Optimisation};

/// In nanoseconds, beyond the work itself.
const TASK_OVERHEAD: u64 = 4;
const ACT_OVERHEAD: u64 = 30;

enum Act {
    /// Tasks that run in one go, after so many draws from each worker's generator.
    Tasks {
        tasks: Range<usize>,
        draws: [usize; WORKERS],
        uses_weights: bool,
        fp8_weights: ArrayVec<Fp8, 2>,
    },
    LoadWeights {
        registers: Range<usize>,
        address: u32,
    },
    Interpret(ContextId, Interpreted),
}

#[derive(Default)]
pub(super) struct Calls {
    acts: Vec<Act>,
    tasks: Vec<Task<Arc<Routine>>>,
    routines: usize,
    code_bytes: usize,
    scratch_bytes: usize,
}

/// [`Calls`] whose routines have no code yet.
pub(super) struct Draft(Calls);

impl Draft {
    pub(super) fn new(jit: &Jit, work: &Work, Order { items, templates }: Order) -> Self {
        let (mut draft, mut kernels) = (Self(Calls::default()), FxHashMap::default());
        for item in items {
            match item {
                Item::Piece(context, piece, spacing) => {
                    let template @ Template { body, variant, is_loop } = &templates[piece.template];
                    let kernel = kernels.entry((piece.template, spacing)).or_insert_with(|| {
                        // A straight run has no pipeline to undo.
                        let options =
                            if *is_loop { jit.options } else { jit.options.without(Optimisation::Unpipeline) };
                        let budget = Budget::for_hot_loop(piece.trips);
                        Routines::new(&Target { options, ..jit.target(*variant) }, body, spacing.as_ref(), budget)
                    });
                    draft.add_piece(kernel, template, context, piece);
                }
                Item::Step(context, step) => match work.recipes[step.recipe as usize] {
                    Recipe::LoadWeights { first, count } => {
                        draft.add_weights(first.into(), count.into(), step.addresses[0])
                    }
                    Recipe::Interpret(ref bundle) => draft.0.acts.push(Act::Interpret(context, bundle.clone())),
                    Recipe::Lanes(_) => unreachable!("steps with lanes are in pieces"),
                },
            }
        }
        draft
    }

    /// What playing it will cost beyond the work itself, in nanoseconds.
    pub(super) fn overhead(&self) -> u64 {
        TASK_OVERHEAD * self.0.tasks.len() as u64 + ACT_OVERHEAD * self.0.acts.len() as u64
    }

    pub(super) fn install(self, jit: &Jit) -> Calls {
        let (mut calls, mut seen) = (self.0, FxHashSet::default());
        let routines = calls.tasks.iter().map(|task| &*task.routine);
        let routines: Vec<&Routine> = routines.filter(|&routine| seen.insert(std::ptr::from_ref(routine))).collect();
        (calls.routines, calls.code_bytes) = (routines.len(), Routine::install_together(jit, &routines));
        calls.link(jit);
        calls
    }

    fn add_piece(&mut self, kernel: &Routines, template: &Template, context: ContextId, mut piece: Piece) {
        let (Calls { acts, tasks, .. }, body) = (&mut self.0, &template.body);
        let workers = if body.draws > 0 { context.index()..context.index() + kernel.workers } else { 0..0 };
        while piece.trips > 0 {
            let trips = MOST_DRAWS.checked_div(body.draws).map_or(piece.trips, |most| piece.trips.min(most as u32));
            let wanted = trips as usize * body.draws;
            // Fused workers read their dice from the same rows.
            let has_room =
                |draws: &[usize]| draws.iter().all(|&drawn| drawn == draws[0] && drawn + wanted <= MOST_DRAWS);
            if !matches!(acts.last(), Some(Act::Tasks { draws, .. }) if has_room(&draws[workers.clone()])) {
                acts.push(Act::Tasks {
                    tasks: tasks.len()..tasks.len(),
                    draws: [0; WORKERS],
                    uses_weights: false,
                    fp8_weights: ArrayVec::new(),
                });
            }
            let Some(Act::Tasks { tasks: range, draws, uses_weights, fp8_weights }) = acts.last_mut() else {
                unreachable!("it has just been added")
            };
            let earlier_draws = draws[workers.clone()].first().copied().unwrap_or(0);
            let outset = Outset { body, context, starts: &piece.starts, earlier_draws };
            kernel.calls(&outset, 0..trips, |call| tasks.push(outset.task(call, call.routine.clone())));
            draws[workers.clone()].fill(earlier_draws + wanted);
            (range.end, *uses_weights) = (tasks.len(), *uses_weights || kernel.has_matrix_steps);
            fp8_weights.extend(kernel.fp8_weights.filter(|format| !fp8_weights.contains(format)));
            piece = template.rest(piece, trips);
        }
    }

    fn add_weights(&mut self, first: usize, count: usize, from: u32) {
        match self.0.acts.last_mut() {
            Some(Act::LoadWeights { registers, address })
                if registers.end == first && *address + 8 * registers.len() as u32 == from =>
            {
                registers.end += count;
            }
            _ => self.0.acts.push(Act::LoadWeights { registers: first..first + count, address: from }),
        }
    }
}

impl Calls {
    /// Gives each task its routine's code, which is the careful one if it has had to give up.
    pub(super) fn link(&mut self, jit: &Jit) {
        for task in &mut self.tasks {
            let code = task.routine.code(jit);
            (task.code, self.scratch_bytes) = (code.address, self.scratch_bytes.max(code.scratch_bytes));
        }
    }

    /// Roughly the host memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        /// A routine keeps its graph, in case it must be made again with more care.
        const GRAPH_BYTES_PER_CODE_BYTE: usize = 16;
        size_of_val(&self.acts[..]) + size_of_val(&self.tasks[..]) + self.code_bytes * (1 + GRAPH_BYTES_PER_CODE_BYTE)
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {}", counted(self.tasks.len(), "call"), counted(self.routines, "routine"))?;
        match self.acts.iter().filter(|act| matches!(act, Act::Interpret(..))).count() {
            0 => Ok(()),
            steps => write!(f, " and {}", counted(steps, "interpreted step")),
        }
    }
}

impl Driver<'_, '_> {
    /// `calls` must have been installed by this driver's `Jit`, which its library sees to.
    #[inline]
    pub(super) fn make_calls(&mut self, calls: &Calls, tile: &mut Tile) {
        self.space.scratch.reserve(calls.scratch_bytes);
        for act in &calls.acts {
            match *act {
                Act::Tasks { ref tasks, draws, uses_weights, ref fp8_weights } => {
                    if uses_weights {
                        tile.shared.weights.wide();
                        fp8_weights.iter().for_each(|&format| self.space.scratch.decode(&tile.shared.weights, format));
                    }
                    if draws.iter().any(|&draws| draws > 0) {
                        self.space.dice.throw(&mut tile.contexts, draws);
                    }
                    // SAFETY: the tasks are linked, and their scratch and dice are ready. Their addresses are constants,
                    // which were checked when their pieces were cut.
                    unsafe { self.run_tasks(tile, &calls.tasks[tasks.clone()]) };
                }
                Act::LoadWeights { ref registers, address } => {
                    let words = tile.shared.memory.get(address, 8 * registers.len()).expect("the trace has read them");
                    bytemuck::cast_slice_mut(&mut tile.shared.weights.words_mut()[registers.clone()])
                        .copy_from_slice(words);
                }
                Act::Interpret(id, Interpreted { index, mode, ref constants }) => {
                    let context = &mut tile.contexts[id.index()];
                    (context.pc, context.fpu.mode) = (index, mode);
                    constants.iter().for_each(|&(register, value)| context.m[register.index()] = value);
                    let mut core = Core { code: &self.jit.code, context, shared: &mut tile.shared };
                    interp::execute(&mut core).expect("data cannot make it fault");
                }
            }
        }
    }
}
