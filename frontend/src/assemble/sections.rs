//! Choosing the current section, and growing and aligning it.

use std::collections::{BTreeMap, HashMap};

use ipujit_ir::layout::MEMORY_BYTES;

use super::Assembler;
use super::syntax::{expected, list, operands, unquoted};
use super::value::Value;
use crate::Diagnostic;
use crate::limits::FILE_COST;
use crate::object::Base;
use crate::section::{Content, Mark, Section, SectionKind};

pub(super) struct Sections<'a> {
    pub(super) all: Vec<Section>,
    by_name: HashMap<&'a str, u32>,
    /// The subsections, by their section and number.
    pub(super) parts: BTreeMap<(u32, u64), u32>,
    pub(super) choice: Choice,
    pushed: Vec<Choice>,
    /// The size of all that are loaded.
    loaded_bytes: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub(super) current: u32,
    pub(super) previous: Option<u32>,
}

impl<'a> Sections<'a> {
    pub(super) fn new() -> Self {
        let mut sections = Self {
            all: Vec::new(),
            by_name: HashMap::new(),
            parts: BTreeMap::new(),
            choice: Choice::default(),
            pushed: Vec::new(),
            loaded_bytes: 0,
        };
        sections.find_or_add(".text", None);
        sections
    }

    pub(super) fn current(&mut self) -> &mut Section {
        &mut self.all[self.choice.current as usize]
    }

    pub(super) fn find(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    fn find_or_add(&mut self, name: &'a str, flags: Option<&str>) -> u32 {
        *self.by_name.entry(name).or_insert_with(|| {
            self.all.push(Section::new(name.to_owned(), kind(name, flags)));
            self.all.len() as u32 - 1
        })
    }
}

fn kind(name: &str, flags: Option<&str>) -> SectionKind {
    let within = |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let begins = |prefix: &&str| name.starts_with(prefix);
    match flags {
        _ if within(&".text") => SectionKind::Code,
        _ if [".debug", ".eh_frame", ".note", ".comment", ".stack_size", ".llvm"].iter().any(begins) => {
            SectionKind::Discarded
        }
        Some(flags) if flags.contains('x') => SectionKind::Code,
        _ if [".data", ".rodata", ".bss"].iter().any(within) => SectionKind::Data,
        Some(flags) if flags.contains('a') => SectionKind::Data,
        Some(_) => SectionKind::Discarded,
        None => SectionKind::Unspecified,
    }
}

impl<'a> Assembler<'a, '_> {
    /// The value of `.`.
    pub(super) fn here(&self) -> Value {
        let current = self.sections.choice.current;
        Value::at(Base::Section(current), self.sections.all[current as usize].size())
    }

    pub(super) fn section(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        self.refuse_in_bundle("a change of section")?;
        let mut items = list(text);
        let name =
            items.next().filter(|name| !name.is_empty()).ok_or_else(|| expected("the name of a section", text))?;
        let name = unquoted(name).unwrap_or(name);
        let flags = items
            .next()
            .map(|flags| unquoted(flags).ok_or_else(|| expected("the section's flags in quotes", flags)))
            .transpose()?;
        if self.sections.find(name).is_none() {
            self.input.budget.spend(FILE_COST)?;
        }
        let current = self.sections.find_or_add(name, flags);
        self.sections.choice = Choice { current, previous: Some(self.sections.choice.current) };
        Ok(())
    }

    pub(super) fn push_section(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        self.sections.pushed.push(self.sections.choice);
        self.section(text)
    }

    pub(super) fn pop_section(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        operands::<0>(text)?;
        self.refuse_in_bundle("a change of section")?;
        self.sections.choice =
            self.sections.pushed.pop().ok_or_else(|| Diagnostic::error("`.popsection` follows no `.pushsection`"))?;
        Ok(())
    }

    pub(super) fn previous_section(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        operands::<0>(text)?;
        self.refuse_in_bundle("a change of section")?;
        let Choice { current, previous } = self.sections.choice;
        let previous = previous.ok_or_else(|| Diagnostic::error("`.previous` follows no change of section"))?;
        self.sections.choice = Choice { current: previous, previous: Some(current) };
        Ok(())
    }

    /// Adds `bytes` zeros to the current section, and gives their offset.
    pub(super) fn grow(&mut self, bytes: u64, content: Content) -> Result<u32, Diagnostic> {
        let (origin, mode) = (self.origin(), self.target.mode);
        self.sections.loaded_bytes = self.sections.loaded_bytes.saturating_add(bytes);
        if self.sections.loaded_bytes > MEMORY_BYTES as u64 {
            return Err(crate::link::too_large());
        }
        let section = self.sections.current();
        let offset = section.size();
        section.last = Some((origin, mode));
        let is_same = |mark: &Mark| (mark.content, mark.origin, mark.mode) == (content, origin, mode);
        if bytes > 0 && !section.marks.last().is_some_and(is_same) {
            section.marks.push(Mark { offset, content, origin, mode });
        }
        section.bytes.resize(offset as usize + bytes as usize, 0);
        Ok(offset)
    }

    /// Takes back the last `bytes` of the current section.
    pub(super) fn shrink(&mut self, bytes: u32) {
        self.sections.loaded_bytes -= u64::from(bytes);
        let section = self.sections.current();
        let size = section.size() - bytes;
        section.bytes.truncate(size as usize);
        section.marks.pop_if(|mark| mark.offset == size);
    }

    /// Obeys an alignment directive, whose first operand `to_bytes` interprets.
    pub(super) fn align(&mut self, text: &'a str, to_bytes: fn(u64) -> u64) -> Result<(), Diagnostic> {
        let [alignment, fill, most] = operands(text)?;
        let alignment = to_bytes(self.count(alignment)?);
        let fill = if fill.is_empty() { None } else { Some(self.byte(fill)?) };
        let most = if most.is_empty() { u64::MAX } else { self.count(most)? };
        self.align_to(alignment, fill, most)
    }

    /// Pads with `fill`, or without one with `nop`s in code and zeros in data, unless more than `most` bytes are
    /// needed.
    pub(super) fn align_to(&mut self, alignment: u64, fill: Option<u8>, most: u64) -> Result<(), Diagnostic> {
        if !alignment.is_power_of_two() || alignment > MEMORY_BYTES as u64 {
            return Err(Diagnostic::error(format!(
                "an alignment of {alignment} bytes is not a power of two within tile memory"
            )));
        }
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment as u32);
        let padding = u64::from(section.size()).next_multiple_of(alignment) - u64::from(section.size());
        if padding == 0 || padding > most {
            return Ok(());
        }
        let nops = if section.kind == SectionKind::Code && fill.unwrap_or(0) == 0 { padding / 4 } else { 0 };
        self.refuse_in_bundle("padding")?;
        self.repeat_bytes(&[fill.unwrap_or(0)], padding - 4 * nops)?;
        (0..nops).try_for_each(|_| self.instruction("nop", ""))
    }
}
