//! What one step does to data, wherever that lies.

use arrayvec::ArrayVec;
use ipujit_ir::{Access, AuxOp, Effects, IntOp, MReg, MainOp, Mode, Operand, Resource, StateSet, Transfer};
use ipujit_tile::FpMode;
use rustc_hash::FxHashMap;

use super::facts::BundleFacts;
use super::trace::{MOST_OPERANDS, Trace, TracedStep};
use crate::Jit;
use crate::lanes::draws;
use crate::plan::{Action, MainAction, Move, effort};
use crate::target::Variant;

pub(super) enum Recipe {
    Lanes(Lanes),
    LoadWeights { first: u8, count: u8 },
    Interpret(Interpreted),
}

impl Recipe {
    /// That of its lanes, if it has any.
    pub(super) fn variant(&self) -> Option<Variant> {
        if let Self::Lanes(lanes) = self { Some(lanes.variant) } else { None }
    }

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

/// The different recipes of a trace.
pub(super) struct Recipes<'a> {
    instructions: &'a [BundleFacts<'a>],
    /// For each of those, its variant, and whether the wide back end has its auxiliary operation and all that it writes.
    forms: Vec<(Variant, bool)>,
    known: FxHashMap<Ingredients, u32>,
    pub(super) all: Vec<Recipe>,
}

impl<'a> Recipes<'a> {
    pub(super) fn new(jit: &Jit, trace: &'a Trace) -> Self {
        let form = |&BundleFacts { mode, main, ref aux, .. }: &BundleFacts| {
            let variant = Variant::new(&jit.code, Mode::Worker, mode, false);
            (variant, jit.target(variant).has_lanes(aux) && !main.effects().writes.contains(Resource::Weights))
        };
        let forms = trace.instructions.iter().map(form).collect();
        Self { instructions: &trace.instructions, forms, known: FxHashMap::default(), all: Vec::new() }
    }

    /// The position of the recipe of `step`, unless that touches no data.
    #[inline]
    pub(super) fn of(&mut self, step: &TracedStep) -> Option<u32> {
        let (instruction, (variant, has_lanes)) =
            (&self.instructions[step.instruction as usize], self.forms[step.instruction as usize]);
        let summary = Ingredients::of(step, instruction, has_lanes)?;
        let position = *self.known.entry(summary).or_insert_with(|| {
            self.all.push(summary.recipe(instruction, variant));
            self.all.len() as u32 - 1
        });
        if let Recipe::Lanes(lanes) = &mut self.all[position as usize] {
            lanes.uses += 1;
        }
        Some(position)
    }
}

/// All that decides a step's recipe.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Ingredients {
    instruction: u32,
    left_out: u8,
    computes_constant: bool,
    has_lanes: bool,
    /// Whether it loads the high byte of a half.
    is_odd: bool,
    /// The operands that must be given their constant values, and those values.
    given: u16,
    operands: [u32; MOST_OPERANDS],
}

impl Ingredients {
    /// Nothing, if the step touches no data.
    #[inline]
    fn of(step: &TracedStep, instruction: &BundleFacts, mut has_lanes: bool) -> Option<Self> {
        let (mut read, mut has_data) = (StateSet::NONE, !has_lanes || instruction.aux != AuxOp::Nop);
        for (number, access) in instruction.accesses().iter().enumerate() {
            if step.found.left_out >> number & 1 == 0 {
                (read, has_data) = (read | access.transfer.stores_from(), true);
                let is_lone_integer = access.transfer.loads_into().main != 0 && instruction.accesses().len() == 1;
                has_lanes &= access.width > 1 || is_lone_integer;
            }
        }
        if !step.found.computes_constant {
            (read, has_data) = (instruction.computes.reads, true);
            has_lanes &= matches!(
                instruction.main,
                MainOp::Int { .. } | MainOp::Permute { .. } | MainOp::MoveIf { .. } | MainOp::FromAux { .. }
            );
        }
        // Lanes cannot set the bases.
        has_lanes &= read.main >> MReg::WRITABLE == 0;
        let given = step.found.known & if has_lanes { read.main } else { instruction.operands.main };
        let mut operands = [0; MOST_OPERANDS];
        for (position, register) in instruction.operands.main_registers().enumerate().filter(|_| given != 0) {
            operands[position] = if given >> register.index() & 1 != 0 { step.operands[position] } else { 0 };
        }
        let is_odd = step.addresses[0] & 1 != 0;
        has_data.then_some(Self {
            instruction: step.instruction,
            left_out: step.found.left_out,
            computes_constant: step.found.computes_constant,
            has_lanes,
            is_odd,
            given,
            operands,
        })
    }

    fn recipe(&self, instruction: &BundleFacts, variant: Variant) -> Recipe {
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
        let moved =
            || instruction.accesses().iter().enumerate().filter(|&(access, _)| self.left_out >> access & 1 == 0);
        let to_move =
            |(access, &Access { transfer, width, .. })| Move { transfer, width: width.max(2), access, offset: None };
        let moves: ArrayVec<Move, 3> = moved().map(to_move).collect();
        let (main, mut effects) = match instruction.main {
            MainOp::Memory(_) => (MainAction::Move(moves.clone()), Effects::default()),
            _ if self.computes_constant => (MainAction::Compute(MainOp::Nop), Effects::default()),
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
