//! The steps of a trace that work on data, context by context.

use arrayvec::ArrayVec;
use ipujit_ir::{Access, AuxOp, Effects, IntOp, MReg, MainOp, Operand, Resource, StateSet, Transfer};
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

impl Recipe {
    pub(super) fn lanes(&self) -> &Lanes {
        let Self::Lanes(lanes) = self else { unreachable!("pieces hold only steps that have lanes") };
        lanes
    }
}

/// Work for the wide back end.
pub(super) struct Lanes {
    /// The bundle's own, between those that give it its constants and those that pick out its bytes.
    pub(super) actions: Vec<Action>,
    /// They name their accesses by position in the bundle.
    pub(super) moves: ArrayVec<Move, 3>,
    pub(super) effects: Effects,
    /// How many steps have it.
    pub(super) uses: usize,
    pub(super) effort: u64,
    pub(super) variant: Variant,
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
    /// As in its [`Step`].
    pub(super) live: StateSet,
    pub(super) source: u32,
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
                // A piece is compiled for one variant.
                let kind = match &mut work.recipes[recipe as usize] {
                    Recipe::Lanes(lanes) => {
                        lanes.uses += 1;
                        Some(lanes.variant)
                    }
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
                // Lanes are made of halves, so a byte is loaded with its neighbour.
                let address =
                    |access: usize| if summary.moves(access, instruction) { step.addresses[access] & !1 } else { 0 };
                let addresses = std::array::from_fn(address);
                share.steps.push(DataStep {
                    recipe,
                    addresses,
                    dead: step.dead,
                    live: step.live,
                    source: step.source,
                    since,
                    until: u32::MAX,
                });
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
    /// Whether it loads the high byte of a half.
    is_odd: bool,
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
                has_lanes &= access.width > 1
                    || matches!(access.transfer, Transfer::LoadMain(_) | Transfer::LoadMainSigned(_))
                        && instruction.accesses().len() == 1;
            }
        }
        if instruction.accesses().is_empty() && step.constant == 0 {
            (read, has_data) = (instruction.computes.reads, true);
            has_lanes &= matches!(
                instruction.main,
                MainOp::Int { .. } | MainOp::Permute { .. } | MainOp::MoveIf { .. } | MainOp::FromAux { .. }
            );
        }
        // Lanes cannot set the bases.
        has_lanes &= read.main >> MReg::WRITABLE == 0;
        let given = step.known & if has_lanes { read.main } else { instruction.operands.main };
        has_data.then_some(Self {
            instruction: step.instruction,
            constant: step.constant,
            has_lanes,
            is_odd: step.addresses[0] & 1 != 0,
            given,
            operands: [0; MOST_OPERANDS],
        })
    }

    fn moves(&self, access: usize, instruction: &Instruction) -> bool {
        access >= instruction.accesses().len() || self.constant >> access & 1 == 0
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
        let constants = operands.filter(|(register, _)| self.given >> register.index() & 1 != 0);
        if let MainOp::LoadWeights { first, count } = *instruction.main {
            return Recipe::LoadWeights { first, count };
        }
        if !self.has_lanes {
            return Recipe::Interpret(Interpreted {
                index: instruction.index,
                mode: instruction.mode,
                constants: constants.collect(),
            });
        }
        let moved = || instruction.accesses().iter().enumerate().filter(|&(access, _)| self.moves(access, instruction));
        let to_move =
            |(access, &Access { transfer, width, .. })| Move { transfer, width: width.max(2), access, offset: None };
        let moves: ArrayVec<Move, 3> = moved().map(to_move).collect();
        let (main, mut effects) = match instruction.main {
            MainOp::Memory(_) => (MainAction::Move(moves.clone()), Effects::default()),
            _ if self.constant != 0 => (MainAction::Compute(MainOp::Nop), Effects::default()),
            op => (MainAction::Compute(op.clone()), instruction.computes),
        };
        for Move { transfer, .. } in &moves {
            effects = effects | Effects { reads: transfer.stores_from(), writes: transfer.loads_into() };
        }
        let mut actions: Vec<Action> = constants.map(|(register, value)| Action::set(register, value)).collect();
        actions.push(Action {
            main,
            aux: instruction.aux,
            draws: draws(&instruction.aux, instruction.rounds_stochastically()),
            mode: Some(instruction.mode),
        });
        actions.extend(
            moved().filter(|(_, access)| access.width == 1).flat_map(|(_, access)| self.pick_byte(access.transfer)),
        );
        let (effects, effort) =
            (effects | instruction.aux_effects, actions.iter().map(|action| effort(&action.aux)).sum());
        Recipe::Lanes(Lanes { actions, moves, effects, uses: 0, effort, variant })
    }

    /// Turns the half that `transfer` has loaded into the byte that it should have.
    fn pick_byte(&self, transfer: Transfer) -> [Action; 2] {
        let (dst, down) = match transfer {
            Transfer::LoadMain(dst) => (dst, IntOp::ShiftRight),
            Transfer::LoadMainSigned(dst) => (dst, IntOp::ShiftRightSigned),
            _ => unreachable!("other bytes are interpreted"),
        };
        [(IntOp::ShiftLeft, if self.is_odd { 16 } else { 24 }), (down, 24)].map(|(op, bits)| {
            Action::compute(MainOp::Int { op, dst, x: Operand::Register(dst), y: Operand::Constant(bits) })
        })
    }
}
