//! The steps of a trace that work on data, context by context.

use ipujit_ir::{MainOp, StateSet};
use ipujit_tile::ContextId;

use super::dependence::{Dependences, Wait};
use super::recipe::{Recipe, Recipes};
use super::trace::{Findings, Trace, TracedStep};
use crate::Jit;

#[derive(Clone, Copy)]
pub(super) struct DataStep {
    /// Its position in [`Work::recipes`].
    pub(super) recipe: u32,
    /// Zero for accesses that move no data.
    pub(super) addresses: [u32; 3],
    /// These three are its [`Findings`].
    pub(super) dead: u8,
    pub(super) live: StateSet,
    pub(super) source: u32,
    /// The steps of its context from the last with the same recipe, and to the next.
    pub(super) since: u32,
    pub(super) until: u32,
}

/// One context's share.
#[derive(Default)]
pub(super) struct Strand {
    pub(super) steps: Vec<DataStep>,
    /// The positions that no piece may reach across, in order.
    pub(super) breaks: Vec<usize>,
    /// In order of their steps.
    pub(super) waits: Vec<Wait>,
    /// For each recipe, the position of the latest step that has it.
    latest: Vec<Option<u32>>,
}

impl Strand {
    fn push(&mut self, step: &TracedStep, recipe: u32, recipes: &[Recipe]) {
        let (position, variant) = (self.steps.len() as u32, |recipe: u32| recipes[recipe as usize].variant());
        // A piece is compiled for one variant.
        if self.steps.last().is_some_and(|last| variant(last.recipe) != variant(recipe)) {
            self.end_piece();
        }
        self.latest.resize(recipes.len(), None);
        let since = self.latest[recipe as usize].replace(position).map_or(u32::MAX, |earlier| {
            self.steps[earlier as usize].until = position - earlier;
            position - earlier
        });
        let Findings { left_out, dead, live, source, .. } = step.found;
        // Lanes are made of halves, so a byte is loaded with its neighbour.
        let mut addresses = step.addresses.map(|address| address & !1);
        (0..3).filter(|access| left_out >> access & 1 != 0).for_each(|access| addresses[access] = 0);
        self.steps.push(DataStep { recipe, addresses, dead, live, source, since, until: u32::MAX });
    }

    fn end_piece(&mut self) {
        self.breaks.push(self.steps.len());
    }
}

pub(super) struct Work {
    pub(super) recipes: Vec<Recipe>,
    pub(super) strands: [Strand; ContextId::COUNT],
    /// How many it loads and stores.
    pub(super) words: usize,
}

impl Work {
    pub(super) fn of(jit: &Jit, trace: &Trace) -> Self {
        let (mut recipes, mut dependences) = (Recipes::new(jit, trace), Dependences::new(trace));
        let (mut strands, mut words) = (<[Strand; ContextId::COUNT]>::default(), 0);
        for step in &trace.steps {
            let (instruction, strand) =
                (&trace.instructions[step.instruction as usize], &mut strands[step.context.index()]);
            if let Some(recipe) = recipes.of(step) {
                words += dependences.note(step, instruction, strand.steps.len(), &mut strand.waits);
                strand.push(step, recipe, &recipes.all);
            }
            if matches!(instruction.main, MainOp::Exit { .. }) {
                strand.end_piece();
            }
        }
        strands.iter_mut().for_each(Strand::end_piece);
        Self { recipes: recipes.all, strands, words }
    }

    pub(super) fn len(&self) -> usize {
        self.strands.iter().map(|strand| strand.steps.len()).sum()
    }
}
