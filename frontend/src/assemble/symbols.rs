//! The symbols of a unit, and the evaluation of expressions over them.
//!
//! An entry never changes its meaning: redefining a name makes a new entry, so that expressions
//! written earlier keep the old one.

use std::collections::HashMap;
use std::rc::Rc;

use ipujit_ir::OriginId;

use super::expression::{Expression, Step};
use super::value::{NoValue, Value};
use crate::Diagnostic;
use crate::limits::{Budget, EXPRESSION_DEPTH, LINE_COST};
use crate::object::{Base, Binding};

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    by_name: HashMap<&'a str, u32>,
    numbered: HashMap<u64, Numbered>,
    pub(super) bindings: HashMap<&'a str, Binding>,
    /// Pays for parsing and evaluating expressions.
    pub(super) budget: Budget,
}

pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) meaning: Meaning,
    /// Its definition, or until then its first use.
    pub(super) origin: OriginId,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Undefined,
    Label(Value),
    Variable(Value),
    /// A variable that depends on later symbols.
    Deferred(Rc<[Step]>),
    /// Still undefined at the end of the unit. Its value has itself as the base.
    External,
}

/// The entries that `1b` and `1f` stand for.
#[derive(Default)]
struct Numbered {
    backward: Option<u32>,
    forward: Option<u32>,
}

/// A name has a meaning that it must keep, given at this origin.
pub(super) struct Redefined(pub(super) OriginId);

impl<'a> Symbols<'a> {
    fn add(&mut self, name: &'a str, meaning: Meaning, origin: OriginId) -> u32 {
        self.entries.push(Entry { name, meaning, origin });
        self.entries.len() as u32 - 1
    }

    /// Adds an entry from within an expression, where one statement could make any number of them.
    fn add_paid(&mut self, name: &'a str, meaning: Meaning, origin: OriginId) -> Result<u32, Diagnostic> {
        self.budget.spend(LINE_COST)?;
        Ok(self.add(name, meaning, origin))
    }

    pub(super) fn name(&self, symbol: u32) -> &'a str {
        self.entries[symbol as usize].name
    }

    pub(super) fn find(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.find(name).is_some_and(|symbol| self.entries[symbol as usize].is_defined())
    }

    pub(super) fn defined_names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied().filter(|name| self.is_defined(name))
    }

    /// The entry that `name` stands for now.
    pub(super) fn mention(&mut self, name: &'a str, origin: OriginId) -> Result<u32, Diagnostic> {
        if let Some(symbol) = self.find(name) {
            return Ok(symbol);
        }
        let symbol = self.add_paid(name, Meaning::Undefined, origin)?;
        self.by_name.insert(name, symbol);
        Ok(symbol)
    }

    pub(super) fn unnamed(&mut self, value: Value, origin: OriginId) -> Result<u32, Diagnostic> {
        self.add_paid(".", Meaning::Variable(value), origin)
    }

    /// The entry for `reference`, which is `number` followed by `b` or `f`.
    pub(super) fn numbered(&mut self, number: u64, reference: &'a str, origin: OriginId) -> Result<u32, Diagnostic> {
        let known = self.numbered.get(&number);
        if reference.ends_with('b') {
            let none = || Diagnostic::error(format!("`{reference}` has no label `{number}:` before it"));
            return known.and_then(|known| known.backward).ok_or_else(none);
        }
        if let Some(symbol) = known.and_then(|known| known.forward) {
            return Ok(symbol);
        }
        let symbol = self.add_paid(reference, Meaning::Undefined, origin)?;
        self.numbered.entry(number).or_default().forward = Some(symbol);
        Ok(symbol)
    }

    pub(super) fn define_numbered(&mut self, number: u64, value: Value, origin: OriginId) {
        let awaited = self.numbered.get(&number).and_then(|known| known.forward);
        let symbol = awaited.unwrap_or_else(|| self.add("", Meaning::Undefined, origin));
        self.entries[symbol as usize].meaning = Meaning::Label(value);
        self.numbered.insert(number, Numbered { backward: Some(symbol), forward: None });
    }

    /// Gives `name` a meaning. Only a variable may replace another.
    pub(super) fn define(&mut self, name: &'a str, meaning: Meaning, origin: OriginId) -> Result<(), Redefined> {
        match self.by_name.get(name).map(|&symbol| &mut self.entries[symbol as usize]) {
            Some(entry) if !entry.is_defined() => *entry = Entry { name, meaning, origin },
            Some(entry) if matches!(entry.meaning, Meaning::Label(_)) || matches!(meaning, Meaning::Label(_)) => {
                return Err(Redefined(entry.origin));
            }
            _ => {
                let symbol = self.add(name, meaning, origin);
                self.by_name.insert(name, symbol);
            }
        }
        Ok(())
    }

    /// What a variable set to `expression` means.
    pub(super) fn variable(&mut self, expression: Expression) -> Result<Meaning, NoValue> {
        match self.evaluate(&expression) {
            Err(NoValue::Unknown(_)) => Ok(Meaning::Deferred(expression.into())),
            value => value.map(Meaning::Variable),
        }
    }

    pub(super) fn evaluate(&mut self, expression: &[Step]) -> Result<Value, NoValue> {
        self.evaluate_within(expression, 0)
    }

    fn evaluate_within(&mut self, expression: &[Step], depth: usize) -> Result<Value, NoValue> {
        if let [Step::Number(number)] = expression {
            return Ok(Value::number(*number));
        }
        self.budget.spend(expression.len())?;
        let mut stack = Vec::new();
        let pop = |stack: &mut Vec<Value>| stack.pop().expect("the parser puts operands before their operator");
        for step in expression {
            let value = match *step {
                Step::Number(number) => Value::number(number),
                Step::Symbol(symbol) => self.value(symbol, depth)?,
                Step::Unary(operator) => operator.apply(pop(&mut stack))?,
                Step::Binary(operator) => {
                    let right = pop(&mut stack);
                    operator.apply(pop(&mut stack), right)?
                }
            };
            stack.push(value);
        }
        Ok(pop(&mut stack))
    }

    /// A symbol defined through itself, or through too many others, stays unknown.
    fn value(&mut self, symbol: u32, depth: usize) -> Result<Value, NoValue> {
        match self.entries[symbol as usize].meaning.clone() {
            Meaning::Label(value) | Meaning::Variable(value) => Ok(value),
            Meaning::External => Ok(Value::at(Base::External(symbol), 0)),
            Meaning::Deferred(expression) if depth < EXPRESSION_DEPTH => {
                let value = self.evaluate_within(&expression, depth + 1)?;
                self.entries[symbol as usize].meaning = Meaning::Variable(value);
                Ok(value)
            }
            Meaning::Deferred(_) | Meaning::Undefined => Err(NoValue::Unknown(symbol)),
        }
    }
}

impl Entry<'_> {
    fn is_defined(&self) -> bool {
        !matches!(self.meaning, Meaning::Undefined | Meaning::External)
    }
}
