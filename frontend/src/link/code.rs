//! Lowering a code section to bundles.

use std::ops::Range;

use ipujit_ir::{Arch, AuxOp, Bundle, Failure, Instruction, MainOp, Mode, OriginId};

use super::Unit;
use super::rules::Encoded;
use crate::isa::{self, Decoded, Op};
use crate::runtime::host_call;
use crate::section::{Content, Section, word_at};

/// Where an operation stands.
#[derive(Clone, Copy)]
struct Slot {
    address: u32,
    origin: OriginId,
    mode: Mode,
}

impl Slot {
    fn holding<T>(self, op: T, text: impl ToString) -> Option<Instruction<T>> {
        Some(Instruction { op, address: self.address, origin: self.origin, text: text.to_string().into() })
    }

    fn solo(self, instruction: &isa::Instruction) -> Bundle {
        match instruction.lower() {
            Op::Main(op) => Bundle { mode: self.mode, main: self.holding(op, instruction), aux: None },
            Op::Aux(op) => Bundle { mode: self.mode, main: None, aux: self.holding(op, instruction) },
        }
    }

    fn pair(self, main: &isa::Instruction, second: Self, aux: &isa::Instruction) -> Bundle {
        let is_valid = isa::check_bundle(main, aux).is_ok();
        let (main_op, aux_op) =
            if is_valid { isa::lower_bundle(main, aux) } else { (MainOp::Fail(Failure::Invalid), AuxOp::Nop) };
        Bundle { mode: self.mode, main: self.holding(main_op, main), aux: second.holding(aux_op, aux) }
    }

    fn failing(self, failure: Failure, text: impl ToString) -> Bundle {
        Bundle { mode: self.mode, main: self.holding(MainOp::Fail(failure), text), aux: None }
    }
}

/// A code section at its address, with all its bytes known.
pub(super) struct Placed<'a> {
    pub(super) unit: &'a Unit,
    pub(super) section: &'a Section,
    pub(super) base: u32,
    pub(super) bytes: &'a [u8],
    pub(super) arch: Arch,
}

impl Placed<'_> {
    /// Its bundles in order, and then its guard.
    pub(super) fn lower(&self, items: &[Encoded]) -> Vec<Bundle> {
        let mut bundles = Vec::new();
        for Encoded { item, first, second } in items {
            let slot = |word: u32, origin| self.slot(item.offset + 4 * word, origin, item.mode);
            match &item.second {
                Some(aux) => bundles.push(slot(0, item.first.origin).pair(&first[0], slot(1, aux.origin), &second[0])),
                None => bundles.extend((0..).zip(first).map(|(word, solo)| slot(word, item.first.origin).solo(solo))),
            }
        }
        let stretches = self.section.stretches(|mark| mark.content != Content::Statements);
        stretches.into_iter().filter(|(_, is_raw)| *is_raw).for_each(|(range, _)| self.decode(range, &mut bundles));
        bundles.sort_by_key(Bundle::address);
        bundles.extend(self.section.last.map(|(origin, mode)| {
            let end = self.slot(self.section.size().next_multiple_of(4), origin, mode);
            end.failing(Failure::EndOfSection, format_args!("(end of {})", self.section.name))
        }));
        bundles
    }

    /// One failing bundle stands for each run of words that are no instructions.
    fn decode(&self, range: Range<u32>, bundles: &mut Vec<Bundle>) {
        let slot = |offset| {
            let mark = self.section.mark_at(offset);
            self.slot(offset, mark.origin, mark.mode)
        };
        let bytes = &self.bytes[..range.end as usize];
        let (mut offset, mut follows_unknown) = (range.start, false);
        while offset < range.end {
            let (here, word) = (slot(offset), word_at(bytes, offset));
            if let Some((name, call)) = word.filter(|_| self.unit.object.files.is_runtime()).and_then(host_call) {
                let main = here.holding(MainOp::Host(*call), format_args!("({name} on the host)"));
                bundles.push(Bundle { mode: here.mode, main, aux: None });
                offset += 4;
                continue;
            }
            let decode = |word| Decoded::new(word, word_at(bytes, offset + 4), self.arch, here.mode);
            let decoded = word.map_or(Decoded::Unknown, decode);
            match &decoded {
                Decoded::Solo(instruction) => bundles.push(here.solo(instruction)),
                Decoded::Bundle(main, aux) => bundles.push(here.pair(main, slot(offset + 4), aux)),
                Decoded::Unknown if follows_unknown => {}
                Decoded::Unknown => bundles.push(here.failing(Failure::Data, "(data)")),
            }
            follows_unknown = matches!(decoded, Decoded::Unknown);
            offset += 4 * decoded.words() as u32;
        }
    }

    fn slot(&self, offset: u32, origin: OriginId, mode: Mode) -> Slot {
        Slot { address: self.base + offset, origin: self.unit.origin(origin), mode }
    }
}
