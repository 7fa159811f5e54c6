//! What the debugger can tell of a fault or a wrong result without being asked.

use std::ops::Range;

use ipujit_ir::{MainOp, Operand, OriginId, Registers, StateSet, Transfer};
use ipujit_tile::{ContextId, Core, Memory, interp};

use super::points::stored_part;
use super::timeline::Probe;
use super::trail::{Lineage, Trail};
use super::{Debugger, Refusal};
use crate::aliases::operands;

/// The most steps that are interpreted again for a note: about a second's worth.
const PATIENCE: u64 = 20_000_000;
const CALLS_SHOWN: usize = 8;

/// Who last wrote some bytes of memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LastStore {
    /// An instruction did.
    At {
        /// The instruction.
        origin: OriginId,
        /// Who ran it.
        context: ContextId,
        /// Its number in the run.
        step: u64,
        /// The places of the calls that it was inside, innermost first.
        callers: Vec<String>,
    },
    /// They changed between two launches.
    Outside,
    /// Nothing on this tile stored to them.
    Never,
    /// Nothing did in this many last steps, and the search went no further.
    NotWithin(u64),
}

struct StoreTo {
    bytes: Range<u32>,
    /// Whether a store that leaves them as they were is passed over.
    must_change: bool,
}

impl Probe for StoreTo {
    #[inline]
    fn stops_at(&mut self, core: &Core, _: u64, _: &Trail) -> bool {
        stored_part(core, &self.bytes).is_some() && (!self.must_change || store_changes(core, &self.bytes))
    }

    fn notices(&mut self, old: &Memory, new: &Memory) -> bool {
        old.get(self.bytes.start, self.bytes.len()) != new.get(self.bytes.start, self.bytes.len())
    }
}

/// Whether the store that `core` is about to make gives any of `bytes` a new value.
fn store_changes(core: &Core, bytes: &Range<u32>) -> bool {
    let MainOp::Memory(accesses) = core.code.program().bundles[core.context.pc as usize].main_op() else {
        return false;
    };
    accesses.iter().zip(interp::addresses(core)).any(|(access, address)| {
        let words = match access.transfer {
            Transfer::StoreMain(from) => &core.context.m[from.index()..][..1],
            Transfer::StoreAux(from) => &core.context.a[from.indices()],
            _ => &[],
        };
        let mut stored = bytemuck::cast_slice::<_, u8>(words).iter().zip(address..);
        stored.any(|(&new, at)| bytes.contains(&at) && core.shared.memory.get(at, 1) != Some(&[new]))
    })
}

impl Debugger {
    /// Who last stored to `bytes` in the first `steps`, or with `must_change` who last changed them.
    pub fn last_store(&mut self, bytes: Range<u32>, steps: u64, must_change: bool) -> Result<LastStore, Refusal> {
        let end = self.timeline.tape.end.min(steps);
        if self.is_too_long() {
            return Ok(LastStore::NotWithin(0));
        }
        self.go_to(end)?;
        let found = self.timeline.search_back(end.saturating_sub(PATIENCE), &mut StoreTo { bytes, must_change }, true);
        self.arrive(found)?;
        Ok(match self.hit {
            Some(hit) if hit.is_arrival => LastStore::Outside,
            Some(hit) => {
                let origin = self.subject.program().bundles[self.here() as usize].origin();
                LastStore::At { origin, context: self.focus, step: hit.step, callers: self.callers() }
            }
            None if self.timeline.step == 0 => LastStore::Never,
            None => LastStore::NotWithin(end - self.timeline.step),
        })
    }

    /// Notes on the fault that `context` met at the end of the run, in its auxiliary lane or else its main one: the
    /// registers that it read, the loop that it was in, and its calls.
    pub fn fault_notes(&mut self, context: ContextId, is_auxiliary: bool) -> Result<Vec<String>, Refusal> {
        if self.is_too_long() {
            return Ok(vec![]);
        }
        self.go_to(u64::MAX)?;
        self.select(context);
        let bundle = &self.subject.program().bundles[self.here() as usize];
        let (text, reads) = match (&bundle.main, &bundle.aux) {
            (Some(main), _) if !is_auxiliary => (&*main.text, main.op.effects().reads),
            (_, Some(aux)) => (&*aux.text, aux.op.effects().reads),
            _ => ("", StateSet::NONE),
        };
        let mut read: Vec<Registers> = vec![];
        for (_, registers) in operands(text) {
            if reads.overlaps(registers) && !read.contains(&registers) {
                read.push(registers);
            }
        }
        let values = read.into_iter().map(|registers| self.register_note(registers));
        let calls = self.callers().into_iter().map(|place| format!("called from {place}"));
        Ok(values.chain(self.repeat_note()).chain(calls).collect())
    }

    /// A launch can only be interpreted from its start.
    fn is_too_long(&self) -> bool {
        let tape = &self.timeline.tape;
        let last = tape.steps_of(tape.launches() - 1);
        last.end - last.start > PATIENCE
    }

    fn callers(&self) -> Vec<String> {
        let calls = self.timeline.trail.of(self.focus).calls.innermost_first();
        calls.take(CALLS_SHOWN).map(|call| self.subject.place_of(call)).collect()
    }

    fn register_note(&self, registers: Registers) -> String {
        let lineage = self.timeline.trail.of(self.focus).lineage(registers);
        let (title, value) = (self.subject.title(registers, self.here()), self.show_registers(registers));
        format!("{title} = {value}, {}", self.history(registers, lineage))
    }

    fn repeat_note(&self) -> Option<String> {
        let repeat = self.view().context.repeat;
        let index = repeat.first.checked_sub(1).filter(|_| repeat.remaining != 0)?;
        let (count, lineage) = self.timeline.trail.of(self.focus).repeat;
        let trips = count & ipujit_ir::layout::REPEAT_COUNT_MASK;
        let place = self.subject.place_of(index);
        let mut note = format!("this is trip {} of {trips} of the `rpt` at {place}", trips + 1 - repeat.remaining);
        if let MainOp::Repeat { count: Operand::Register(register), .. } =
            *self.subject.program().bundles[index as usize].main_op()
        {
            let registers = Registers::Main(register);
            let (title, history) = (self.subject.title(registers, index), self.history(registers, lineage));
            note += &format!(", whose count was {title} = {}, {history}", Operand::Constant(count));
        }
        Some(note)
    }

    /// Where a value came from, as in "set at k.S:3 and last changed at k.S:7".
    pub(super) fn history(&self, registers: Registers, lineage: Lineage) -> String {
        let place = |write: super::trail::Write| self.subject.place_of_write(write.bundle, registers);
        match (lineage.set, lineage.changed.filter(|&changed| Some(changed) != lineage.set)) {
            (None, None) => "as the vertex found it".into(),
            (None, Some(changed)) => format!("not set by this vertex but changed at {}", place(changed)),
            (Some(set), None) => format!("set at {}", place(set)),
            (Some(set), Some(changed)) => format!("set at {} and last changed at {}", place(set), place(changed)),
        }
    }
}
