//! The lines of one section in a listing.

use std::ops::Range;
use std::path::Path;

use ipujit_ir::{AuxOp, Failure, MainOp, Mode};

use super::names::{Labels, quoted};
use super::{Text, directive};
use crate::isa::{self, Decoded, Instruction, Op};
use crate::link::{Image, Unit};
use crate::object::Binding;
use crate::relocation::{Patch, Relocation};
use crate::section::{Content, Section, SectionKind, word_at};

const BYTES_PER_ROW: u32 = 12;

pub(super) struct Printer<'a> {
    pub(super) unit: &'a Unit,
    pub(super) section: &'a Section,
    /// The section's index in its object.
    pub(super) number: u32,
    pub(super) base: u32,
    pub(super) image: &'a Image,
    pub(super) labels: &'a Labels,
    pub(super) text: &'a mut Text,
}

impl<'a> Printer<'a> {
    pub(super) fn print(&mut self) {
        self.labels(i64::MIN..0, 0);
        for (range, (is_data, mode)) in self.section.stretches(|mark| (mark.content == Content::Data, mark.mode)) {
            if self.section.kind == SectionKind::Code && self.text.mode.replace(mode) != Some(mode) {
                self.text.lines.push(if mode == Mode::Worker { ".worker" } else { ".supervisor" }.to_owned());
            }
            let mut offset = range.start;
            while offset < range.end {
                let rest = offset..range.end;
                let (statement, length) = if is_data { self.data(rest) } else { self.code(rest, mode) };
                self.labels(offset.into()..(offset + length).into(), offset);
                self.row(offset, &statement);
                offset += length;
            }
        }
        self.labels(self.section.size().into()..i64::MAX, self.section.size());
    }

    /// Defines the labels at `offsets`, in front of the statement at `here`.
    fn labels(&mut self, offsets: Range<i64>, here: u32) {
        let lines = &mut self.text.lines;
        for (&(_, offset), labels) in self.labels.0.range((self.number, offsets.start)..(self.number, offsets.end)) {
            for label in labels {
                let name = quoted(&label.name);
                if label.binding != Binding::Local {
                    lines.push(format!("{} {name}", directive(label.binding)));
                }
                if let Some(stack) = label.stack.filter(|_| label.binding != Binding::Local) {
                    let kind = if stack.includes_callees { "usage" } else { "own" };
                    lines.push(format!(".ipujit_stack_{kind} {}, {}", label.name, stack.bytes));
                }
                lines.push(match offset.wrapping_sub(here.into()) {
                    0 => format!("{name}:"),
                    distance => format!(".set {name}, . + {distance}"),
                });
            }
        }
    }

    fn row(&mut self, offset: u32, statement: &str) {
        let sources = &self.unit.object.files.map;
        let origin = sources.origin(self.section.mark_at(offset).origin);
        let file = Path::new(&sources.file(origin).name).file_name().unwrap_or_default().display();
        self.text.lines.push(format!("  {statement:<78} // {:05x} {file}:{}", self.base + offset, origin.line));
    }

    fn patches_from(&self, offset: u32) -> &'a [Patch] {
        &self.image.patches[self.image.patches.partition_point(|patch| patch.offset < offset)..]
    }

    fn expression(&self, patch: &Patch) -> Option<String> {
        self.labels.expression(self.unit, self.unit.operand(patch.operand))
    }

    fn decode(&self, range: Range<u32>, mode: Mode) -> Decoded {
        let word = |offset| word_at(&self.image.bytes[..range.end as usize], offset);
        word(range.start)
            .map_or(Decoded::Unknown, |first| Decoded::new(first, word(range.start + 4), self.text.arch, mode))
    }

    /// The statement with which `range` begins, and its length.
    fn code(&mut self, range: Range<u32>, mode: Mode) -> (String, u32) {
        let offset = range.start;
        match self.decode(range.clone(), mode) {
            Decoded::Solo(instruction) => (self.instruction(&instruction, offset, offset + 4, mode), 4),
            Decoded::Bundle(main, aux) => {
                if isa::check_bundle(&main, &aux).is_err() {
                    self.text.preamble.insert(".warn_on_invalid_bundles");
                }
                let main = self.instruction(&main, offset, offset + 8, mode);
                (format!("{{ {main} ; {} }}", self.instruction(&aux, offset + 4, offset + 8, mode)), 8)
            }
            Decoded::Unknown => match word_at(&self.image.bytes[..range.end as usize], offset) {
                Some(word) if self.patches_from(offset).first().is_none_or(|patch| patch.offset >= offset + 4) => {
                    (format!(".long {word:#010x}"), 4)
                }
                _ => self.data(offset..range.end.min(offset + 4)),
            },
        }
    }

    /// `next` is the offset of the following bundle.
    fn instruction(&mut self, instruction: &Instruction, offset: u32, next: u32, mode: Mode) -> String {
        if instruction.only_mode().is_some_and(|only| only != mode) {
            self.text.preamble.insert(".allow_invalid_execution_mode");
        }
        if matches!(instruction.lower(), Op::Aux(AuxOp::Matrix { .. }) | Op::Main(MainOp::Fail(Failure::Unsupported))) {
            self.text.preamble.insert("#include \"arch/gc_tile_defines.h\"");
        }
        if instruction.writes_twice() {
            self.text.preamble.insert(".allow_invalid_operands");
        }
        if let Op::Main(MainOp::Repeat { bundles, .. }) = instruction.lower()
            && !self.is_valid_body(next, bundles, mode)
        {
            self.text.preamble.insert(".allow_invalid_repeat");
        }
        let patches = self.patches_from(offset).iter().take_while(|patch| patch.offset == offset);
        let symbol = |field| {
            let is_run = instruction.mnemonic() == "run";
            let wanted = if is_run { Relocation::RUN } else { Relocation::Field(field, 0) };
            self.expression(patches.clone().find(|patch| patch.relocation == wanted)?)
        };
        instruction.with_symbols(symbol).to_string()
    }

    fn is_valid_body(&self, start: u32, bundles: u16, mode: Mode) -> bool {
        let is_plain = |offset| match self.decode(offset..self.section.size(), mode) {
            Decoded::Bundle(main, aux) => isa::check_repeatable(&main).and(isa::check_repeatable(&aux)).is_ok(),
            _ => false,
        };
        start.is_multiple_of(8)
            && self.section.alignment >= 8
            && (start..).step_by(8).take(bundles.into()).all(is_plain)
    }

    /// The directive with which `range` begins, and its length.
    fn data(&self, range: Range<u32>) -> (String, u32) {
        let offset = range.start;
        if let Some(patch) = self.patches_from(offset).first().filter(|patch| patch.offset == offset)
            && let Some(statement) = self.address(patch).filter(|_| patch.relocation.width() <= range.len())
        {
            return (statement, patch.relocation.width() as u32);
        }
        let mut later_labels =
            self.labels.0.range((self.number, i64::from(offset) + 1)..(self.number, range.end.into()));
        let label = later_labels.next().map_or(range.end, |(&(_, offset), _)| offset as u32);
        let end = self.patches_from(offset + 1).first().map_or(label, |patch| patch.offset.min(label));
        let bytes = &self.image.bytes[offset as usize..end as usize];
        match bytes.iter().take_while(|&&byte| byte == 0).count() as u32 {
            zeros if zeros > BYTES_PER_ROW => (format!(".zero {zeros}"), zeros),
            _ => {
                let row: Vec<_> =
                    bytes.iter().take(BYTES_PER_ROW as usize).map(|byte| format!("{byte:#04x}")).collect();
                (format!(".byte {}", row.join(", ")), row.len() as u32)
            }
        }
    }

    /// The directive that asks for `patch`, if assembly has one.
    fn address(&self, patch: &Patch) -> Option<String> {
        let directive = [".byte", ".short", ".long", ".quad"][patch.relocation.width().ilog2() as usize];
        let expression = self.expression(patch)?;
        match Relocation::SUFFIXES.iter().find(|(_, relocation)| *relocation == patch.relocation) {
            Some((suffix, _)) => Some(format!("{directive} ({expression}){suffix}")),
            None => (patch.relocation.number() == Relocation::Integer(patch.relocation.width()).number())
                .then(|| format!("{directive} {expression}")),
        }
    }
}
