//! The linker: gives sections and symbols their addresses, and builds the [`Program`].
//!
//! Code comes first and data after it, each in the order of the objects. A word is left after every
//! code section for the guard that faults when a context runs off its end.

mod code;
mod image;
mod listing;
mod missing;
mod rules;
mod symbols;

use std::collections::HashMap;
use std::sync::Arc;

use ipujit_ir::layout::{CODE_BASE, INTERLEAVED_BASE, MEMORY_BYTES, MEMORY_END};
use ipujit_ir::{Alias, Data, Origin, OriginId, Program, SourceMap};

use self::code::Placed;
pub(crate) use self::image::{Image, no_relocation};
pub(crate) use self::listing::listing;
use self::rules::Encoded;
use self::symbols::Globals;
use crate::errors::Errors;
use crate::object::{Address, Base, External, Object};
use crate::section::{Content, Section, SectionKind, Written};
use crate::{Diagnostic, Options, isa, sdk};

/// An object with its place in the program.
struct Unit {
    object: Arc<Object>,
    /// The address of each section. One that is not loaded has none.
    sections: Vec<Option<u32>>,
    /// The value of each external symbol.
    externals: Vec<Resolved>,
    /// Where its origins begin among the program's.
    first_origin: u32,
}

#[derive(Clone, Copy)]
struct Resolved {
    value: i64,
    missing: bool,
}

/// Links `objects`, and adds to `warnings`. Any of the `wanted` symbols that none defines is listed as missing.
pub(crate) fn link(
    objects: &[Arc<Object>],
    wanted: &[String],
    provided: &[(String, u32)],
    options: &Options,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Program, Diagnostic> {
    let mut program = Program { arch: options.arch, ..Program::default() };
    let mut units = merge_sources(objects, &mut program.sources);
    let code_end = place(&mut units, CODE_BASE, true)?;
    program.end = place(&mut units, code_end, false)?;
    if code_end > INTERLEAVED_BASE {
        warnings.push(Diagnostic::warning(format!(
            "the code ends at {code_end:#x}, but a real tile executes only below {INTERLEAVED_BASE:#x}"
        )));
    }
    let globals = Globals::resolve(&mut units, wanted, provided)?;
    let mut errors = Errors::default();
    for unit in &units {
        let doubts = unit.doubts(&options.declared);
        let mut found = unit.object.files.warnings.clone();
        found.extend(doubts);
        for (section, base) in unit.loaded() {
            let Some((items, Image { bytes, .. })) = errors.keep(unit.image(section, &mut found))? else { continue };
            let part = |offsets: std::ops::Range<u32>| Data {
                section: section.name.clone(),
                address: base + offsets.start,
                bytes: bytes[offsets.start as usize..offsets.end as usize].to_vec(),
            };
            let stretches = section.stretches(|mark| mark.content == Content::Data && !unit.object.files.is_runtime());
            program.data.extend(stretches.into_iter().filter(|(_, is_data)| *is_data).map(|(range, _)| part(range)));
            if section.kind == SectionKind::Code {
                program.code.push(part(0..section.size()));
                program.bundles.extend(Placed { unit, section, base, bytes: &bytes, arch: options.arch }.lower(&items));
            }
        }
        warnings.append(&mut found);
        program.classes.extend_from_slice(&unit.object.classes);
    }
    errors.check()?;
    program.data.sort_by_key(|data| data.address);
    program.symbols = globals.list(&units, &program.bundles);
    debug_assert_eq!(ipujit_ir::verify(&program), Ok(()));
    Ok(program)
}

/// The tile memory that objects have claimed, so that too many are refused before all are assembled.
#[derive(Default)]
pub(crate) struct Room {
    claimed: usize,
}

impl Room {
    pub(crate) fn admit(&mut self, object: Object) -> Result<Object, Diagnostic> {
        for section in object.sections.iter().filter(|section| section.kind != SectionKind::Discarded) {
            self.claimed += section.bytes.len();
            if let Some((last, _)) = section.last.filter(|_| self.claimed > MEMORY_BYTES) {
                return Err(object.files.locate(too_large(), last));
            }
        }
        Ok(object)
    }
}

pub(crate) fn too_large() -> Diagnostic {
    Diagnostic::error(format!(
        "code and data exceed the limit of {} KiB, which is all of tile memory",
        MEMORY_BYTES >> 10
    ))
}

/// Gathers the sources of all objects into `sources`, with each file once.
fn merge_sources(objects: &[Arc<Object>], sources: &mut SourceMap) -> Vec<Unit> {
    let mut by_name: HashMap<String, u32> = HashMap::new();
    let mut merge = |object: Arc<Object>| {
        let mut files = Vec::new();
        for file in &object.files.map.files {
            let known = by_name.get(&file.name).copied().filter(|&known| sources.files[known as usize] == *file);
            files.push(known.unwrap_or_else(|| {
                by_name.insert(file.name.clone(), sources.files.len() as u32);
                sources.files.push(file.clone());
                sources.files.len() as u32 - 1
            }));
        }
        let aliases = object.files.map.aliases.iter();
        sources.aliases.extend(aliases.map(|alias| Alias { file: files[alias.file as usize], ..alias.clone() }));
        let first_origin = sources.origins.len() as u32;
        sources.origins.extend(object.files.map.origins.iter().map(|origin| Origin {
            file: files[origin.file as usize],
            line: origin.line,
            invoked_from: origin.invoked_from.map(|outer| OriginId(first_origin + outer.0)),
        }));
        Unit { sections: vec![None; object.sections.len()], object, externals: Vec::new(), first_origin }
    };
    objects.iter().cloned().map(&mut merge).collect()
}

/// Places either the code or the data sections from `next` onward, and gives the address after them.
fn place(units: &mut [Unit], mut next: u32, code: bool) -> Result<u32, Diagnostic> {
    for unit in units {
        for (section, address) in unit.object.sections.iter().zip(&mut unit.sections) {
            let wanted = section.kind != SectionKind::Discarded && (section.kind == SectionKind::Code) == code;
            let Some((last, _)) = section.last.filter(|_| wanted) else { continue };
            let start = *address.insert(next.next_multiple_of(section.alignment));
            next = start + section.size().next_multiple_of(4) + if code { 4 } else { 0 };
            if next > MEMORY_END {
                return Err(unit.object.files.locate(too_large(), last));
            }
        }
    }
    Ok(next)
}

impl Unit {
    fn loaded(&self) -> impl Iterator<Item = (&Section, u32)> {
        self.object.sections.iter().zip(&self.sections).filter_map(|(section, base)| Some((section, (*base)?)))
    }

    /// The program's id for one of the object's origins.
    fn origin(&self, origin: OriginId) -> OriginId {
        OriginId(self.first_origin + origin.0)
    }

    fn value(&self, address: Address) -> i64 {
        address.offset.wrapping_add(match address.base {
            None => 0,
            Some(Base::Section(section)) => self.sections[section as usize].unwrap_or(0).into(),
            Some(Base::External(external)) => self.externals[external as usize].value,
        })
    }

    fn operand(&self, operand: u32) -> Address {
        self.object.operands[operand as usize]
    }

    /// The symbol on which `operand` rests, if nothing defines it.
    fn missing(&self, operand: u32) -> Option<&External> {
        let Some(Base::External(index)) = self.operand(operand).base else { return None };
        self.externals[index as usize].missing.then(|| &self.object.externals[index as usize])
    }

    /// The error for the statement at `origin`, whose `operands` were refused. A missing symbol
    /// among them is the real cause, since only an address can wait until it is reached.
    fn refusal(&self, error: Diagnostic, operands: &[u32], origin: OriginId) -> Diagnostic {
        let missing = operands.iter().find_map(|&operand| self.missing(operand));
        self.object.files.locate(missing.map_or(error, |external| self.undefined(&external.name)), origin)
    }

    fn undefined(&self, name: &str) -> Diagnostic {
        let (title, bare) = match name.strip_prefix('$') {
            Some(bare) => (format!("`{name}` is not a register, nor a defined symbol"), bare),
            None => (format!("`{name}` is not defined"), name),
        };
        self.with_advice(Diagnostic::error(title), bare)
    }

    /// Adds what the undefined `name` may have been meant for.
    fn with_advice(&self, message: Diagnostic, name: &str) -> Diagnostic {
        sdk::advise(match isa::with_sigil(name) {
            Some(register) => message.help(format!("did you mean `{register}`?")),
            None => message.suggest(name, self.object.known_names.iter().map(String::as_str)),
        })
    }

    /// The instructions and the final bytes of one of its sections.
    fn image<'s>(
        &self,
        section: &'s Section,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Vec<Encoded<'s>>, Image), Diagnostic> {
        let resolve = |Written { statement, operands, origin }: &Written| {
            let values: Vec<_> = operands.iter().map(|&operand| self.value(self.operand(operand))).collect();
            statement.resolve(&values).map_err(|error| self.refusal(error.into(), operands, *origin))
        };
        let items = image::encode(&self.object, section, resolve, warnings)?;
        let (mut image, _) = Image::new(&self.object, section, &items);
        for patch in &section.patches {
            let value = self.value(self.operand(patch.operand));
            image.apply(patch, value).map_err(|error| self.refusal(error, &[patch.operand], patch.origin))?;
        }
        Ok((items, image))
    }
}
