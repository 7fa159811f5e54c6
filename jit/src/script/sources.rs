//! Tells addresses that are near by design from those that are near by chance. It affects only speed.

use ipujit_tile::ContextId;

use super::facts::BundleFacts;
use super::trace::Trace;

/// Gives each step the number of the latest load that its addresses come from. Only addresses with one source keep their
/// distances from row to row.
pub(super) fn find(trace: &mut Trace) {
    let mut sources = [[0; 16]; ContextId::COUNT];
    for (number, step) in (1..).zip(&mut trace.steps) {
        let (instruction, sources) =
            (&trace.instructions[step.instruction as usize], &mut sources[step.context.index()]);
        let BundleFacts { control, computes, .. } = *instruction;
        step.found.source = (control.reads | computes.reads)
            .main_registers()
            .map(|register| sources[register.index()])
            .fold(0, u32::max);
        (control.writes | computes.writes)
            .main_registers()
            .for_each(|register| sources[register.index()] = step.found.source);
        for access in instruction.accesses() {
            access.transfer.loads_into().main_registers().for_each(|register| sources[register.index()] = number);
        }
    }
}
