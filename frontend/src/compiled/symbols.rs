//! The symbols of an ELF object, and the stack sizes that it declares for them.

use std::collections::{BTreeMap, HashMap};

use gimli::{EndianSlice, Reader};
use ipujit_ir::Mode;
use ipujit_ir::layout::MEMORY_BYTES;
use object::SymbolIndex;
use object::elf::{self, Sym32};
use object::read::elf::Sym;

use super::read::{Elf, Entry, LE, WHOLE_FILE};
use super::{Budget, MARK_DATA, MARK_SUPERVISOR, MARK_WORKER, OWN_STACKS, Problem, WHOLE_STACKS};
use crate::object::{Address, Base, Binding, Definition, External, Object, Stack};
use crate::section::{Section, SectionKind};

/// By section and offset, where code of a mode begins, or with none where data does.
pub(super) type Marks = BTreeMap<(u32, u32), Option<Mode>>;

#[derive(Default)]
pub(super) struct Symbols {
    /// In the order of the file.
    all: Vec<Symbol>,
    pub(super) marks: Marks,
}

struct Symbol {
    /// Where this object puts it, if it does.
    here: Option<Address>,
    /// Set if another object may define it.
    shared: Option<(String, Binding)>,
    /// Its index among the object's externals, once it has been used.
    external: Option<u32>,
    /// Its index among the object's definitions, if it is one that other objects see.
    global: Option<usize>,
}

impl Symbols {
    /// Also adds the definitions to `object`.
    pub(super) fn read(elf: &Elf, object: &mut Object, budget: &mut Budget) -> Result<Self, Problem> {
        let mut symbols = Self::default();
        for (index, symbol) in elf.symbols.enumerate() {
            let name = budget.name(elf.symbols.symbol_name(LE, symbol)?)?;
            let here = place(elf, index, symbol, object)?;
            let binding = match symbol.st_bind() {
                _ if symbol.is_common(LE) => Binding::Weak,
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            };
            let shared = (here.is_none() || binding == Binding::Weak).then(|| (name.clone(), binding));
            symbols.all.push(Symbol { here, shared, external: None, global: None });
            let Some(address) = here.filter(|_| !name.is_empty()) else { continue };
            let mark =
                [(MARK_DATA, None), (MARK_WORKER, Some(Mode::Worker)), (MARK_SUPERVISOR, Some(Mode::Supervisor))]
                    .into_iter()
                    .find(|&(mark, _)| mark == name && binding == Binding::Local);
            match (address.base, mark) {
                _ if matches!(symbol.st_type(), elf::STT_SECTION | elf::STT_FILE) => {}
                (Some(Base::Section(section)), Some((_, mode))) => {
                    symbols.marks.insert((section, address.offset as u32), mode);
                }
                (Some(Base::Section(section)), _)
                    if object.sections[section as usize].kind == SectionKind::Discarded => {}
                _ => {
                    symbols.all[index.0].global = (binding != Binding::Local).then_some(object.definitions.len());
                    object.definitions.push(Definition { name, address, binding, origin: WHOLE_FILE, stack: None });
                }
            }
        }
        Ok(symbols)
    }

    /// What `entry` refers to, once all objects are linked.
    pub(super) fn address(&mut self, entry: &Entry, object: &mut Object) -> Result<Address, Problem> {
        let symbol = self.all.get_mut(entry.symbol as usize).ok_or_else(unknown_symbol)?;
        let Some((name, binding)) = &symbol.shared else { return self.local_address(entry) };
        let index = *symbol.external.get_or_insert_with(|| {
            object.externals.push(External { name: name.clone(), binding: Some(*binding), origin: WHOLE_FILE });
            object.externals.len() as u32 - 1
        });
        Ok(Address { base: Some(Base::External(index)), offset: entry.addend })
    }

    /// What `entry` refers to within this object. What lies outside it counts as 0.
    pub(super) fn local_address(&self, entry: &Entry) -> Result<Address, Problem> {
        let symbol = self.all.get(entry.symbol as usize).ok_or_else(unknown_symbol)?;
        let Address { base, offset } = symbol.here.unwrap_or(Address { base: None, offset: 0 });
        Ok(Address { base, offset: offset + entry.addend })
    }

    pub(super) fn read_stacks(&self, elf: &Elf, object: &mut Object, budget: &mut Budget) -> Result<(), Problem> {
        let mut stacks = HashMap::new();
        for (index, section) in object.sections.iter().enumerate() {
            let includes_callees = section.name == WHOLE_STACKS;
            if !includes_callees && !section.name.starts_with(OWN_STACKS) {
                continue;
            }
            for entry in &elf.relocations[index] {
                budget.spend(0)?;
                let size = elf.contents(index)?.get(entry.offset as usize + 4..).unwrap_or_default();
                let bytes = EndianSlice::new(size, gimli::LittleEndian).read_uleb128_u32()?;
                let (address, stack) = (self.local_address(entry)?, Stack { bytes, includes_callees });
                match (self.all[entry.symbol as usize].global, address.base) {
                    // Other names for the same code may declare another size, or none.
                    (Some(global), _) if entry.addend == 0 => object.definitions[global].stack = Some(stack),
                    (_, Some(Base::Section(section))) => drop(stacks.insert((section, address.offset), stack)),
                    _ => {}
                }
            }
        }
        for definition in &mut object.definitions {
            if let Address { base: Some(Base::Section(section)), offset } = definition.address {
                definition.stack = definition.stack.or(stacks.get(&(section, offset)).copied());
            }
        }
        Ok(())
    }
}

/// Where the object puts `symbol`. Common symbols share a section after the file's own.
fn place(
    elf: &Elf,
    index: SymbolIndex,
    symbol: &Sym32<object::LittleEndian>,
    object: &mut Object,
) -> Result<Option<Address>, Problem> {
    let value = symbol.st_value(LE);
    let (section, offset) = match elf.symbols.symbol_section(LE, symbol, index)? {
        Some(section) if section.0 < elf.sections.len() => (section.0, value),
        Some(_) => return Err(Problem::damaged("a symbol lies in a section that it lacks")),
        None if symbol.is_common(LE) => {
            if object.sections.len() == elf.sections.len() {
                object.sections.push(Section::new(".bss".to_owned(), SectionKind::Data));
            }
            let (common, alignment) = (&mut object.sections[elf.sections.len()], value.max(1));
            let start = u64::from(common.size()).next_multiple_of(alignment.into());
            let end = start + u64::from(symbol.st_size(LE));
            if !alignment.is_power_of_two() || end.max(alignment.into()) > MEMORY_BYTES as u64 {
                return Err(Problem::new("has common symbols that do not fit in tile memory"));
            }
            common.alignment = common.alignment.max(alignment);
            common.bytes.resize(end as usize, 0);
            (elf.sections.len(), start as u32)
        }
        None if symbol.is_undefined(LE) && index.0 != 0 => return Ok(None),
        // A negative constant is held in 32 bits.
        None => return Ok(Some(Address { base: None, offset: value.cast_signed().into() })),
    };
    Ok(Some(Address { base: Some(Base::Section(section as u32)), offset: offset.cast_signed().into() }))
}

fn unknown_symbol() -> Problem {
    Problem::damaged("a relocation names a symbol that it lacks")
}
