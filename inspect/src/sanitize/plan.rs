//! The short way through an ordinary instruction.
//!
//! Nearly all instructions touch only defined registers and whole, defined words that no other context is changing.
//! They change no shadow and can draw no finding, which a mask worked out in advance and a few cells are enough to
//! tell.

use arrayvec::ArrayVec;
use ipujit_ir::layout::bank;
use ipujit_ir::{Access, AuxOp, Bundle, Format, MReg, MainOp, OriginId, Resource, Transfer};
use ipujit_tile::{ContextId, Core, stacks};

use super::Site;
use super::accumulators::weights_of;
use super::checker::Checker;
use super::memory::{Cell, bit_of};
use super::registers::{RegisterSet, Registers};
use super::word::read_word;
use crate::calls::Calls;

/// What is known of a bundle before it runs.
pub(super) struct Plan {
    /// What the main lane reads or writes.
    pub main: RegisterSet,
    /// What the auxiliary lane reads or writes.
    pub aux: RegisterSet,
    /// The words of weights that the auxiliary lane reads, one bit each.
    pub weights: u128,
    /// Whether it can tell a worker which slot it has.
    pub reveals_slot: bool,
    /// The accesses, with the store last.
    pub moves: ArrayVec<Move, 3>,
    /// If they move whole words, the registers that give their addresses.
    pub copies_by: Option<RegisterSet>,
    /// The registers that it writes and a supervisor must preserve, one bit each.
    pub preserved: u8,
    /// Whether it may call or return.
    pub is_jump: bool,
    pub origin: OriginId,
}

/// One access.
pub(super) struct Move {
    /// Its position among the bundle's addresses.
    pub position: u8,
    pub words: u8,
    /// The address bits that must be clear.
    pub alignment: u8,
    pub kind: MoveKind,
}

#[derive(Clone, Copy)]
pub(super) enum MoveKind {
    /// A load whose result is dropped.
    Dummy,
    LoadMain(u8),
    LoadAux(u8),
    /// A store from this main register.
    StoreMain(u8),
    /// A store from these auxiliary registers onward.
    StoreAux(u8),
}

impl MoveKind {
    pub(super) fn is_store(self) -> bool {
        matches!(self, Self::StoreMain(_) | Self::StoreAux(_))
    }
}

impl Plan {
    pub(super) fn new(bundle: &Bundle) -> Self {
        let (main_op, aux_op) = (bundle.main_op(), bundle.aux_op());
        let (mut main, mut aux) =
            (RegisterSet::touched_by(main_op.effects()), RegisterSet::touched_by(aux_op.effects()));
        if matches!(
            main_op,
            MainOp::Repeat { .. } | MainOp::LoadWeights { .. } | MainOp::PutCsr { .. } | MainOp::GetCsr { .. }
        ) {
            main = main | RegisterSet::ALWAYS;
        }
        if matches!(aux_op, AuxOp::PutCsr { .. } | AuxOp::GetCsr { .. }) {
            aux = aux | RegisterSet::ALWAYS;
        }
        if aux_op.effects().reads.contains(Resource::Tas) {
            aux = aux | RegisterSet::SCALE;
        }
        let weights = match *aux_op {
            AuxOp::Matrix { step, .. } => {
                aux = if step.input == Format::F32 { aux | RegisterSet::SCALE_IS_SET } else { aux };
                weights_of(step)
            }
            _ => 0,
        };
        let reveals_slot = matches!(main_op, MainOp::GetCsr { .. })
            || main_op.effects().reads.main_registers().any(|register| register == MReg::WORKER_BASE);
        Self {
            main,
            aux,
            weights,
            reveals_slot,
            moves: moves_of(main_op),
            copies_by: copies_by(main_op),
            preserved: Registers::preserved_among(main_op.effects().writes),
            is_jump: Calls::may_change_at(bundle),
            origin: bundle.origin(),
        }
    }
}

fn copies_by(op: &MainOp) -> Option<RegisterSet> {
    let MainOp::Memory(accesses) = op else { return None };
    let without_data = accesses.iter().map(|&access| Access { transfer: Transfer::LoadMain(MReg::ZERO), ..access });
    let is_whole = |access: &Access| match access.transfer {
        Transfer::LoadAux(group) => access.width == 4 * group.count,
        _ => access.width >= 4,
    };
    accesses.iter().all(is_whole).then(|| RegisterSet::touched_by(MainOp::Memory(without_data.collect()).effects()))
}

#[inline(always)]
pub(super) fn are_in_different_banks(addresses: &[u32]) -> bool {
    match *addresses {
        [first, second] => bank(first) != bank(second),
        [first, second, third] => {
            let [first, second, third] = [bank(first), bank(second), bank(third)];
            first != second && first != third && second != third
        }
        _ => true,
    }
}

fn moves_of(op: &MainOp) -> ArrayVec<Move, 3> {
    let MainOp::Memory(accesses) = op else { return ArrayVec::new() };
    let moves = (0..).zip(accesses).map(|(position, access)| {
        let load = |is_kept, kind| if is_kept { kind } else { MoveKind::Dummy };
        let kind = match access.transfer {
            Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst) => {
                load(dst.is_writable(), MoveKind::LoadMain(dst.0))
            }
            Transfer::LoadAux(dst) => load(dst.is_writable(), MoveKind::LoadAux(dst.first)),
            Transfer::StoreMain(from) => MoveKind::StoreMain(from.0),
            Transfer::StoreAux(from) => MoveKind::StoreAux(from.first),
        };
        Move { position, words: access.width.div_ceil(4), alignment: access.width - 1, kind }
    });
    let mut moves: ArrayVec<_, 3> = moves.collect();
    moves.sort_by_key(|each| each.kind.is_store());
    moves
}

impl Checker<'_> {
    /// Follows the accesses of an instruction whose registers are all defined, if they are ordinary.
    /// If not, it has done nothing that the long way minds doing again.
    #[inline(always)]
    pub(super) fn try_ordinary(&mut self, plan: &Plan, core: &Core, addresses: &[u32]) -> bool {
        if !are_in_different_banks(addresses) {
            return false;
        }
        let (context, site) = (&core.context, Site { origin: plan.origin, who: core.context.id });
        for each in &plan.moves {
            let (address, words) = (addresses[usize::from(each.position)], usize::from(each.words));
            let is_ordinary = address & u32::from(each.alignment) == 0
                && match each.kind {
                    MoveKind::Dummy => self.all_have(address, words, Cell::READABLE),
                    MoveKind::LoadMain(_) | MoveKind::LoadAux(_) => self.try_load(address, words, site.who),
                    MoveKind::StoreMain(from) => self.try_store(core, address, &context.m[from.into()..][..1], site),
                    MoveKind::StoreAux(from) => self.try_store(core, address, &context.a[from.into()..][..words], site),
                };
            if !is_ordinary {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn all_have(&mut self, address: u32, words: usize, flag: u8) -> bool {
        self.memory.cells(address, words).is_some_and(|cells| cells.iter().all(|cell| cell.flags & flag != 0))
    }

    #[inline(always)]
    fn try_load(&mut self, address: u32, words: usize, who: ContextId) -> bool {
        const PLAIN: u8 = Cell::DEFINED | Cell::READABLE;
        let Some(cells) = self.memory.cells(address, words) else { return false };
        for cell in cells {
            if cell.flags & (PLAIN | Cell::WATCHED) != PLAIN {
                return false;
            }
            if self.order.is_concurrent {
                if cell.enter(&self.order).writers & !bit_of(who) != 0 {
                    return false;
                }
                cell.readers |= bit_of(who);
            }
        }
        true
    }

    #[inline(always)]
    fn try_store(&mut self, core: &Core, address: u32, values: &[u32], site: Site) -> bool {
        let Some(cells) = self.memory.cells(address, values.len()) else { return false };
        // A stack's depth needs checking, and the supervisor's stores need their time.
        if address < stacks::RESERVED.end || self.order.is_concurrent && site.who == ContextId::SUPERVISOR {
            return false;
        }
        for cell in &mut *cells {
            let cell = cell.enter(&self.order);
            if cell.flags & Cell::WRITABLE == 0 || (cell.readers | cell.writers) & !bit_of(site.who) != 0 {
                return false;
            }
        }
        for (word, (cell, value)) in (0..).zip(cells.iter_mut().zip(values)) {
            if self.order.is_concurrent {
                let old = read_word(&core.shared.memory, address + 4 * word);
                cell.note_store(site, if cell.flags & Cell::DEFINED == 0 { u32::MAX } else { old ^ value });
            }
            cell.flags |= Cell::DEFINED;
        }
        true
    }
}
