//! Finds what of a trace's work nothing uses.

use ipujit_ir::{AuxOp, MainOp, StateSet};
use ipujit_tile::ContextId;

use super::trace::Trace;
use super::words::{WordSet, Words};

/// Marks the dead loads, and leaves out the stores of constants that no data step reads. Gives the words that such stores
/// are the last to write.
pub(super) fn prune(trace: &mut Trace) -> WordSet {
    let mut live = [StateSet::ALL; ContextId::COUNT];
    let [mut is_read, mut is_overwritten, mut left] = [(); 3].map(|()| WordSet::default());
    for step in trace.steps.iter_mut().rev() {
        let (instruction, live) = (&trace.instructions[step.instruction as usize], &mut live[step.context.index()]);
        let (mut read, constant) = (StateSet::NONE, step.found.moves_constant);
        step.found.live = *live;
        for (transfer, span, bit) in step.accesses(instruction).filter(|access| access.0.is_store()) {
            // One that shares its bundle may be interpreted with it. Zeros mostly fill whole buffers, which vectors do better.
            let is_alone = instruction.accesses().len() == 1 && instruction.aux == AuxOp::Nop;
            if constant & bit != 0 && is_alone && transfer.stores_from() != StateSet::NONE && !is_read.meets(span) {
                step.found.left_out |= bit;
                left.set(span, left.meets(span) || !is_overwritten.meets(span));
            } else {
                read = read | transfer.stores_from();
            }
            is_overwritten.set(span, true);
            is_read.set(span, false);
        }
        for (transfer, span, bit) in step.accesses(instruction).rev().filter(|access| !access.0.is_store()) {
            step.found.left_out |= constant & bit;
            if constant & bit == 0 && live.overlaps(transfer.loads_into()) {
                is_read.set(span, true);
            } else {
                step.found.dead |= bit;
            }
            *live = live.without(transfer.loads_into());
        }
        if let MainOp::LoadWeights { count, .. } = *instruction.main {
            is_read.set(Words::of(step.addresses[0], 8 * count), true);
        }
        let (computes, aux) = (instruction.computes, instruction.aux_effects);
        if !step.found.computes_constant && live.overlaps(computes.writes) {
            read = read | computes.reads;
        }
        if live.overlaps(aux.writes) {
            read = read | aux.reads;
        }
        *live = live.without(computes.writes | aux.writes | instruction.control.writes) | read;
    }
    left
}
