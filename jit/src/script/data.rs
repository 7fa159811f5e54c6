//! The steps of a trace that work on data, context by context.

use arrayvec::ArrayVec;
use ipujit_ir::{AuxOp, MReg, MainOp, Pattern, Resource, StateSet};
use ipujit_tile::{ContextId, FpMode};
use rustc_hash::FxHashMap;

use super::dependence::{Dependences, Wait};
use super::instruction::Instruction;
use super::trace::{MOST_OPERANDS, Step, Trace};
use crate::Jit;
use crate::lanes::draws;
use crate::plan::{Action, MainAction, Move, effort};
use crate::target::{Target, Variant};

/// What a step does to data, wherever that lies.
pub(super) enum Recipe {
    Lanes(Lanes),
    LoadWeights { first: u8, count: u8 },
    Interpret(Interpreted),
}

/// Work for the wide back end.
pub(super) struct Lanes {
    /// Constants that the action reads.
    pub(super) constants: ArrayVec<(MReg, u32), MOST_OPERANDS>,
    /// Its moves name their accesses by position in the bundle.
    pub(super) action: Action,
    pub(super) effort: u64,
    pub(super) variant: Variant,
}

impl Lanes {
    pub(super) fn moves(&self) -> &[Move] {
        if let MainAction::Move(moves) = &self.action.main { moves } else { &[] }
    }
}

/// A bundle that has no lanes, with the control state that it reads.
#[derive(Clone)]
pub(super) struct Interpreted {
    pub(super) index: u32,
    pub(super) mode: FpMode,
    pub(super) constants: ArrayVec<(MReg, u32), MOST_OPERANDS>,
}

#[derive(Clone, Copy)]
pub(super) struct DataStep {
    /// Its position in [`Work::recipes`].
    pub(super) recipe: u32,
    /// Zero for accesses that move no data.
    pub(super) addresses: [u32; 3],
    /// A bit for each load whose value nothing uses.
    pub(super) dead: u8,
    /// The steps of its context from the last with the same recipe, and to the next.
    pub(super) since: u32,
    pub(super) until: u32,
}

/// One context's share.
#[derive(Default)]
pub(super) struct Share {
    pub(super) steps: Vec<DataStep>,
    /// The positions that no piece may reach across, in order.
    pub(super) breaks: Vec<usize>,
    /// In order of their steps.
    pub(super) waits: Vec<Wait>,
}

#[derive(Default)]
pub(super) struct Work {
    pub(super) recipes: Vec<Recipe>,
    pub(super) shares: [Share; ContextId::COUNT],
    /// How many it loads and stores.
    pub(super) words: usize,
}

impl Work {
    pub(super) fn of(jit: &Jit, trace: &Trace) -> Self {
        let (mut work, mut dependences) = (Self::default(), Dependences::new(trace));
        let (mut known, mut latest) = (FxHashMap::default(), Vec::<[u32; ContextId::COUNT]>::new());
        let variant =
            |instruction: &Instruction| Variant::new(&jit.code, ipujit_ir::Mode::Worker, instruction.mode, false);
        let has_lanes: Vec<bool> =
            trace.instructions.iter().map(|each| has_lanes(&jit.target(variant(each)), each)).collect();
        let mut last_kinds = [None; ContextId::COUNT];
        for step in &trace.steps {
            let (instruction, context) = (&trace.instructions[step.instruction as usize], step.context.index());
            let share = &mut work.shares[context];
            if let Some(mut summary) = Summary::of(step, instruction, has_lanes[step.instruction as usize]) {
                summary.operands = summary.values(step, instruction);
                let recipe = *known.entry(summary).or_insert_with(|| {
                    work.recipes.push(summary.recipe(instruction, variant(instruction)));
                    latest.push([u32::MAX; ContextId::COUNT]);
                    work.recipes.len() as u32 - 1
                });
                let position = share.steps.len();
                // A piece has one way with overflows.
                let kind = match &work.recipes[recipe as usize] {
                    Recipe::Lanes(lanes) => Some(lanes.variant.nan_on_overflow),
                    _ => None,
                };
                if std::mem::replace(&mut last_kinds[context], kind) != kind {
                    share.breaks.push(position);
                }
                let earlier = std::mem::replace(&mut latest[recipe as usize][context], position as u32);
                let since = share.steps.get_mut(earlier as usize).map_or(u32::MAX, |step| {
                    step.until = position as u32 - earlier;
                    step.until
                });
                let mut addresses = step.addresses;
                (0..instruction.accesses().len())
                    .filter(|access| step.constant >> access & 1 != 0)
                    .for_each(|access| addresses[access] = 0);
                share.steps.push(DataStep { recipe, addresses, dead: step.dead, since, until: u32::MAX });
                work.words += dependences.note(step, instruction, position, &mut share.waits);
            }
            if matches!(instruction.main, MainOp::Exit { .. }) {
                share.breaks.push(share.steps.len());
            }
        }
        work.shares.iter_mut().for_each(|share| share.breaks.push(share.steps.len()));
        work
    }

    pub(super) fn len(&self) -> usize {
        self.shares.iter().map(|share| share.steps.len()).sum()
    }
}

/// Whether the wide back end has all of a bundle, if none of it is constant.
fn has_lanes(target: &Target, instruction: &Instruction) -> bool {
    target.has_lanes(&instruction.aux) && !instruction.main.effects().writes.contains(Resource::Weights)
}

/// All that decides a step's recipe.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Summary {
    instruction: u32,
    constant: u8,
    has_lanes: bool,
    /// The operands that must be given their constant values, and those values.
    given: u16,
    operands: [u32; MOST_OPERANDS],
}

impl Summary {
    /// Nothing, if the step touches no data.
    #[inline]
    fn of(step: &Step, instruction: &Instruction, mut has_lanes: bool) -> Option<Self> {
        let (mut read, mut has_data) = (StateSet::NONE, !has_lanes || instruction.aux != AuxOp::Nop);
        for (number, access) in instruction.accesses().iter().enumerate() {
            if step.constant >> number & 1 == 0 {
                (read, has_data) = (read | access.transfer.stores_from(), true);
                has_lanes &= access.width > 1;
            }
        }
        if instruction.accesses().is_empty() && step.constant == 0 {
            (read, has_data) = (instruction.computes.reads, true);
            has_lanes &= matches!(
                instruction.main,
                MainOp::Int { .. }
                    | MainOp::Permute { pattern: Pattern::Halves(_), .. }
                    | MainOp::MoveIf { .. }
                    | MainOp::FromAux { .. }
            );
        }
        // Lanes cannot set the bases.
        has_lanes &= read.main >> MReg::WRITABLE == 0;
        let given = step.known & if has_lanes { read.main } else { instruction.operands.main };
        has_data.then_some(Self {
            instruction: step.instruction,
            constant: step.constant,
            has_lanes,
            given,
            operands: [0; MOST_OPERANDS],
        })
    }

    #[inline]
    fn values(&self, step: &Step, instruction: &Instruction) -> [u32; MOST_OPERANDS] {
        let mut values = [0; MOST_OPERANDS];
        if self.given != 0 {
            for (position, register) in instruction.operands.main_registers().enumerate() {
                values[position] = if self.given >> register.index() & 1 != 0 { step.operands[position] } else { 0 };
            }
        }
        values
    }

    fn recipe(&self, instruction: &Instruction, variant: Variant) -> Recipe {
        let operands = instruction.operands.main_registers().zip(self.operands);
        let constants = operands.filter(|(register, _)| self.given >> register.index() & 1 != 0).collect();
        let main = match *instruction.main {
            MainOp::LoadWeights { first, count } => return Recipe::LoadWeights { first, count },
            _ if !self.has_lanes => {
                return Recipe::Interpret(Interpreted { index: instruction.index, mode: instruction.mode, constants });
            }
            MainOp::Memory(ref accesses) => {
                let moved = accesses.iter().enumerate().filter(|(number, _)| self.constant >> number & 1 == 0);
                let moves = moved.map(|(number, access)| Move {
                    transfer: access.transfer,
                    width: access.width,
                    access: number,
                    offset: None,
                });
                MainAction::Move(moves.collect())
            }
            _ if self.constant != 0 => MainAction::Compute(MainOp::Nop),
            ref op => MainAction::Compute(op.clone()),
        };
        let action =
            Action { main, aux: instruction.aux, draws: draws(&instruction.aux, instruction.rounds_stochastically()) };
        Recipe::Lanes(Lanes { constants, effort: effort(&action.aux), action, variant })
    }
}
