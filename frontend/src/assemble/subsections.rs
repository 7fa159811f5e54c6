//! Subsections: parts of a section that are written in any order, and joined by their numbers when the unit ends.

use super::Assembler;
use super::sections::Choice;
use super::symbols::Meaning;
use crate::Diagnostic;
use crate::limits::FILE_COST;
use crate::section::{Section, SectionKind};

impl<'a> Assembler<'a, '_> {
    /// Goes to the part of the current section that `text` numbers. The section itself is part 0.
    pub(super) fn subsection(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        self.refuse_in_bundle("a change of section")?;
        let number = if text.is_empty() { 0 } else { self.count(text)? };
        self.input.budget.spend(FILE_COST)?;
        let sections = &mut self.sections;
        let previous = sections.choice.current;
        let name = sections.current().name.clone();
        let whole = sections.find(&name).expect("a part has the name of its section");
        let add = || {
            sections.all.push(Section { alignment: 1, ..Section::new(name, sections.all[whole as usize].kind) });
            sections.all.len() as u32 - 1
        };
        let current = if number == 0 { whole } else { *sections.parts.entry((whole, number)).or_insert_with(add) };
        sections.choice = Choice { current, previous: Some(previous) };
        Ok(())
    }

    /// Obeys `.text` or the like, which may name a part.
    pub(super) fn standard_section(&mut self, name: &'a str, part: &'a str) -> Result<(), Diagnostic> {
        self.section(name)?;
        let previous = self.sections.choice.previous;
        if !part.is_empty() {
            self.subsection(part)?;
        }
        self.sections.choice.previous = previous;
        Ok(())
    }

    /// Appends each part to its section, at the alignment that it asks for, and moves its labels along.
    pub(super) fn join_subsections(&mut self) -> Result<(), Diagnostic> {
        let mut moves = std::collections::HashMap::new();
        for ((whole, _), part) in std::mem::take(&mut self.sections.parts) {
            let emptied = Section::new(String::new(), SectionKind::Discarded);
            let taken = std::mem::replace(&mut self.sections.all[part as usize], emptied);
            self.sections.choice.current = whole;
            self.target.mode = taken.last.map_or(self.target.mode, |(_, mode)| mode);
            self.align_to(taken.alignment.max(if taken.code.is_empty() { 1 } else { 4 }).into(), None, u64::MAX)?;
            moves.insert(part, (whole, self.sections.current().size()));
            self.sections.current().append(taken);
        }
        for entry in &mut self.symbols.entries {
            if let Meaning::Label(value) | Meaning::Variable(value) = &mut entry.meaning {
                value.relocate(|section| moves.get(&section).copied());
            }
        }
        Ok(())
    }
}
