//! Resolving symbols between units, and listing them for the program.

use std::collections::{HashMap, HashSet};

use ipujit_ir::layout::{MEMORY_BASE, MISSING_SYMBOL_BYTES};
use ipujit_ir::{Bundle, MainOp, Operand, Symbol, SymbolKind};

use super::{Resolved, Unit};
use crate::Diagnostic;
use crate::object::{Base, Binding, Definition};
use crate::section::SectionKind;

/// The address of the first missing symbol. It is too wide for most operands, so that they refuse a
/// misspelt constant.
const MISSING_BASE: u32 = 0x20000;
const MISSING_ALIGNMENT: u32 = 8;

/// The definitions that units see of each other.
#[derive(Default)]
pub(super) struct Globals {
    /// The index of a unit, and of a definition in it.
    defined: HashMap<String, (usize, usize)>,
    missing: HashMap<String, u32>,
    /// The distance between the addresses of missing symbols.
    spacing: u32,
}

impl Globals {
    /// Gives every external symbol of `units` a value.
    pub(super) fn resolve(
        units: &mut [Unit],
        wanted: &[String],
        provided: &[(String, u32)],
    ) -> Result<Self, Diagnostic> {
        let mut globals = Self::default();
        for (unit, definitions) in units.iter().map(|unit| &unit.object.definitions).enumerate() {
            for (index, _) in
                definitions.iter().enumerate().filter(|(_, definition)| definition.binding != Binding::Local)
            {
                globals.define(units, unit, index)?;
            }
        }
        for (name, _) in provided {
            globals.give_way(units, name)?;
        }
        let provided: HashMap<_, _> = provided.iter().map(|(name, address)| (name, *address)).collect();
        globals.spacing = globals.widest_spacing(units, wanted);
        for index in 0..units.len() {
            let unit = &units[index];
            let externals = unit.object.externals.iter().map(|external| {
                let value = match (globals.defined.get(&external.name), provided.get(&external.name)) {
                    (Some(&(unit, index)), _) => Ok(Resolved {
                        value: units[unit].value(units[unit].object.definitions[index].address),
                        missing: false,
                    }),
                    (_, Some(&address)) => Ok(Resolved { value: address.into(), missing: false }),
                    _ if external.binding == Some(Binding::Weak) => Ok(Resolved { value: 0, missing: false }),
                    _ if external.name.starts_with('$') => Err(unit.undefined(&external.name)),
                    _ => globals.miss(&external.name).map(|address| Resolved { value: address.into(), missing: true }),
                };
                value.map_err(|error| unit.object.files.locate(error, external.origin))
            });
            units[index].externals = externals.collect::<Result<_, _>>()?;
        }
        for name in wanted {
            if !globals.defined.contains_key(name) && !provided.contains_key(name) {
                globals.miss(name)?;
            }
        }
        Ok(globals)
    }

    fn define(&mut self, units: &[Unit], unit: usize, index: usize) -> Result<(), Diagnostic> {
        let new = &units[unit].object.definitions[index];
        let Some(&(old_unit, old_index)) = self.defined.get(&new.name) else {
            self.defined.insert(new.name.clone(), (unit, index));
            return Ok(());
        };
        let old = &units[old_unit].object.definitions[old_index];
        match (old.binding, new.binding) {
            (_, Binding::Weak) => {}
            (Binding::Weak, _) => drop(self.defined.insert(new.name.clone(), (unit, index))),
            _ => {
                let error = Diagnostic::error(format!("the global symbol `{}` is defined twice", new.name));
                let error = units[unit].object.files.locate(error, new.origin);
                return Err(error.labelled(&units[old_unit].object.files.map, old.origin, "first defined here"));
            }
        }
        Ok(())
    }

    /// Withdraws any definition of `name`, which is given an address from outside.
    fn give_way(&mut self, units: &[Unit], name: &str) -> Result<(), Diagnostic> {
        let Some((unit, index)) = self.defined.remove(name) else { return Ok(()) };
        let (files, definition) = (&units[unit].object.files, &units[unit].object.definitions[index]);
        if definition.binding == Binding::Weak {
            return Ok(());
        }
        let error = Diagnostic::error(format!("`{name}` is the symbol of a tensor, and a source defines it too"));
        Err(files.locate(error, definition.origin))
    }

    /// Missing symbols lie far apart, so that an access at an offset from one is blamed on the right one.
    fn widest_spacing(&self, units: &[Unit], wanted: &[String]) -> u32 {
        let names = units.iter().flat_map(|unit| &unit.object.externals).map(|external| &external.name).chain(wanted);
        let missing: HashSet<_> = names.filter(|&name| !self.defined.contains_key(name)).collect();
        let share = (MEMORY_BASE - MISSING_BASE) / missing.len().max(1) as u32;
        1 << share.clamp(MISSING_ALIGNMENT, MISSING_SYMBOL_BYTES).ilog2()
    }

    /// The address, below memory, that stands for the missing symbol `name`.
    fn miss(&mut self, name: &str) -> Result<u32, Diagnostic> {
        let count = self.missing.len() as u32;
        let address = *self.missing.entry(name.to_owned()).or_insert(MISSING_BASE + self.spacing * count);
        if address < MEMORY_BASE {
            Ok(address)
        } else {
            Err(Diagnostic::error(format!("more symbols are undefined than the limit of {count}")))
        }
    }

    /// Whether `name` means the definition with this index in this unit.
    pub(super) fn is_chosen(&self, name: &str, unit: usize, index: usize) -> bool {
        self.defined.get(name) == Some(&(unit, index))
    }

    /// The program's symbols, in address order.
    pub(super) fn list(self, units: &[Unit], bundles: &[Bundle]) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        for (unit_index, unit) in units.iter().enumerate() {
            let sections = unit.object.sections.iter().zip(&unit.sections);
            let leaves: Vec<_> = sections
                .map(|(section, base)| base.is_some_and(|base| is_leaf(bundles, base..base + section.size())))
                .collect();
            for (index, definition) in unit.object.definitions.iter().enumerate() {
                let global = self.is_chosen(&definition.name, unit_index, index);
                symbols.extend(unit.symbol(definition, global, &leaves));
            }
        }
        let missing =
            |(name, address)| Symbol { name, address, kind: SymbolKind::Missing, global: true, stack_bytes: None };
        symbols.extend(self.missing.into_iter().map(missing));
        symbols.sort_by_key(|symbol| symbol.address);
        symbols
    }
}

/// Whether the code at `addresses` names no target outside them, so that its own stack is all it needs.
fn is_leaf(bundles: &[Bundle], addresses: std::ops::Range<u32>) -> bool {
    let first = bundles.partition_point(|bundle| bundle.address() < addresses.start);
    bundles[first..].iter().take_while(|bundle| bundle.address() < addresses.end).all(|bundle| match bundle.main_op() {
        MainOp::Call { .. } => false,
        MainOp::Branch { target: Operand::Constant(target), .. } => addresses.contains(target),
        _ => true,
    })
}

impl Unit {
    /// Plain numbers, and labels in sections that are not loaded, make no symbol.
    fn symbol(&self, definition: &Definition, global: bool, leaves: &[bool]) -> Option<Symbol> {
        let Some(Base::Section(section)) = definition.address.base else { return None };
        let section = section as usize;
        let code = self.object.sections[section].kind == SectionKind::Code;
        self.sections[section].map(|_| Symbol {
            name: definition.name.clone(),
            address: self.value(definition.address) as u32,
            kind: if code { SymbolKind::Code } else { SymbolKind::Data },
            global,
            stack_bytes: definition
                .stack
                .filter(|stack| stack.includes_callees || leaves[section])
                .map(|stack| stack.bytes),
        })
    }
}
