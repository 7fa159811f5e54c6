//! What one trip does to data.

use arrayvec::ArrayVec;
use ipujit_ir::{AuxOp, Format, IntOp, MReg, MainOp, Operand, StateSet, Transfer};
use ipujit_tile::FpMode;

use super::streams::{self, Position, Stream};
use crate::lanes::{Need, need};

/// The most [`effort`] in one trip. It bounds the time to compile, and a longer inner loop pays for being entered on its own.
pub(crate) const MOST_EFFORT: u64 = 1100;

/// What compiling a bundle with `aux` costs, in bundles that only move data.
pub(crate) fn effort(aux: &AuxOp) -> u64 {
    match aux {
        AuxOp::Matrix { step, .. } if step.input == Format::F8 => 50,
        AuxOp::Matrix { .. } => 17,
        op if need(op) == Need::Integers => 12,
        op => 1 + 2 * u64::from(need(op) != Need::Bits),
    }
}

/// One trip, with no control flow and no address arithmetic.
#[derive(Debug)]
pub(crate) struct Body {
    /// In order.
    pub(super) actions: Vec<Action>,
    /// One for each access.
    pub(super) places: Vec<Position>,
    /// Those that need a host pointer come first.
    pub(crate) streams: Vec<Stream>,
    /// The main registers that it leaves data in.
    pub(super) data: Vec<MReg>,
    /// The actions that take random bits.
    pub(crate) draws: usize,
    /// The registers and accumulators whose values can matter after a trip.
    pub(super) wanted: StateSet,
}

/// One bundle's work on data.
#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub(crate) main: MainAction,
    pub(crate) aux: AuxOp,
    pub(crate) draws: bool,
    /// The floating-point mode, unless the context has it.
    pub(crate) mode: Option<FpMode>,
}

#[derive(Clone, Debug)]
pub(crate) enum MainAction {
    Move(ArrayVec<Move, 3>),
    Compute(MainOp),
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) transfer: Transfer,
    pub(crate) width: u8,
    /// Its position in [`Body::places`].
    pub(crate) access: usize,
    /// For a gather: the register with its offset, and whether that is the high half.
    pub(crate) offset: Option<(MReg, bool)>,
}

/// An access whose place has been seen, and need not be worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FixedAccess {
    pub(crate) stream: u8,
    /// From the stream's lowest access.
    pub(crate) offset: u32,
    pub(crate) width: u8,
    pub(crate) is_store: bool,
}

impl Action {
    /// Gives `register` a value that is known beforehand.
    pub(crate) fn set(register: MReg, value: u32) -> Self {
        Self::compute(MainOp::Int {
            op: IntOp::Or,
            dst: register,
            x: Operand::Constant(value),
            y: Operand::Constant(0),
        })
    }

    pub(crate) fn compute(op: MainOp) -> Self {
        Self { main: MainAction::Compute(op), aux: AuxOp::Nop, draws: false, mode: None }
    }

    fn main_writes(&self) -> StateSet {
        match &self.main {
            MainAction::Compute(op) => op.effects().writes,
            MainAction::Move(moves) => moves.iter().fold(StateSet::NONE, |all, each| all | each.transfer.loads_into()),
        }
    }
}

impl Body {
    /// `actions` whose accesses are known, in streams that move by `strides`.
    pub(crate) fn fixed(actions: Vec<Action>, accesses: &[FixedAccess], strides: &[i32], wanted: StateSet) -> Self {
        let written = actions.iter().fold(StateSet::NONE, |all, action| all | action.main_writes());
        Self {
            places: accesses.iter().map(|access| (access.stream.into(), access.offset as i32)).collect(),
            streams: (0..).zip(strides).map(|(stream, &stride)| streams::fixed(accesses, stream, stride)).collect(),
            data: written.main_registers().collect(),
            draws: actions.iter().filter(|action| action.draws).count(),
            actions,
            wanted,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(crate) fn aux_ops(&self) -> impl Iterator<Item = &AuxOp> {
        self.actions.iter().map(|action| &action.aux)
    }

    pub(crate) fn effort(&self) -> u64 {
        self.aux_ops().map(effort).sum()
    }

    /// The format that each of its matrix steps takes.
    pub(crate) fn matrix_inputs(&self) -> impl Iterator<Item = Format> {
        self.aux_ops().filter_map(|op| if let AuxOp::Matrix { step, .. } = op { Some(step.input) } else { None })
    }
}
