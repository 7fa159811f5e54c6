//! Writes DWARF's line table, so that messages about an object point into the source that it was assembled from.

use std::collections::HashMap;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, Error, LineProgram, LineString, RelocateWriter, Relocation,
    RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};
use object::build::elf;

use super::WORD;
use super::write::Writer;
use crate::object::Object;
use crate::section::SectionKind;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 4 };

/// A debugging section, with the places in it that hold addresses.
#[derive(Clone)]
struct Output(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

pub(super) fn add(object: &Object, writer: &mut Writer) -> Result<(), Error> {
    // DWARF has no empty names.
    let text = |name: &str| if name.is_empty() { b".".to_vec() } else { name.as_bytes().to_vec() };
    let name = text(&object.files.map.files[0].name);
    let folder = text(&ipujit_ir::printable(&std::env::current_dir().unwrap_or_default().to_string_lossy()));
    let (in_folder, of_file) = (LineString::String(folder.clone()), LineString::String(name.clone()));
    let mut program = LineProgram::new(ENCODING, LineEncoding::default(), in_folder, None, of_file, None);
    let code = object.sections.iter().enumerate().filter(|(_, section)| section.kind == SectionKind::Code);
    for (symbol, section) in code.filter(|(_, section)| section.size() > 0) {
        program.begin_sequence(Some(Address::Symbol { symbol, addend: 0 }));
        for mark in &section.marks {
            let origin = object.files.map.origin(mark.origin);
            let path = LineString::String(text(&object.files.map.file(origin).name));
            let file = program.add_file(path, program.default_directory(), None);
            let row = program.row();
            (row.address_offset, row.file, row.line) = (mark.offset.into(), file, origin.line.into());
            program.generate_row();
        }
        program.end_sequence(section.size().into());
    }
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program = program;
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(gimli::DW_AT_name, AttributeValue::String(name));
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(folder));
    let mut sections = Sections::new(Output(EndianVec::new(LittleEndian), Vec::new()));
    dwarf.write(&mut sections)?;
    copy(&sections, writer)
}

fn copy(sections: &Sections<Output>, writer: &mut Writer) -> Result<(), Error> {
    let mut added = HashMap::new();
    sections.for_each(|id, output| {
        added.extend((!output.0.slice().is_empty()).then(|| (id, writer.add_section(id.name(), 0, 1))));
        Ok::<_, Error>(())
    })?;
    sections.for_each(|id, Output(bytes, relocations)| {
        let relocations = relocations.iter().map(|relocation| {
            let start = match relocation.target {
                RelocationTarget::Symbol(index) => writer.sections[index],
                RelocationTarget::Section(id) => added.get(&id).copied(),
            };
            let symbol = start.map(|(_, symbol)| symbol);
            elf::Relocation { r_offset: relocation.offset as u64, symbol, r_type: WORD, r_addend: relocation.addend }
        });
        let relocations = relocations.collect();
        if let Some(&(section, _)) = added.get(&id) {
            writer.fill(section, bytes.slice().to_vec(), relocations);
        }
        Ok(())
    })
}
