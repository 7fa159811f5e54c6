//! The expression of an `#if`, by C's rules, which differ from the assembler's.

use ipujit_ir::C_OPERATORS;

use super::token::{Kind, Token};
use crate::limits::{self, EXPRESSION_DEPTH};
use crate::{Diagnostic, scan};

#[derive(Clone, Copy)]
struct Integer {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Integer {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

/// Whether the condition `tokens`, whose macros are expanded, holds.
pub(super) fn holds(tokens: &[Token]) -> Result<bool, Diagnostic> {
    let mut parser = Parser { tokens };
    let value = parser.choice(true, 0)?;
    if parser.tokens.is_empty() { Ok(value.bits != 0) } else { Err(parser.expected("an operator")) }
}

/// In each method, `live` is false in an operand that `&&`, `||` or `?:` leaves unevaluated.
struct Parser<'t> {
    tokens: &'t [Token<'t>],
}

impl Parser<'_> {
    fn take(&mut self, text: &str) -> bool {
        self.tokens.first().is_some_and(|token| token.text == text) && self.tokens.split_off_first().is_some()
    }

    fn require(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::error(match self.tokens.first() {
            Some(token) => format!("found `{}` where the condition needs {what}", token.text),
            None => format!("the condition ends where it needs {what}"),
        })
    }

    fn choice(&mut self, live: bool, depth: usize) -> Result<Integer, Diagnostic> {
        let test = self.binary(0, live, depth)?;
        if !self.take("?") {
            return Ok(test);
        }
        let yes = self.choice(live && test.bits != 0, depth + 1)?;
        self.require(":")?;
        let no = self.choice(live && test.bits == 0, depth + 1)?;
        Ok(Integer { bits: if test.bits != 0 { yes.bits } else { no.bits }, unsigned: yes.unsigned || no.unsigned })
    }

    fn binary(&mut self, loosest: usize, live: bool, depth: usize) -> Result<Integer, Diagnostic> {
        let mut left = self.unary(live, depth)?;
        while let Some(operator) = self.tokens.first().map(|token| token.text)
            && let Some(level) = C_OPERATORS.iter().position(|level| level.contains(&operator))
            && level >= loosest
        {
            self.take(operator);
            let decided = matches!((operator, left.bits != 0), ("&&", false) | ("||", true));
            let right = self.binary(level + 1, live && !decided, depth + 1)?;
            left = match apply(operator, left, right) {
                Some(value) => value,
                None if live => return Err(Diagnostic::error("the condition divides by zero")),
                None => left,
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool, depth: usize) -> Result<Integer, Diagnostic> {
        limits::check_depth("expressions", depth, EXPRESSION_DEPTH)?;
        let begins_value =
            |token: &&Token| token.kind != Kind::Other || ["(", "+", "-", "~", "!"].contains(&token.text);
        let token = self.tokens.first().filter(begins_value).ok_or_else(|| self.expected("a value"))?;
        self.take(token.text);
        Ok(match token.text {
            "(" => {
                let value = self.choice(live, depth + 1)?;
                self.require(")")?;
                value
            }
            "+" => self.unary(live, depth + 1)?,
            "-" => self.unary(live, depth + 1).map(|value| Integer { bits: value.bits.wrapping_neg(), ..value })?,
            "~" => self.unary(live, depth + 1).map(|value| Integer { bits: !value.bits, ..value })?,
            "!" => (self.unary(live, depth + 1)?.bits == 0).into(),
            _ if matches!(token.kind, Kind::Name | Kind::Spent) => false.into(),
            text => {
                let bits = scan::integer(text)? as i64;
                Integer { bits, unsigned: bits < 0 || token.kind == Kind::Number && text.contains(['u', 'U']) }
            }
        })
    }
}

/// `None` is a division by zero.
fn apply(operator: &str, left: Integer, right: Integer) -> Option<Integer> {
    let shift = matches!(operator, "<<" | ">>");
    let unsigned = left.unsigned || right.unsigned && !shift;
    let widen = |value: Integer| if unsigned { i128::from(value.bits as u64) } else { value.bits.into() };
    let (x, y) = (widen(left), widen(right));
    let wrap = |value: i128| Integer { bits: value as i64, unsigned };
    Some(match operator {
        "||" => (x != 0 || y != 0).into(),
        "&&" => (x != 0 && y != 0).into(),
        "==" => (x == y).into(),
        "!=" => (x != y).into(),
        "<" => (x < y).into(),
        "<=" => (x <= y).into(),
        ">" => (x > y).into(),
        ">=" => (x >= y).into(),
        "|" => wrap(x | y),
        "^" => wrap(x ^ y),
        "&" => wrap(x & y),
        "<<" => wrap(x << y.clamp(0, 64)),
        ">>" => wrap(x >> y.clamp(0, 64)),
        "+" => wrap(x + y),
        "-" => wrap(x - y),
        "*" => wrap(x.wrapping_mul(y)),
        "/" => wrap(x.checked_div(y)?),
        _ => wrap(x.checked_rem(y)?),
    })
}
