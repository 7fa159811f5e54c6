//! Reads a relocatable ELF object.

use ipujit_ir::OriginId;
use ipujit_ir::layout::MEMORY_BYTES;
use object::elf::{self, FileHeader32, SectionHeader32};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, SymbolTable};
use object::{LittleEndian, SectionIndex};

use super::symbols::Symbols;
use super::{Budget, FLAGS_MK1, Input, MACHINE, Problem, debug_lines, origins};
use crate::object::Object;
use crate::relocation::{Patch, Relocation};
use crate::section::{Section, SectionKind};

pub(super) const LE: LittleEndian = LittleEndian;
/// Until the code has been disassembled, everything is blamed on the first line of that text, which names the file.
pub(super) const WHOLE_FILE: OriginId = OriginId(0);
const NO_RELOCATION: u32 = 0;

type Header = FileHeader32<LittleEndian>;

/// The tables of an object file.
pub(super) struct Elf<'d> {
    pub(super) data: &'d [u8],
    pub(super) sections: SectionTable<'d, Header>,
    pub(super) symbols: SymbolTable<'d, Header>,
    /// The relocations of each section.
    pub(super) relocations: Vec<Vec<Entry>>,
}

/// One relocation, as the file has it.
pub(super) struct Entry {
    pub(super) offset: u32,
    pub(super) number: u32,
    pub(super) symbol: u32,
    pub(super) addend: i64,
}

/// Sections keep their indices, and those that are not loaded are empty.
pub(super) fn object(data: &[u8], input: &mut Input) -> Result<Object, Problem> {
    let elf = Elf::parse(data, &mut input.budget)?;
    let mut object = Object::default();
    let mut room = MEMORY_BYTES;
    for header in elf.sections.iter() {
        object.sections.push(elf.section(header, &mut room, &mut input.budget)?);
    }
    let mut symbols = Symbols::read(&elf, &mut object, &mut input.budget)?;
    for (index, entries) in elf.relocations.iter().enumerate() {
        if object.sections[index].kind != SectionKind::Discarded {
            entries.iter().try_for_each(|entry| add_patch(&mut object, index, entry, &mut symbols))?;
            object.sections[index].patches.sort_by_key(|patch| patch.offset);
        }
    }
    symbols.read_stacks(&elf, &mut object, &mut input.budget)?;
    let lines = debug_lines::read(&elf, &object, &symbols, &mut input.lines_budget).unwrap_or_else(|problem| {
        object.files.warnings.push(problem.into_warning(input.path, "line numbers"));
        Default::default()
    });
    origins::assign(&mut object, &symbols.marks, &lines, input)?;
    Ok(object)
}

impl<'d> Elf<'d> {
    fn parse(data: &'d [u8], budget: &mut Budget) -> Result<Self, Problem> {
        let for_host = || {
            Problem::new("holds code for another processor, and none for an IPU")
                .help("compile with `popc --target ipu2`")
        };
        if data.get(4) == Some(&elf::ELFCLASS64) || data.get(5) == Some(&elf::ELFDATA2MSB) {
            return Err(for_host());
        }
        let header = Header::parse(data)?;
        if header.e_machine(LE) != MACHINE {
            return Err(for_host());
        }
        if header.e_flags(LE) == FLAGS_MK1 {
            return Err(Problem::new("holds code for Mk1 (ipu1), which ipujit does not emulate")
                .help("compile with `popc --target ipu2`"));
        }
        if header.e_type(LE) != elf::ET_REL {
            return Err(Problem::new("is a linked program, and only objects can be linked with a job"));
        }
        let sections = header.sections(LE, data)?;
        let mut relocations: Vec<Vec<Entry>> = sections.iter().map(|_| Vec::new()).collect();
        for section in sections.iter() {
            budget.spend(sections.section_name(LE, section)?.len())?;
            if section.sh_type(LE) == elf::SHT_REL {
                return Err(Problem::damaged("its relocations have no addends"));
            }
            for entry in section.rela(LE, data)?.into_iter().flat_map(|(entries, _)| entries) {
                budget.spend(0)?;
                let list = relocations.get_mut(section.sh_info(LE) as usize);
                let list = list.ok_or_else(|| Problem::damaged("it has relocations for a section that it lacks"))?;
                let (number, symbol) = (entry.r_type(LE), entry.r_sym(LE));
                let entry = Entry { offset: entry.r_offset(LE), number, symbol, addend: entry.r_addend(LE).into() };
                list.extend((number != NO_RELOCATION).then_some(entry));
            }
        }
        Ok(Self { data, symbols: sections.symbols(LE, data, elf::SHT_SYMTAB)?, sections, relocations })
    }

    pub(super) fn contents(&self, index: usize) -> Result<&'d [u8], Problem> {
        Ok(self.sections.section(SectionIndex(index))?.data(LE, self.data)?)
    }

    /// `room` is what is left of tile memory.
    fn section(
        &self,
        header: &SectionHeader32<LittleEndian>,
        room: &mut usize,
        budget: &mut Budget,
    ) -> Result<Section, Problem> {
        let (name, flags) = (budget.name(self.sections.section_name(LE, header)?)?, header.sh_flags(LE));
        let kind = match flags {
            _ if flags & elf::SHF_ALLOC == 0 || name.starts_with(".eh_frame") => SectionKind::Discarded,
            _ if flags & elf::SHF_EXECINSTR != 0 => SectionKind::Code,
            _ => SectionKind::Data,
        };
        let mut section = Section::new(name, kind);
        if kind == SectionKind::Discarded {
            return Ok(section);
        }
        section.alignment = section.alignment.max(header.sh_addralign(LE));
        if !section.alignment.is_power_of_two() || section.alignment as usize > MEMORY_BYTES {
            return Err(Problem::damaged(format_args!("`{}` has an alignment of {}", section.name, section.alignment)));
        }
        let size = header.sh_size(LE) as usize;
        let too_large =
            || Problem::new(format!("has more code and data than the {} KiB of tile memory", MEMORY_BYTES >> 10));
        *room = room.checked_sub(size).ok_or_else(too_large)?;
        budget.spend(size)?;
        section.bytes = header.data(LE, self.data)?.to_vec();
        section.bytes.resize(size, 0);
        Ok(section)
    }
}

fn add_patch(object: &mut Object, section: usize, entry: &Entry, symbols: &mut Symbols) -> Result<(), Problem> {
    let unknown = || Problem::new(format!("uses relocation {}, which ipujit does not know", entry.number));
    let relocation = Relocation::from_number(entry.number).ok_or_else(unknown)?;
    if entry.offset as usize + relocation.width() > object.sections[section].bytes.len() {
        return Err(Problem::damaged(format_args!("a relocation lies outside `{}`", object.sections[section].name)));
    }
    let address = symbols.address(entry, object)?;
    let patch = Patch { offset: entry.offset, relocation, operand: object.operands.len() as u32, origin: WHOLE_FILE };
    object.operands.push(address);
    object.sections[section].patches.push(patch);
    Ok(())
}
