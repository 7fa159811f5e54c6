//! What is known of the main registers, partway through a trip.

use std::ops::Range;

use ipujit_ir::{MPair, MReg, MainOp, Place, StateSet};

use super::{CountedLoop, Linear, Test};
use crate::target::Target;

/// The content of one register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// An address or a count, which the plan works out.
    Linear(Linear),
    /// Something that lanes compute.
    Data(Origin),
    /// Whether a comparison of moving values holds, which only a branch out of the loop may ask.
    Test(Box<Test<Linear>>),
    /// Part of a packed pair.
    Packed,
}

/// Where data came from, as far as a gather needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The trip before.
    Carried,
    /// The access with this number, unchanged.
    Loaded(usize),
    Computed,
}

/// A pair of registers as three addresses. Only the low 21 bits of each count.
#[derive(Clone, Debug)]
pub(super) struct Packed {
    pub(super) slots: [Linear; 3],
    /// Whether the pair's top bit, which belongs to no address, is still as it was. `tapack` clears it.
    pub(super) keeps_top_bit: bool,
}

pub(super) struct Registers {
    pub(super) plain: [Content; 16],
    pub(super) packed: [Option<Packed>; 8],
    /// What each pair held when one of its registers was overwritten. The other keeps its part of that.
    pub(super) broken: [Option<Packed>; 8],
    /// What any bundle of the loop writes.
    pub(super) written: StateSet,
    /// The body of the last inner `rpt` that made any trip.
    pub(super) last_repeat: Option<Range<usize>>,
}

impl Registers {
    /// At the top of a trip. A register may hold data there if a load can reach it, and a pair is packed if the body
    /// steps it before packing it.
    pub(super) fn at_top(target: &Target, counted: &CountedLoop) -> Self {
        let ops = || counted.body.clone().map(|index| target.bundle(index).main_op());
        let written = ops().fold(StateSet::NONE, |all, op| all | op.effects().writes);
        let data = ops().chain(ops()).fold(0, |data, op| data_after(op, data));
        let plain = std::array::from_fn(|index| match MReg(index as u8) {
            register if register.is_zero() => Content::Linear(Linear::constant(0)),
            register if register.is_writable() && data >> index & 1 != 0 => Content::Data(Origin::Carried),
            register => Content::Linear(Linear::of(Place::Register(register))),
        });
        let mut registers =
            Self { plain, packed: Default::default(), broken: Default::default(), written, last_repeat: None };
        let mut is_settled = [false; 8];
        for (pair, is_stepped) in ops().flat_map(pairs_used) {
            if !std::mem::replace(&mut is_settled[pair.low().index() / 2], true) && is_stepped {
                let slots = [0, 1, 2].map(|slot| Linear::of(Place::Slot(pair, slot)));
                registers.pack(pair, Packed { slots, keeps_top_bit: true });
            }
        }
        registers
    }

    pub(super) fn write(&mut self, register: MReg, content: Content) {
        if register.is_writable() {
            if let Some(packed) = self.packed[register.index() / 2].take() {
                self.broken[register.index() / 2] = Some(packed);
            }
            self.plain[register.index()] = content;
        }
    }

    pub(super) fn pack(&mut self, pair: MPair, packed: Packed) {
        if pair.low().is_writable() {
            self.plain[pair.low().index()..][..2].fill(Content::Packed);
            self.packed[pair.low().index() / 2] = Some(packed);
        }
    }

    /// Those that lanes have written.
    pub(super) fn data(&self) -> impl Iterator<Item = MReg> {
        let is_new = |content: &Content| matches!(content, Content::Data(origin) if *origin != Origin::Carried);
        self.written.main_registers().filter(move |register| is_new(&self.plain[register.index()]))
    }

    /// Whether `value` is the same on every trip, because the loop writes nothing that it depends on.
    pub(super) fn is_fixed(&self, value: &Linear) -> bool {
        value.terms.iter().all(|term| matches!(term.0, Place::Register(register) if !self.written.contains(register)))
    }
}

/// The registers that hold data after `op`, as a mask.
fn data_after(op: &MainOp, data: u16) -> u16 {
    use ipujit_ir::Transfer::{LoadMain, LoadMainSigned};
    let effects = op.effects();
    match op {
        MainOp::Memory(accesses) => accesses.iter().fold(data, |data, access| match access.transfer {
            LoadMain(register) | LoadMainSigned(register) => data | 1 << register.index(),
            _ => data,
        }),
        _ if matches!(op, MainOp::FromAux { .. }) || effects.reads.main & data != 0 => data | effects.writes.main,
        _ => data & !effects.writes.main,
    }
}

/// Each pair that `op` packs or steps, and whether it steps it.
fn pairs_used(op: &MainOp) -> Vec<(MPair, bool)> {
    let stepped = |access: &ipujit_ir::Access| match access.address {
        ipujit_ir::Address::Packed { pair, .. } => Some((pair, true)),
        _ => None,
    };
    match op {
        MainOp::Pack { dst, .. } => vec![(*dst, false)],
        MainOp::Memory(accesses) => accesses.iter().filter_map(stepped).collect(),
        _ => Vec::new(),
    }
}
