//! Tells a trace's constants from its data.
//!
//! Working back from every address, branch and mode gives the values that they were made from. Those are *pinned*: the
//! script holds only where they are the same. Working forward again, all that follows from them alone is constant.

use ipujit_ir::{MReg, StateSet, Transfer};
use ipujit_tile::ContextId;

use super::refusal::Refusal;
use super::trace::Trace;
use super::words::WordSet;

/// Places in a tile.
#[derive(Default)]
pub(super) struct Places {
    pub(super) registers: [StateSet; ContextId::COUNT],
    pub(super) words: WordSet,
}

/// What only the scheduler writes. It is always constant.
fn bases() -> StateSet {
    StateSet::from(MReg::WORKER_BASE) | MReg::VERTEX_BASE.into()
}

/// Marks the steps that control depends on as constant, and gives what they read of the tile as it was at the start.
pub(super) fn pin(trace: &mut Trace) -> Result<Places, Refusal> {
    let Places { mut registers, mut words } = Places::default();
    for step in trace.steps.iter_mut().rev() {
        let (instruction, wanted) =
            (&trace.instructions[step.instruction as usize], &mut registers[step.context.index()]);
        let mut read = instruction.control.reads;
        // A bundle's loads do not see its store, and they land after all else.
        for (transfer, span, _) in step.accesses(instruction).filter(|access| access.0.is_store()) {
            if words.meets(span) {
                words.set(span, false);
                read = read | transfer.stores_from();
            }
        }
        for (transfer, span, bit) in step.accesses(instruction).rev() {
            if wanted.overlaps(transfer.loads_into()) {
                words.set(span, true);
                *wanted = wanted.without(transfer.loads_into());
                step.found.moves_constant |= if matches!(transfer, Transfer::LoadAux(_)) { 0 } else { bit };
            }
        }
        let (computes, aux) = (instruction.computes, instruction.aux_effects);
        if wanted.overlaps(computes.writes) {
            read = read | computes.reads;
            step.found.computes_constant = computes.writes == computes.writes.main_part();
        }
        if wanted.overlaps(aux.writes) {
            read = read | aux.reads;
        }
        *wanted = wanted.without(computes.writes | aux.writes | instruction.control.writes) | read;
    }
    let registers = registers.map(|wanted| wanted.without(bases()));
    if registers.iter().any(|&wanted| wanted != wanted.registers()) {
        return Err(Refusal::ResultDecides);
    }
    Ok(Places { registers, words })
}

/// Marks all that follows from the `pinned` values as constant. Gives the registers that hold constants at the end.
pub(super) fn propagate(trace: &mut Trace, pinned: Places) -> [StateSet; ContextId::COUNT] {
    let Places { registers, mut words } = pinned;
    let mut registers = registers.map(|pinned| pinned.main_part() | bases());
    for step in &mut trace.steps {
        let (instruction, known) =
            (&trace.instructions[step.instruction as usize], &mut registers[step.context.index()]);
        let (before, computes) = (*known, instruction.computes);
        step.found.known = before.main;
        *known = before | instruction.control.writes.main_part();
        let mut write = |written: StateSet, is_constant: bool| {
            *known = if is_constant { *known | written } else { known.without(written) };
        };
        step.found.computes_constant |=
            before.contains(computes.reads) && computes.writes == computes.writes.main_part();
        write(computes.writes, step.found.computes_constant);
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| !access.0.is_store()) {
            if transfer.is_discarded() || (words.meets(span) && !matches!(transfer, Transfer::LoadAux(_))) {
                step.found.moves_constant |= bit;
            }
            write(transfer.loads_into(), step.found.moves_constant & bit != 0);
        }
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| access.0.is_store()) {
            let is_constant = matches!(transfer, Transfer::StoreMain(_)) && before.contains(transfer.stores_from());
            words.set(span, is_constant);
            step.found.moves_constant |= if is_constant { bit } else { 0 };
        }
    }
    registers
}
