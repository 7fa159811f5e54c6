//! Parsing of expressions, into postfix order so that long ones need no deep recursion later.

use half::f16;

use super::Assembler;
use super::symbols::Symbols;
use super::syntax::{expected, split_name, split_symbol};
use super::value::{Binary, NoValue, Unary, Value};
use crate::limits::{self, EXPRESSION_DEPTH};
use crate::{Diagnostic, isa, scan};

pub(super) type Expression = Vec<Step>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Number(i64),
    /// An index into [`Symbols`].
    Symbol(u32),
    Unary(Unary),
    Binary(Binary),
}

impl<'a> Assembler<'a, '_> {
    /// Parses all of `text`. Symbols that can be redefined keep the meaning that they have now.
    pub(super) fn expression(&mut self, text: &'a str) -> Result<Expression, Diagnostic> {
        if let Some(half) = half_literal(text) {
            return Ok(vec![Step::Number(half.to_bits().into())]);
        }
        let (here, target) = (self.here(), self.target);
        let origin = self.origin();
        let mut parser = Parser { text, steps: Vec::new(), symbols: &mut self.symbols, here, target, origin };
        parser.binary(0, 0)?;
        if parser.text.is_empty() { Ok(parser.steps) } else { Err(expected("an operator", parser.text)) }
    }

    /// The value of `text`, which must be a number already.
    pub(super) fn constant(&mut self, text: &'a str) -> Result<i64, Diagnostic> {
        let expression = self.expression(text)?;
        let value = self.symbols.evaluate(&expression).map_err(|cause| self.explain(cause))?;
        value
            .as_number()
            .ok_or_else(|| Diagnostic::error(format!("`{text}` is an address, where a constant is needed")))
    }

    /// The value of `expression` if it is a number already.
    pub(super) fn number_if_known(&mut self, expression: &[Step]) -> Result<Option<i64>, Diagnostic> {
        match self.symbols.evaluate(expression) {
            Ok(value) => Ok(value.as_number()),
            Err(NoValue::Unknown(_)) => Ok(None),
            Err(cause) => Err(self.explain(cause)),
        }
    }

    /// The error for an expression that needed a value and has none.
    pub(super) fn explain(&self, cause: NoValue) -> Diagnostic {
        let undefined = |title: String, name: &str| Diagnostic::error(title).suggest(name, self.known_names());
        match cause {
            NoValue::Error(error) => error,
            NoValue::Unknown(symbol) => {
                let name = self.symbols.name(symbol);
                undefined(format!("`{name}` has no value here, where a constant is needed"), name)
            }
            NoValue::NotRelocatable(cause) => match cause.external.map(|symbol| self.symbols.name(symbol)) {
                Some(name) => undefined(format!("`{name}` is not defined"), name),
                None => Diagnostic::error("this arithmetic on an address cannot be linked")
                    .note("an address allows only adding a constant, or subtracting an address in the same section"),
            },
        }
    }

    /// The names that an expression could use.
    pub(super) fn known_names(&self) -> impl Iterator<Item = &'a str> {
        self.symbols.defined_names().chain(self.preprocessor_names.iter().copied())
    }
}

/// A whole operand such as `-1.5h` or `infh`.
fn half_literal(text: &str) -> Option<f16> {
    let number = text.strip_suffix('h')?;
    let (negative, magnitude) = number.strip_prefix('-').map_or((false, number), |rest| (true, rest.trim_start()));
    let magnitude = magnitude.parse().ok().filter(|_| magnitude == "inf" || magnitude.contains(['.', 'e', 'E']))?;
    Some(if negative { -f16::from_f64(magnitude) } else { f16::from_f64(magnitude) })
}

struct Parser<'a, 's> {
    /// What is still to be read. It never begins with a blank.
    text: &'a str,
    steps: Expression,
    symbols: &'s mut Symbols<'a>,
    here: Value,
    target: isa::Target,
    origin: ipujit_ir::OriginId,
}

impl<'a> Parser<'a, '_> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.text.split_at(length);
        self.text = rest.trim_start();
        taken
    }

    fn push(&mut self, step: Step) -> Result<(), Diagnostic> {
        self.steps.push(step);
        self.symbols.budget.spend(limits::TOKEN_COST)
    }

    fn binary(&mut self, loosest: u8, depth: usize) -> Result<(), Diagnostic> {
        self.unary(depth)?;
        while let Some((operator, length, tightness)) = Binary::read(self.text)
            && tightness >= loosest
        {
            self.advance(length);
            self.binary(tightness + 1, depth + 1)?;
            self.push(Step::Binary(operator))?;
        }
        Ok(())
    }

    fn unary(&mut self, depth: usize) -> Result<(), Diagnostic> {
        limits::check_depth("expressions", depth, EXPRESSION_DEPTH)?;
        let operator = match self.text.bytes().next() {
            Some(b'(') => return self.parenthesised(depth + 1),
            Some(b'+') => None,
            Some(b'-') => Some(Unary::Negate),
            Some(b'~') => Some(Unary::Invert),
            Some(b'!') => Some(Unary::Not),
            _ => return self.atom().and_then(|atom| self.push(atom)),
        };
        self.advance(1);
        self.unary(depth + 1)?;
        operator.map_or(Ok(()), |operator| self.push(Step::Unary(operator)))
    }

    fn parenthesised(&mut self, depth: usize) -> Result<(), Diagnostic> {
        self.advance(1);
        self.binary(0, depth)?;
        if !self.text.starts_with(')') {
            return Err(expected("`)`", self.text));
        }
        self.advance(1);
        Ok(())
    }

    fn atom(&mut self) -> Result<Step, Diagnostic> {
        if let Some((name, rest)) = split_symbol(self.text) {
            self.text = rest;
            return self.symbol(name);
        }
        let length = scan::quoted_length(self.text.as_bytes()).unwrap_or(split_name(self.text).0.len());
        if length == 0 {
            return Err(expected("a value", self.text));
        }
        let literal = self.advance(length);
        match literal.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
            Some(number) => self.symbols.numbered(number, literal, self.origin).map(Step::Symbol),
            None => Ok(Step::Number(scan::integer(literal)? as i64)),
        }
    }

    fn symbol(&mut self, name: &'a str) -> Result<Step, Diagnostic> {
        if name == "." {
            return self.symbols.unnamed(self.here, self.origin).map(Step::Symbol);
        }
        match name.starts_with('$').then(|| isa::csr_number(name, self.target)).flatten() {
            Some(number) => Ok(Step::Number(number?)),
            None => self.symbols.mention(name, self.origin).map(Step::Symbol),
        }
    }
}
