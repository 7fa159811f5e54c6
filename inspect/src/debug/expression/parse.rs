//! Reads an expression, with C's operators and NumPy's indices.

use ipujit_ir::{C_OPERATORS, Registers, SymbolKind};

use super::{Expr, Scalar, State};
use crate::aliases::register_length;
use crate::debug::Refusal;
use crate::debug::subject::Subject;
use crate::values::Lanes;

/// It bounds the depth of the tree too, and with it the stack that reading and evaluating it take.
const MOST_TOKENS: usize = 200;

pub(in crate::debug) const STATE_NAMES: [(&str, State); 11] = [
    ("pc", State::Pc),
    ("worker", State::Worker),
    ("step", State::Step),
    ("cycle", State::Cycle),
    ("REPEAT_COUNT", State::TripsLeft),
    ("sums", State::Sums),
    ("staged", State::Staged),
    ("weights", State::Weights),
    ("TAS", State::Tas),
    ("FP_STS", State::FloatStatus),
    ("FP_CTL", State::FloatControl),
];

/// Names mean what they do at the bundle `here`.
pub(in crate::debug) fn parse(text: &str, subject: &Subject, here: u32) -> Result<Expr, Refusal> {
    let mut parser = Parser { rest: text.trim(), subject, here, tokens: 0 };
    let expr = parser.binary(0)?;
    if parser.rest.is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    subject: &'a Subject,
    here: u32,
    tokens: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        (self.rest, self.tokens) = (rest.trim_start(), self.tokens + 1);
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.advance(token.len()).is_empty()
    }

    fn require(&mut self, token: &str) -> Result<(), Refusal> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> Refusal {
        match self.rest {
            "" => format!("expected {what} at the end").into(),
            rest => format!("expected {what}, found `{rest}`").into(),
        }
    }

    /// The longest operator that comes next, with its level.
    fn operator(&self) -> Option<(usize, &'static str)> {
        let all = C_OPERATORS
            .iter()
            .enumerate()
            .flat_map(|(level, operators)| operators.iter().map(move |&each| (level, each)));
        all.filter(|(_, operator)| self.rest.starts_with(operator)).max_by_key(|(_, operator)| operator.len())
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr, Refusal> {
        let mut left = self.unary()?;
        while let Some((level, operator)) = self.operator().filter(|&(level, _)| level >= loosest) {
            self.advance(operator.len());
            left = Expr::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr, Refusal> {
        if self.tokens > MOST_TOKENS {
            return Err(format!("an expression may have {MOST_TOKENS} tokens").into());
        }
        let with = |operator, constant, operand: Expr| {
            Expr::Binary(operator, Expr::Constant(Scalar::Integer(constant)).into(), operand.into())
        };
        Ok(match () {
            () if self.take("-") => with("*", -1, self.unary()?),
            () if self.take("~") => with("^", -1, self.unary()?),
            () if self.take("!") => with("==", 0, self.unary()?),
            () if self.take("&") => Expr::AddressOf(self.unary()?.into()),
            () if self.take("*") => Expr::Load(self.unary()?.into()),
            () => {
                let mut operand = self.operand()?;
                while self.take("[") {
                    operand = self.subscripts(operand)?;
                }
                operand
            }
        })
    }

    /// What follows a `[`. Only the last index may be a range, so that the elements lie together.
    fn subscripts(&mut self, mut array: Expr) -> Result<Expr, Refusal> {
        loop {
            let start = if self.rest.starts_with(':') { None } else { Some(Box::new(self.binary(0)?)) };
            match (start, self.take(":")) {
                (Some(index), false) => array = Expr::Index(array.into(), index),
                (start, _) => {
                    let end = if self.rest.starts_with([']', ',']) { None } else { Some(self.binary(0)?.into()) };
                    let closed = self.take("]").then(|| Expr::Slice(array.into(), start, end));
                    return closed.ok_or_else(|| self.expected("`]`, since only the last index may be a range"));
                }
            }
            if !self.take(",") {
                return self.require("]").map(|()| array);
            }
        }
    }

    fn operand(&mut self) -> Result<Expr, Refusal> {
        if self.take("(") {
            let inner = self.binary(0)?;
            return self.require(")").map(|()| inner);
        }
        if self.rest.starts_with('$') {
            let name = self.advance(register_length(self.rest));
            return self.register(&name[1..]);
        }
        if let Some((name, _)) = self.rest.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) {
            self.advance(name.len() + 2);
            return self.name(name);
        }
        let is_number = self.rest.starts_with(|first: char| first.is_ascii_digit());
        let is_exponent = |at: usize| is_number && !self.rest.starts_with("0x") && self.rest[..at].ends_with('e');
        let is_part =
            |at, each: char| each.is_alphanumeric() || "_.".contains(each) || "+-".contains(each) && is_exponent(at);
        let length =
            self.rest.char_indices().find(|&(at, each)| !is_part(at, each)).map_or(self.rest.len(), |(at, _)| at);
        if length == 0 {
            return Err(self.expected("a value"));
        }
        let word = self.advance(length);
        match Lanes::named(word) {
            Some(lanes) if self.rest.starts_with('(') => Ok(Expr::Cast(self.operand()?.into(), lanes)),
            _ if is_number => Ok(Expr::Constant(number(word).ok_or_else(|| format!("`{word}` is not a number"))?)),
            _ => self.name(word),
        }
    }

    /// An alias hides the debugger's own names, as `$step` might.
    fn register(&self, name: &str) -> Result<Expr, Refusal> {
        let (subject, program) = (self.subject, self.subject.program());
        let near =
            || subject.aliases.near(program, self.here).find(|alias| alias.name == name).map(|alias| alias.registers);
        let state = STATE_NAMES.iter().find(|(known, _)| *known == name);
        match (Registers::parse(name).or_else(near), state) {
            (Some(registers), _) => Ok(Expr::Registers(registers, subject.lanes_of(registers, self.here))),
            (None, Some(&(_, state))) => Ok(Expr::State(state)),
            (None, None) => {
                let aliases = subject.aliases.near(program, self.here).map(|alias| alias.name.as_str());
                let known = aliases.chain(STATE_NAMES.map(|(name, _)| name)).map(|name| format!("${name}"));
                Err(Refusal::unknown("register", &format!("${name}"), known))
            }
        }
    }

    /// A tensor stands for its elements, and a symbol for its address.
    fn name(&self, name: &str) -> Result<Expr, Refusal> {
        let symbols = self.subject.program().symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Missing);
        if let Some(tensor) = self.subject.map.tensors().find(|tensor| tensor.name == name) {
            return Ok(Expr::Memory(tensor.address, Lanes::of_tensor(tensor), tensor.shape.clone()));
        }
        if let Some(symbol) = symbols.clone().find(|symbol| symbol.name == name) {
            return Ok(Expr::Constant(Scalar::Integer(symbol.address.into())));
        }
        match self.register(name) {
            Ok(_) => Err(format!("`{name}` is no tensor or symbol; the register is `${name}`").into()),
            Err(_) => {
                let tensors = self.subject.map.tensors().map(|tensor| &tensor.name);
                Err(Refusal::unknown("tensor or symbol", name, tensors.chain(symbols.map(|symbol| &symbol.name))))
            }
        }
    }
}

fn number(word: &str) -> Option<Scalar> {
    let integer = match word.split_at_checked(2) {
        Some(("0x", digits)) => i64::from_str_radix(digits, 16),
        Some(("0b", digits)) => i64::from_str_radix(digits, 2),
        _ if word.starts_with('0') && word.bytes().all(|each| each.is_ascii_digit()) => {
            return i64::from_str_radix(word, 8).ok().map(Scalar::Integer);
        }
        _ => word.parse(),
    };
    integer.map(Scalar::Integer).ok().or_else(|| Some(Scalar::Float(word.parse().ok()?, 8)))
}
