//! A middle way for loads and stores of whole words, whose data is undefined and which are otherwise ordinary.

use ipujit_tile::{ContextId, stacks};

use super::Step;
use super::memory::{Cell, bit_of};
use super::plan::{MoveKind, Plan, are_in_different_banks};
use super::word::read_word;

impl Step<'_, '_> {
    /// Moves the shadows of a bundle whose addresses come from defined registers, if its accesses can draw no finding.
    /// If they can, it has changed nothing that matters.
    #[inline]
    pub(super) fn try_copy(&mut self, plan: &Plan, addresses: &[u32]) -> bool {
        let (site, checker) = (self.checker.site, &mut *self.checker);
        let is_shared = checker.order.is_concurrent;
        if checker.has_loaded_raced
            || is_shared && site.who == ContextId::SUPERVISOR
            || !are_in_different_banks(addresses)
        {
            return false;
        }
        for each in &plan.moves {
            let address = addresses[usize::from(each.position)];
            let is_store = each.kind.is_store();
            let Some(cells) = checker.memory.cells(address, each.words.into()) else { return false };
            let needed = if is_store { Cell::WRITABLE } else { Cell::READABLE };
            let is_ordinary = |cell: &mut Cell| {
                let cell = cell.enter(&checker.order);
                let others = (cell.writers | if is_store { cell.readers } else { 0 }) & !bit_of(site.who);
                cell.flags & (needed | Cell::WATCHED) == needed && others == 0
            };
            let is_placed = address & u32::from(each.alignment) == 0 && (!is_store || address >= stacks::RESERVED.end);
            if !is_placed || !cells.iter_mut().all(is_ordinary) {
                return false;
            }
        }
        for each in &plan.moves {
            let words = (0..usize::from(each.words)).zip((addresses[usize::from(each.position)]..).step_by(4));
            for (word, address) in words {
                let (value, shadow) = match each.kind {
                    MoveKind::Dummy | MoveKind::LoadMain(_) | MoveKind::LoadAux(_) => {
                        let shadow = checker.memory.shadow(address).loaded_from(address, site.origin);
                        checker.memory.cell(address).readers |= if is_shared { bit_of(site.who) } else { 0 };
                        match each.kind {
                            MoveKind::LoadMain(to) => self.registers.m[usize::from(to)] = shadow,
                            MoveKind::LoadAux(to) => self.loaded.push((usize::from(to) + word, shadow)),
                            _ => {}
                        }
                        continue;
                    }
                    MoveKind::StoreMain(from) => {
                        (self.core.context.m[usize::from(from)], &self.registers.m[usize::from(from)])
                    }
                    MoveKind::StoreAux(from) => {
                        (self.core.context.a[usize::from(from) + word], &self.registers.a[usize::from(from) + word])
                    }
                };
                if is_shared {
                    let undefined = checker.memory.undefined(address) ^ shadow.undefined;
                    checker
                        .memory
                        .cell(address)
                        .note_store(site, (read_word(&self.core.shared.memory, address) ^ value) | undefined);
                }
                checker.memory.set_shadow(address, shadow, site);
            }
        }
        true
    }
}
