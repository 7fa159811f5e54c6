//! A middle way for loads and stores of whole words, whose data is undefined and which are otherwise ordinary.

use ipujit_tile::{ContextId, Core, stacks};

use super::Site;
use super::checker::Checker;
use super::memory::{Cell, bit_of};
use super::plan::{Move, MoveKind, Plan, are_in_different_banks};
use super::registers::Registers;
use super::shadow::Shadow;
use super::word::read_word;

impl Checker<'_> {
    /// Moves the shadows of a bundle that computes with no undefined register, if its accesses can draw no finding.
    /// If they can, it has changed nothing that matters.
    #[inline(never)]
    pub(super) fn try_copy(&mut self, plan: &Plan, core: &Core, addresses: &[u32], registers: &mut Registers) -> bool {
        let site = Site { origin: plan.origin, who: core.context.id };
        let address_of = |each: &Move| addresses[usize::from(each.position)];
        if self.has_loaded_raced
            || self.order.is_concurrent && site.who == ContextId::SUPERVISOR
            || !are_in_different_banks(addresses)
            || !plan.moves.iter().all(|each| self.is_ordinary(each, address_of(each), site.who))
        {
            return false;
        }
        // The store reads its registers before any load writes them. Being in another bank, no load reads what it writes.
        for each in plan.moves.iter().rev() {
            let (address, words) = (address_of(each), usize::from(each.words));
            match each.kind {
                MoveKind::StoreMain(from) => {
                    let from = usize::from(from)..usize::from(from) + 1;
                    self.copy_out(core, address, &core.context.m[from.clone()], &registers.m[from], site);
                }
                MoveKind::StoreAux(from) => {
                    let from = usize::from(from)..usize::from(from) + words;
                    self.copy_out(core, address, &core.context.a[from.clone()], &registers.a[from], site);
                }
                MoveKind::LoadMain(to) => registers.load_main(to, |shadows| self.copy_in(address, shadows, site)),
                MoveKind::LoadAux(to) => registers.load_aux(to, words, |shadows| self.copy_in(address, shadows, site)),
                MoveKind::Dummy => {}
            }
        }
        true
    }

    #[inline(always)]
    fn is_ordinary(&mut self, access: &Move, address: u32, who: ContextId) -> bool {
        let is_store = access.kind.is_store();
        let is_placed = address & u32::from(access.alignment) == 0 && (!is_store || address >= stacks::RESERVED.end);
        let needed = if is_store { Cell::WRITABLE } else { Cell::READABLE };
        let is_alone = |cell: &mut Cell| {
            let cell = cell.enter(&self.order);
            (cell.writers | if is_store { cell.readers } else { 0 }) & !bit_of(who) == 0
        };
        let is_clear = |cell: &mut Cell| {
            cell.flags & (needed | Cell::WATCHED) == needed && (!self.order.is_concurrent || is_alone(cell))
        };
        is_placed && self.memory.cells(address, access.words.into()).is_some_and(|cells| cells.iter_mut().all(is_clear))
    }

    #[inline(always)]
    fn copy_in(&mut self, address: u32, shadows: &mut [Shadow], site: Site) {
        let reader = if self.order.is_concurrent { bit_of(site.who) } else { 0 };
        let (cells, words) = self.memory.records(address, shadows.len());
        for (index, shadow) in shadows.iter_mut().enumerate() {
            cells[index].readers |= reader;
            *shadow = match cells[index].flags & Cell::DEFINED {
                0 => words[index].shadow.loaded_from(address + 4 * index as u32, site.origin),
                _ => Shadow::DEFINED,
            };
        }
    }

    #[inline(always)]
    fn copy_out(&mut self, core: &Core, address: u32, values: &[u32], shadows: &[Shadow], site: Site) {
        let (cells, words) = self.memory.records(address, shadows.len());
        for (index, shadow) in shadows.iter().enumerate() {
            let (cell, word) = (&mut cells[index], &mut words[index]);
            if self.order.is_concurrent {
                let was_undefined = if cell.flags & Cell::DEFINED == 0 { word.shadow.undefined } else { 0 };
                let old = read_word(&core.shared.memory, address + 4 * index as u32);
                cell.note_store(site, (old ^ values[index]) | (was_undefined ^ shadow.undefined));
            }
            if shadow.undefined == 0 {
                cell.flags |= Cell::DEFINED;
            } else {
                cell.flags &= !Cell::DEFINED;
                (word.shadow, word.spoiled_by) = (*shadow, Some(site));
            }
        }
    }
}
