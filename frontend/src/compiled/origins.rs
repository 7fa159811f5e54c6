//! Gives every instruction of an object file a mode, and a line for messages to show.
//!
//! The line is the one that DWARF names. Failing that it is in a disassembly of the object, by symbol and offset.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ipujit_ir::{Mode, Origin, OriginId, SourceKind};

use super::debug_lines::{Lines, SourcePath};
use super::read::WHOLE_FILE;
use super::symbols::Marks;
use super::{Input, Problem};
use crate::files;
use crate::isa::field::Field;
use crate::isa::{Decoded, Instruction};
use crate::object::{Base, Binding, Object};
use crate::relocation::Relocation;
use crate::section::{Content, Mark, SectionKind, word_at};

/// The first of the object's files. DWARF's follow it.
const DISASSEMBLY: u32 = 0;
/// Mangled names can be any length, and are cut to this in the disassembly.
const LONGEST_NAME: usize = 200;

/// By section and offset, the names that begin functions.
type Names = BTreeMap<(u32, u32), String>;

struct Disassembly<'a> {
    object: &'a Object,
    names: Names,
    lines: &'a Lines,
    text: Vec<String>,
    origins: Vec<Origin>,
    /// For each of DWARF's files, the first place that each of its lines leads to.
    places: Vec<BTreeMap<u32, String>>,
}

pub(super) fn assign(object: &mut Object, marks: &Marks, lines: &Lines, input: &mut Input) -> Result<(), Problem> {
    let name = input.path.to_string_lossy();
    let mut disassembly = Disassembly {
        object,
        names: names(object),
        lines,
        text: vec!["(compiled code)".to_owned()],
        origins: vec![Origin { file: DISASSEMBLY, line: 1, invoked_from: None }],
        places: vec![BTreeMap::new(); lines.files.len()],
    };
    let all_marks = (0..object.sections.len() as u32).map(|section| disassembly.section(section, marks, input));
    let all_marks = all_marks.collect::<Result<Vec<_>, _>>()?;
    let Disassembly { text, origins, places, .. } = disassembly;
    object.files.add_shown(&name, text.join("\n").into(), SourceKind::Plain);
    for (path, places) in lines.files.iter().zip(places) {
        object.files.add_shown(&path.path.to_string_lossy(), text_of(path, &places, input), SourceKind::Compiled);
    }
    object.files.map.origins = origins;
    for (section, marks) in object.sections.iter_mut().zip(all_marks) {
        (section.last, section.marks) = (marks.last().map(|mark| (mark.origin, mark.mode)), marks);
        for index in 0..section.patches.len() {
            let patch = section.patches[index];
            section.patches[index].origin = section.mark_at(patch.offset).origin;
            if let Some(Base::External(external)) = object.operands[patch.operand as usize].base {
                let first_use = &mut object.externals[external as usize].origin;
                *first_use = if *first_use == WHOLE_FILE { section.patches[index].origin } else { *first_use };
            }
        }
    }
    // An empty section is placed only if something points to it.
    let definitions = object.definitions.iter().map(|definition| definition.address);
    for address in definitions.chain(object.operands.iter().copied()) {
        if let Some(Base::Section(section)) = address.base {
            object.sections[section as usize].last.get_or_insert((WHOLE_FILE, Mode::Worker));
        }
    }
    Ok(())
}

fn names(object: &Object) -> Names {
    let mut definitions: Vec<_> = object.definitions.iter().filter(|each| !each.name.starts_with(".L")).collect();
    definitions.sort_by_key(|definition| definition.binding != Binding::Local);
    let entries = definitions.into_iter().filter_map(|definition| match definition.address.base {
        Some(Base::Section(section)) => {
            Some(((section, definition.address.offset as u32), short(&definition.name).to_owned()))
        }
        _ => None,
    });
    entries.collect()
}

fn short(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

impl Disassembly<'_> {
    fn section(&mut self, index: u32, marks: &Marks, input: &mut Input) -> Result<Vec<Mark>, Problem> {
        let section = &self.object.sections[index as usize];
        let (mut found, mut offset, mut mode) = (Vec::<Mark>::new(), 0, Mode::Worker);
        if section.kind != SectionKind::Code {
            let whole = Mark { offset, content: Content::Data, origin: WHOLE_FILE, mode };
            return Ok(Vec::from_iter((section.size() > 0).then_some(whole)));
        }
        while offset < section.size() {
            let marked = marks.range((index, 0)..=(index, offset)).next_back().map(|(_, &mode)| mode);
            mode = match marked {
                Some(marked) => marked.unwrap_or(mode),
                None if offset == 0 || self.names.contains_key(&(index, offset)) => {
                    self.likely_mode(index, offset, input)
                }
                None => mode,
            };
            let decoded = self.decode(index, offset, mode, input);
            let is_data = marked.map_or(matches!(decoded, Decoded::Unknown), |mode| mode.is_none());
            let origin = self.add(index, offset, &decoded, input)?;
            found.push(Mark { offset, content: if is_data { Content::Data } else { Content::Words }, origin, mode });
            // Data that looks like half a bundle must not swallow the instruction after it.
            offset += if is_data { 4 } else { 4 * decoded.words() as u32 };
        }
        Ok(found)
    }

    fn decode(&self, section: u32, offset: u32, mode: Mode, input: &Input) -> Decoded {
        let word = |offset| word_at(&self.object.sections[section as usize].bytes, offset);
        word(offset).map_or(Decoded::Unknown, |first| Decoded::new(first, word(offset + 4), input.options.arch, mode))
    }

    /// The mode of the function at `start`, by its first instruction or routine that only one mode has.
    fn likely_mode(&self, index: u32, start: u32, input: &Input) -> Mode {
        let next = self.names.range((index, start + 1)..(index + 1, 0)).next().map(|(&(_, offset), _)| offset);
        let end = next.unwrap_or(u32::MAX).min(self.object.sections[index as usize].size());
        let evidence = |offset| match self.decode(index, offset, Mode::Worker, input) {
            Decoded::Solo(instruction) => instruction.only_mode().or_else(|| {
                let name = self.patch_text(index, offset)?.1;
                name.starts_with("__supervisor_").then_some(Mode::Supervisor)
            }),
            Decoded::Bundle(..) => Some(Mode::Worker),
            Decoded::Unknown => None,
        };
        (start..end).step_by(4).find_map(evidence).unwrap_or(Mode::Worker)
    }

    /// Adds the origin of what stands at `offset`.
    fn add(&mut self, section: u32, offset: u32, decoded: &Decoded, input: &mut Input) -> Result<OriginId, Problem> {
        let place = self.place(section, offset.into());
        let (file, line) = match self.lines.at(section as usize, offset) {
            Some((file, line)) => {
                input.budget.spend(place.len())?;
                self.places[file].entry(line).or_insert(place);
                (DISASSEMBLY + 1 + file as u32, line)
            }
            None => {
                let text = |offset, instruction| self.instruction(section, offset, instruction);
                let statement = match decoded {
                    Decoded::Solo(instruction) => text(offset, instruction),
                    Decoded::Bundle(main, aux) => format!("{{ {} ; {} }}", text(offset, main), text(offset + 4, aux)),
                    Decoded::Unknown => {
                        let word = word_at(&self.object.sections[section as usize].bytes, offset);
                        word.map_or("(part of a word)".to_owned(), |word| format!(".long {word:#010x}"))
                    }
                };
                input.budget.spend(place.len() + statement.len())?;
                self.text.push(format!("{place}:  {statement}"));
                (DISASSEMBLY, self.text.len() as u32)
            }
        };
        self.origins.push(Origin { file, line, invoked_from: None });
        Ok(OriginId(self.origins.len() as u32 - 1))
    }

    /// `symbol+offset`.
    fn place(&self, section: u32, offset: i64) -> String {
        let named =
            u32::try_from(offset).ok().and_then(|last| self.names.range((section, 0)..=(section, last)).next_back());
        let whole = (0, short(&self.object.sections[section as usize].name));
        let (start, name) = named.map_or(whole, |(&(_, start), name)| (start, name));
        format!("{name}+{:#x}", offset - i64::from(start))
    }

    fn instruction(&self, section: u32, offset: u32, instruction: &Instruction) -> String {
        let patch = self.patch_text(section, offset);
        let symbol = |field: Field| patch.clone().filter(|&(mask, _)| mask == field.mask()).map(|(_, text)| text);
        instruction.with_symbols(symbol).to_string()
    }

    /// The bits of the word at `offset` that the linker will fill, and what with.
    fn patch_text(&self, section: u32, offset: u32) -> Option<(u32, String)> {
        let patches = &self.object.sections[section as usize].patches;
        let patch = patches[patches.binary_search_by_key(&offset, |patch| patch.offset).ok()?];
        let (Relocation::Field(field, _), address) = (patch.relocation, self.object.operands[patch.operand as usize])
        else {
            return None;
        };
        let text = match address.base {
            Some(Base::Section(section)) => self.place(section, address.offset),
            Some(Base::External(index)) => {
                let name = short(&self.object.externals[index as usize].name);
                if address.offset == 0 { name.to_owned() } else { format!("{name}{:+}", address.offset) }
            }
            None => address.offset.to_string(),
        };
        Some((field.mask(), text))
    }
}

/// The text of a source. If it cannot be found, each line that has code says where that is.
fn text_of(source: &SourcePath, places: &BTreeMap<u32, String>, input: &mut Input) -> Arc<str> {
    let last = places.keys().next_back().map_or(0, |&last| last as usize);
    let beside = input.path.parent().map(Path::to_path_buf);
    let folders = beside.into_iter().chain(input.options.include.iter().cloned());
    let name = source.path.file_name().unwrap_or_default();
    let nearby = folders.flat_map(|folder| [folder.join(&source.path), folder.join(name)]);
    // A fuzzer must not read whatever files it names.
    let candidates = [source.from.join(&source.path)].into_iter().chain(nearby).filter(|_| !cfg!(fuzzing) && last > 0);
    for path in candidates {
        let Some(size) = path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len()) else {
            continue;
        };
        // Special files claim to be empty, and reading one may never end.
        if size > 0
            && input.lines_budget.spend(size as usize).is_ok()
            && let Some(text) = files::read(&path).ok().filter(|text| text.lines().count() >= last)
        {
            return text;
        }
    }
    let mut text = String::new();
    if input.lines_budget.spend(last).is_ok() {
        let mut current = 1;
        for (&line, place) in places {
            text += &"\n".repeat((line - std::mem::replace(&mut current, line)) as usize);
            text += &format!("({place}; the source was not found)");
        }
    }
    text.into()
}
