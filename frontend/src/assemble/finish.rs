//! The end of a unit: every operand gets its value, and what is still undefined becomes external.

use std::collections::HashMap;

use ipujit_ir::OriginId;

use super::Assembler;
use super::expression::Step;
use super::symbols::Meaning;
use super::value::NoValue;
use crate::Diagnostic;
use crate::limits::EXPRESSION_DEPTH;
use crate::object::{Address, Base, Binding, Definition, External, Object, Stack};

impl<'a> Assembler<'a, '_> {
    /// Checks that the last statement leaves nothing open, and joins the subsections.
    pub(super) fn check_closed(&mut self) -> Result<(), Diagnostic> {
        if let Some(origin) = self.conditionals.unclosed() {
            return Err(self.files.locate(Diagnostic::error("this conditional has no `.endif`"), origin));
        }
        if let Some(open) = self.bundle {
            return Err(self.files.locate(Diagnostic::error("this `{` is never closed"), open.origin));
        }
        self.join_subsections()
    }

    pub(super) fn finish(mut self) -> Result<Object, Diagnostic> {
        self.settle_symbols();
        let mut externals = Externals::default();
        let mut operands = Vec::with_capacity(self.operands.len());
        for (expression, origin) in std::mem::take(&mut self.operands) {
            let address = self.operand_address(&expression, origin, &mut externals);
            operands.push(self.errors.keep(address)?);
        }
        let definitions = self.definitions();
        let definitions = self.errors.keep(definitions)?.unwrap_or_default();
        if !self.errors.is_empty() {
            self.check_constants(&operands)?;
        }
        self.errors.check()?;
        let operands = operands.into_iter().flatten().collect();
        let known_names =
            if externals.list.is_empty() { Vec::new() } else { self.known_names().map(str::to_owned).collect() };
        let (files, sections) = (self.files, self.sections.all);
        Ok(Object {
            files,
            sections,
            operands,
            definitions,
            externals: externals.list,
            known_names,
            classes: Vec::new(),
        })
    }

    fn operand_address(
        &mut self,
        expression: &[Step],
        origin: OriginId,
        externals: &mut Externals,
    ) -> Result<Address, Diagnostic> {
        let address = self.address(expression, origin)?;
        let mut address = self.through_weak_label(expression, address).unwrap_or(address);
        if let Some(Base::External(symbol)) = &mut address.base {
            *symbol = self.external(*symbol, origin, externals)?;
        }
        Ok(address)
    }

    /// The linker checks operands, but will not see a unit that has errors.
    fn check_constants(&mut self, operands: &[Option<Address>]) -> Result<(), Diagnostic> {
        let items = self.sections.all.iter().flat_map(|section| &section.code);
        for written in items.flat_map(|item| std::iter::once(&item.first).chain(&item.second)) {
            let constant = |&operand: &u32| {
                operands[operand as usize].filter(|address| address.base.is_none()).map(|address| address.offset)
            };
            if let Some(values) = written.operands.iter().map(constant).collect::<Option<Vec<_>>>()
                && let Err(error) = written.statement.resolve(&values)
            {
                self.errors.add(self.files.locate(error.into(), written.origin))?;
            }
        }
        Ok(())
    }

    fn settle_symbols(&mut self) {
        for entry in &mut self.symbols.entries {
            if matches!(entry.meaning, Meaning::Undefined) {
                entry.meaning = Meaning::External;
            }
        }
        // Oldest first, so that a variable built on its earlier values needs no deep recursion. One
        // that has no value is an error only where it is used.
        for symbol in 0..self.symbols.entries.len() {
            if matches!(self.symbols.entries[symbol].meaning, Meaning::Deferred(_)) {
                self.symbols.evaluate(&[Step::Symbol(symbol as u32)]).ok();
            }
        }
    }

    /// In the result, an external base is still an index into the symbols.
    fn address(&mut self, expression: &[Step], origin: OriginId) -> Result<Address, Diagnostic> {
        let address = self.symbols.evaluate(expression).and_then(|value| Ok(value.as_address()?));
        address.map_err(|cause| {
            let error = match cause {
                NoValue::Unknown(symbol) => Diagnostic::error(format!(
                    "`{}` is defined through itself, or through more symbols than the limit of {EXPRESSION_DEPTH}",
                    self.symbols.name(symbol)
                )),
                cause => self.explain(cause),
            };
            self.files.locate(error, origin)
        })
    }

    /// `address` as an offset from the weak label in `expression`, if that is its only symbol, since
    /// another unit may replace that label.
    fn through_weak_label(&self, expression: &[Step], address: Address) -> Option<Address> {
        let mut symbols =
            expression.iter().filter_map(|step| if let Step::Symbol(symbol) = step { Some(*symbol) } else { None });
        let symbol = symbols.next().filter(|_| symbols.next().is_none())?;
        let entry = &self.symbols.entries[symbol as usize];
        let (Meaning::Label(label), Some(Binding::Weak)) = (&entry.meaning, self.symbols.bindings.get(entry.name))
        else {
            return None;
        };
        let offset = address.offset.wrapping_sub(label.as_address().ok()?.offset);
        Some(Address { base: Some(Base::External(symbol)), offset })
    }

    /// The index among `externals` of an undefined symbol, unless no other unit could define it.
    fn external(&self, symbol: u32, origin: OriginId, externals: &mut Externals) -> Result<u32, Diagnostic> {
        let name = self.symbols.name(symbol);
        if name.starts_with(".L") || name.starts_with(|first: char| first.is_ascii_digit()) {
            let error = Diagnostic::error(format!("`{name}` is not defined")).suggest(name, self.known_names());
            return Err(self.files.locate(error, origin));
        }
        Ok(*externals.by_symbol.entry(symbol).or_insert_with(|| {
            externals.list.push(External {
                name: name.to_owned(),
                binding: self.symbols.bindings.get(name).copied(),
                origin,
            });
            externals.list.len() as u32 - 1
        }))
    }

    /// The named labels, and the variables that are global.
    fn definitions(&mut self) -> Result<Vec<Definition>, Diagnostic> {
        let stacks = self.stacks()?;
        let mut definitions = Vec::new();
        for symbol in 0..self.symbols.entries.len() as u32 {
            let entry = &self.symbols.entries[symbol as usize];
            let (name, origin) = (entry.name, entry.origin);
            let binding = self.symbols.bindings.get(name).copied().unwrap_or(Binding::Local);
            let wanted = match entry.meaning {
                Meaning::Label(_) => true,
                Meaning::Variable(_) | Meaning::Deferred(_) => binding != Binding::Local,
                Meaning::Undefined | Meaning::External => false,
            };
            if !wanted || self.symbols.find(name) != Some(symbol) {
                continue;
            }
            let address = self.address(&[Step::Symbol(symbol)], origin)?;
            let section = match address.base {
                Some(Base::Section(section)) => Some(self.sections.all[section as usize].name.as_str()),
                Some(Base::External(other)) => {
                    let title = format!(
                        "`{}` must be defined in this file to give a global its value",
                        self.symbols.name(other)
                    );
                    return Err(self.files.locate(Diagnostic::error(title), origin));
                }
                None => None,
            };
            let stack = stacks.get(name).or_else(|| stacks.get(section?)).copied();
            definitions.push(Definition { name: name.to_owned(), address, binding, origin, stack });
        }
        Ok(definitions)
    }

    /// The declared stack of each symbol and section.
    fn stacks(&mut self) -> Result<HashMap<&'a str, Stack>, Diagnostic> {
        let mut stacks = HashMap::new();
        for declared in std::mem::take(&mut self.stack_declarations) {
            let address = self.address(&declared.bytes, declared.origin)?;
            let bytes = u32::try_from(address.offset).ok().filter(|_| address.base.is_none());
            let bytes = bytes.ok_or_else(|| {
                self.files.locate(Diagnostic::error("a stack size must be a constant number of bytes"), declared.origin)
            })?;
            stacks.insert(declared.owner, Stack { bytes, includes_callees: declared.includes_callees });
        }
        Ok(stacks)
    }
}

#[derive(Default)]
struct Externals {
    list: Vec<External>,
    by_symbol: HashMap<u32, u32>,
}
