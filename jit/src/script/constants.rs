//! Tells a trace's constants from its data.
//!
//! Working back from every address, branch and mode gives the values that they were made from. Those are *pinned*: the
//! script holds only where they are the same. Working forward again, all that follows from them alone is constant.

use ipujit_ir::{AuxOp, MReg, MainOp, StateSet, Transfer};
use ipujit_tile::ContextId;

use super::instruction::Instruction;
use super::refusal::Refusal;
use super::trace::Trace;
use super::words::{Span, WordSet};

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
                step.constant |= if matches!(transfer, Transfer::LoadAux(_)) { 0 } else { bit };
            }
        }
        let (computes, aux) = (instruction.computes, instruction.aux_effects);
        if wanted.overlaps(computes.writes) {
            read = read | computes.reads;
            step.constant |= u8::from(computes.writes == computes.writes.main_part());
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

/// Marks all that follows from the `pinned` values as constant, and the loads that nothing uses as dead. Gives the places
/// that hold constants at the end, and that no data step will have written.
pub(super) fn propagate(trace: &mut Trace, pinned: Places) -> Places {
    let Places { registers, mut words } = pinned;
    let mut registers = registers.map(|pinned| pinned.main_part() | bases());
    for step in &mut trace.steps {
        let (instruction, known) =
            (&trace.instructions[step.instruction as usize], &mut registers[step.context.index()]);
        let (before, computes) = (*known, instruction.computes);
        step.known = before.main;
        *known = before | instruction.control.writes.main_part();
        let mut write = |written: StateSet, is_constant: bool| {
            *known = if is_constant { *known | written } else { known.without(written) };
        };
        if instruction.accesses().is_empty() {
            step.constant |=
                u8::from(before.contains(computes.reads) && computes.writes == computes.writes.main_part());
            write(computes.writes, step.constant != 0);
        }
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| !access.0.is_store()) {
            if transfer.is_discarded() || (words.meets(span) && !matches!(transfer, Transfer::LoadAux(_))) {
                step.constant |= bit;
            }
            write(transfer.loads_into(), step.constant & bit != 0);
        }
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| access.0.is_store()) {
            let is_constant = matches!(transfer, Transfer::StoreMain(_)) && before.contains(transfer.stores_from());
            words.set(span, is_constant);
            step.constant |= if is_constant { bit } else { 0 };
        }
    }
    Places { registers, words: prune(trace) }
}

/// Finds the dead loads, and the stores of constants that must be made after all because a data step reads them. Gives
/// the words that the other such stores are the last to write.
fn prune(trace: &mut Trace) -> WordSet {
    let mut live = [StateSet::ALL; ContextId::COUNT];
    let [mut is_read, mut is_overwritten, mut left] = [(); 3].map(|()| WordSet::default());
    for step in trace.steps.iter_mut().rev() {
        let (instruction, live) = (&trace.instructions[step.instruction as usize], &mut live[step.context.index()]);
        let mut read = StateSet::NONE;
        step.live = *live;
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| access.0.is_store()) {
            // One that shares its bundle may be interpreted with it.
            let is_alone = instruction.accesses().len() == 1 && instruction.aux == AuxOp::Nop;
            // Zeros mostly fill whole buffers, which vectors do better.
            if step.constant & bit != 0 && is_alone && transfer.stores_from() != StateSet::NONE && !is_read.meets(span)
            {
                left.set(span, left.meets(span) || !is_overwritten.meets(span));
            } else {
                step.constant &= !bit;
                read = read | transfer.stores_from();
            }
            is_overwritten.set(span, true);
            is_read.set(span, false);
        }
        for (transfer, span, bit) in step.accesses(instruction).rev().filter(|access| !access.0.is_store()) {
            match step.constant & bit {
                0 if live.overlaps(transfer.loads_into()) => is_read.set(span, true),
                _ => step.dead |= bit,
            }
            *live = live.without(transfer.loads_into());
        }
        if let MainOp::LoadWeights { count, .. } = *instruction.main {
            is_read.set(Span::of(step.addresses[0], 8 * count), true);
        }
        let (computes, aux) = (instruction.computes, instruction.aux_effects);
        if step.constant == 0 && live.overlaps(computes.writes) {
            read = read | computes.reads;
        }
        if live.overlaps(aux.writes) {
            read = read | aux.reads;
        }
        *live = live.without(computes.writes | aux.writes | instruction.control.writes) | read;
    }
    left
}

/// Finds the [source](super::trace::Step::source) of each step's addresses.
pub(super) fn find_sources(trace: &mut Trace) {
    let mut sources = [[0; 16]; ContextId::COUNT];
    for (number, step) in (1..).zip(&mut trace.steps) {
        let (instruction, sources) =
            (&trace.instructions[step.instruction as usize], &mut sources[step.context.index()]);
        let Instruction { control, computes, .. } = *instruction;
        step.source = (control.reads | computes.reads)
            .main_registers()
            .map(|register| sources[register.index()])
            .fold(0, u32::max);
        (control.writes | computes.writes)
            .main_registers()
            .for_each(|register| sources[register.index()] = step.source);
        for access in instruction.accesses() {
            access.transfer.loads_into().main_registers().for_each(|register| sources[register.index()] = number);
        }
    }
}
