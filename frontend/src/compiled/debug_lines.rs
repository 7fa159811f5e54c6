//! The source line of each instruction, from an object's DWARF.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use gimli::{AttributeValue, Dwarf, DwarfSections, EndianSlice, LineProgramHeader, LittleEndian, Unit};

use super::read::Elf;
use super::symbols::Symbols;
use super::{Budget, Problem, WORD};
use crate::object::{Base, Object};
use crate::section::SectionKind;

type Bytes<'d> = EndianSlice<'d, LittleEndian>;

/// A line, counted from 1, of one of [`Lines::files`].
pub(super) type Line = (usize, u32);

#[derive(Default)]
pub(super) struct Lines {
    pub(super) files: Vec<SourcePath>,
    /// Each line holds from its address to the next. Addresses are those of [`Lines::bases`].
    rows: BTreeMap<u64, Option<Line>>,
    /// An address for each section, made up so that none overlap.
    bases: Vec<u64>,
}

/// Where the compiler found a source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SourcePath {
    /// The folder in which the compiler ran.
    pub(super) from: PathBuf,
    pub(super) path: PathBuf,
}

impl Lines {
    pub(super) fn at(&self, section: usize, offset: u32) -> Option<Line> {
        let base = *self.bases.get(section)?;
        *self.rows.range(base..=base + u64::from(offset)).next_back()?.1
    }
}

pub(super) fn read(elf: &Elf, object: &Object, symbols: &Symbols, budget: &mut Budget) -> Result<Lines, Problem> {
    let mut next = 0;
    let bases = object.sections.iter().map(|section| {
        if section.kind != SectionKind::Code {
            return 0;
        }
        next += u64::from(section.size()) + 4;
        next - u64::from(section.size())
    });
    let mut lines = Lines { bases: bases.collect(), ..Lines::default() };
    let sections = DwarfSections::load(|id| -> Result<Vec<u8>, Problem> {
        use gimli::SectionId::*;
        let is_needed =
            matches!(id, DebugAbbrev | DebugInfo | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets | DebugAddr);
        match object.sections.iter().position(|section| is_needed && section.name == id.name()) {
            Some(index) => relocated(elf, index, symbols, &lines.bases, budget),
            None => Ok(Vec::new()),
        }
    })?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    // Reading a unit's header can take as long as reading all of these.
    let per_unit = [".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str"].into_iter().filter_map(|name| {
        elf.contents(object.sections.iter().position(|section| section.name == name)?).ok().map(<[u8]>::len)
    });
    let per_unit = per_unit.sum::<usize>() / 8;
    let (mut headers, mut known) = (dwarf.units(), HashMap::new());
    while let Some(header) = headers.next()? {
        budget.spend(per_unit)?;
        add_unit(&dwarf, &dwarf.unit(header)?, &mut lines, &mut known, budget)?;
    }
    Ok(lines)
}

fn relocated(
    elf: &Elf,
    index: usize,
    symbols: &Symbols,
    bases: &[u64],
    budget: &mut Budget,
) -> Result<Vec<u8>, Problem> {
    let contents = elf.contents(index)?;
    budget.spend(contents.len())?;
    let mut bytes = contents.to_vec();
    for entry in elf.relocations[index].iter().filter(|entry| entry.number == WORD) {
        let address = symbols.local_address(entry)?;
        let base = if let Some(Base::Section(section)) = address.base { bases[section as usize] } else { 0 };
        let place = bytes.get_mut(entry.offset as usize..).and_then(<[u8]>::first_chunk_mut);
        *place.ok_or_else(|| Problem::damaged("a relocation lies outside its section"))? =
            (base as u32).wrapping_add(address.offset as u32).to_le_bytes();
    }
    Ok(bytes)
}

fn add_unit(
    dwarf: &Dwarf<Bytes>,
    unit: &Unit<Bytes>,
    lines: &mut Lines,
    known: &mut HashMap<SourcePath, usize>,
    budget: &mut Budget,
) -> Result<(), Problem> {
    let Some(program) = unit.line_program.clone() else { return Ok(()) };
    let (mut rows, mut files) = (program.rows(), HashMap::new());
    while let Some((header, row)) = rows.next_row()? {
        budget.spend(0)?;
        if row.end_sequence() {
            lines.rows.entry(row.address()).or_insert(None);
            continue;
        }
        // Line 0 is code that the compiler made for no line in particular. It counts with the line before it.
        let Some(line) = row.line().and_then(|line| u32::try_from(line.get()).ok()) else { continue };
        let file = match files.get(&row.file_index()) {
            Some(&file) => file,
            None => {
                let path = source_path(dwarf, unit, header, row.file_index(), budget)?;
                let file = *known.entry(path).or_insert_with_key(|path| {
                    lines.files.push(path.clone());
                    lines.files.len() - 1
                });
                *files.entry(row.file_index()).or_insert(file)
            }
        };
        lines.rows.insert(row.address(), Some((file, line)));
    }
    Ok(())
}

fn source_path<'d>(
    dwarf: &Dwarf<Bytes<'d>>,
    unit: &Unit<Bytes<'d>>,
    header: &LineProgramHeader<Bytes<'d>>,
    index: u64,
    budget: &mut Budget,
) -> Result<SourcePath, Problem> {
    let file = header.file(index).ok_or_else(|| Problem::damaged("a line is in a file that is not listed"))?;
    let mut path = |text: Option<AttributeValue<Bytes<'d>>>| -> Result<PathBuf, Problem> {
        let text = text.map(|text| dwarf.attr_string(unit, text)).transpose()?.map_or(&[][..], |text| text.slice());
        budget.spend(4 * text.len())?;
        Ok(String::from_utf8_lossy(text).into_owned().into())
    };
    // Folder 0 is the one in which the compiler ran.
    let folder = path(file.directory(header).filter(|_| file.directory_index() != 0))?;
    Ok(SourcePath { from: path(header.directory(0))?, path: folder.join(path(Some(file.path_name()))?) })
}
