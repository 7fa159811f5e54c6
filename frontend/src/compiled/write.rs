//! Writes an assembled unit as a relocatable ELF object.

use std::collections::HashMap;

use ipujit_ir::Mode;
use object::Endianness;
use object::build::elf::{Builder, Relocation, SectionData, SectionId, SymbolId};
use object::elf;

use super::{FLAGS_MK2, MACHINE, MARK_DATA, MARK_SUPERVISOR, MARK_WORKER, OWN_STACKS, WHOLE_STACKS, WORD, write_lines};
use crate::Diagnostic;
use crate::link::{Image, no_relocation};
use crate::object::{Address, Base, Binding, Object};
use crate::section::{Content, Section, SectionKind};

/// An object file under construction.
pub(super) struct Writer<'o> {
    builder: Builder<'o>,
    symbol_table: SectionId,
    /// Beside each of the object's sections, if it is loaded.
    pub(super) sections: Vec<Option<(SectionId, SymbolId)>>,
    defined: HashMap<&'o str, SymbolId>,
    externals: Vec<SymbolId>,
}

pub(super) fn elf(object: &Object, warnings: &mut Vec<Diagnostic>) -> Result<Vec<u8>, Diagnostic> {
    let mut writer = Writer::new();
    let mut images = Vec::new();
    for section in &object.sections {
        let image = section.is_loaded().then(|| Image::relocatable(object, section, warnings)).transpose()?;
        let added = image.as_ref().map(|_| writer.add_loaded(section));
        writer.sections.push(added);
        images.push(image);
    }
    writer.add_symbols(object)?;
    for (index, image) in images.into_iter().enumerate() {
        let (Some(mut image), Some((section, _))) = (image, writer.sections[index]) else { continue };
        let relocations = image.patches.iter().map(|patch| {
            let address = object.operands[patch.operand as usize];
            let relocation =
                patch.relocation.number().and_then(|number| writer.relocation(patch.offset, number, address));
            relocation.ok_or_else(|| object.files.locate(no_relocation(), patch.origin))
        });
        let relocations = relocations.collect::<Result<_, _>>()?;
        image.clear_patches();
        writer.fill(section, image.bytes, relocations);
    }
    writer.add_stacks(object, OWN_STACKS, false);
    writer.add_stacks(object, WHOLE_STACKS, true);
    let failure = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("cannot make the object file: {cause}"));
    write_lines::add(object, &mut writer).map_err(|cause| failure(&cause))?;
    let mut bytes = Vec::new();
    writer.builder.write(&mut bytes).map_err(|cause| failure(&cause))?;
    Ok(bytes)
}

impl<'o> Writer<'o> {
    fn new() -> Self {
        let mut builder = Builder::new(Endianness::Little, false);
        (builder.header.e_type, builder.header.e_machine, builder.header.e_flags) = (elf::ET_REL, MACHINE, FLAGS_MK2);
        let mut table = |name: &'static str, kind, data| {
            let section = builder.sections.add();
            (section.name, section.sh_type, section.data) = (name.into(), kind, data);
            section.id()
        };
        table(".shstrtab", elf::SHT_STRTAB, SectionData::SectionString);
        table(".strtab", elf::SHT_STRTAB, SectionData::String);
        let symbol_table = table(".symtab", elf::SHT_SYMTAB, SectionData::Symbol);
        builder.sections.get_mut(symbol_table).sh_addralign = 4;
        Self { builder, symbol_table, sections: Vec::new(), defined: HashMap::new(), externals: Vec::new() }
    }

    /// Adds an empty section, and the symbol that stands for its start.
    pub(super) fn add_section(&mut self, name: &'o str, flags: u32, alignment: u32) -> (SectionId, SymbolId) {
        let section = self.builder.sections.add();
        (section.name, section.sh_type) = (name.into(), elf::SHT_PROGBITS);
        (section.sh_flags, section.sh_addralign) = (flags.into(), alignment.into());
        let id = section.id();
        (id, self.add_symbol("", Binding::Local, elf::STT_SECTION, Some(id), 0))
    }

    fn add_loaded(&mut self, section: &'o Section) -> (SectionId, SymbolId) {
        let is_code = section.kind == SectionKind::Code;
        let flags = elf::SHF_ALLOC | if is_code { elf::SHF_EXECINSTR } else { elf::SHF_WRITE };
        let (id, start) = self.add_section(&section.name, flags, section.alignment);
        let stretches = section.stretches(|mark| (mark.content != Content::Data).then_some(mark.mode));
        for (range, mode) in stretches.into_iter().filter(|_| is_code) {
            let name = mode.map_or(MARK_DATA, |mode| if mode == Mode::Worker { MARK_WORKER } else { MARK_SUPERVISOR });
            self.add_symbol(name, Binding::Local, elf::STT_NOTYPE, Some(id), range.start);
        }
        (id, start)
    }

    fn add_symbol(
        &mut self,
        name: &'o str,
        binding: Binding,
        kind: u8,
        section: Option<SectionId>,
        value: u32,
    ) -> SymbolId {
        let symbol = self.builder.symbols.add();
        (symbol.name, symbol.section, symbol.st_value) = (name.into(), section, value.into());
        let binding = match binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        symbol.set_st_info(binding, kind);
        symbol.id()
    }

    fn add_symbols(&mut self, object: &'o Object) -> Result<(), Diagnostic> {
        for definition in &object.definitions {
            let Address { base, offset } = definition.address;
            let too_wide =
                || Diagnostic::error(format!("`{}` does not fit in an object file's 32 bits", definition.name));
            let value = i32::try_from(offset).map(i32::cast_unsigned).or_else(|_| u32::try_from(offset));
            let value = value.map_err(|_| object.files.locate(too_wide(), definition.origin))?;
            let (kind, section) = match base {
                Some(Base::Section(index)) => {
                    let Some((section, _)) = self.sections[index as usize] else { continue };
                    let is_code = object.sections[index as usize].kind == SectionKind::Code;
                    let kind = if is_code { elf::STT_FUNC } else { elf::STT_OBJECT };
                    (if definition.binding == Binding::Local { elf::STT_NOTYPE } else { kind }, Some(section))
                }
                _ => (elf::STT_NOTYPE, None),
            };
            let symbol = self.add_symbol(&definition.name, definition.binding, kind, section, value);
            if section.is_none() {
                self.builder.symbols.get_mut(symbol).st_shndx = elf::SHN_ABS;
            }
            self.defined.insert(&definition.name, symbol);
        }
        for external in &object.externals {
            let binding = if external.binding == Some(Binding::Weak) { Binding::Weak } else { Binding::Global };
            let known = self.defined.get(&*external.name).copied();
            let symbol = known.unwrap_or_else(|| self.add_symbol(&external.name, binding, elf::STT_NOTYPE, None, 0));
            self.externals.push(symbol);
        }
        Ok(())
    }

    /// There is none for an address that lies in no loaded section, or is too far from it.
    fn relocation(&self, offset: u32, number: u32, address: Address) -> Option<Relocation> {
        let symbol = match address.base? {
            Base::Section(index) => self.sections[index as usize]?.1,
            Base::External(index) => self.externals[index as usize],
        };
        let r_addend = i32::try_from(address.offset).ok()?.into();
        Some(Relocation { r_offset: offset.into(), symbol: Some(symbol), r_type: number, r_addend })
    }

    pub(super) fn fill(&mut self, id: SectionId, bytes: Vec<u8>, relocations: Vec<Relocation>) {
        let section = self.builder.sections.get_mut(id);
        section.data = SectionData::Data(bytes.into());
        if relocations.is_empty() {
            return;
        }
        let name = [b".rela", section.name.as_slice()].concat();
        let table = self.builder.sections.add();
        (table.name, table.sh_type, table.data) = (name.into(), elf::SHT_RELA, SectionData::Relocation(relocations));
        (table.sh_link_section, table.sh_info_section) = (Some(self.symbol_table), Some(id));
        (table.sh_flags, table.sh_addralign, table.sh_entsize) = (elf::SHF_INFO_LINK.into(), 4, 12);
    }

    fn add_stacks(&mut self, object: &Object, name: &'static str, includes_callees: bool) {
        let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
        for global in object.globals() {
            if let Some(stack) = global.stack.filter(|stack| stack.includes_callees == includes_callees)
                && let symbol @ Some(_) = self.defined.get(&*global.name).copied()
            {
                relocations.push(Relocation { r_offset: bytes.len() as u64, symbol, r_type: WORD, r_addend: 0 });
                bytes.extend([0; 4]);
                bytes.extend(gimli::leb128::write::Leb128::unsigned(stack.bytes.into()).bytes());
            }
        }
        if !bytes.is_empty() {
            let (section, _) = self.add_section(name, 0, 1);
            self.fill(section, bytes, relocations);
        }
    }
}
