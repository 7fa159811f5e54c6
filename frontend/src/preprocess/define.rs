//! Preprocessor macros: parsing a `#define`, and the table of those in force.

use std::cell::Cell;
use std::collections::HashMap;

use ipujit_ir::Registers;

use super::token::{Kind, Token, tokenize};
use crate::files::Place;
use crate::lines::Definition;
use crate::{Diagnostic, limits};

pub(super) const HAS_INCLUDE: &str = "__has_include";
/// How many macros may stand between an alias and its registers.
const ALIAS_DEPTH: usize = 4;
pub(super) const OPTIONAL: &str = "__VA_OPT__";
/// A longer body is neither a register nor worth looking up.
const LONGEST_ALIAS: usize = 80;

pub(super) struct Define<'a> {
    pub(super) name: &'a str,
    /// How many parameters it has, if it is written with parentheses.
    pub(super) parameters: Option<usize>,
    /// Whether the last parameter takes all remaining arguments.
    pub(super) variadic: bool,
    pub(super) body: Vec<Token<'a>>,
    pub(super) definition: Definition<'a>,
    /// Whether its expansion is being read, in which its own name does not expand.
    pub(super) expanding: Cell<bool>,
}

impl<'a> Define<'a> {
    /// Parses what follows `#define`.
    pub(super) fn parse(text: &'a str, place: Place) -> Result<Self, Diagnostic> {
        let name = macro_name(text)?;
        let mut rest = &text.trim_start()[name.len()..];
        let mut parameters = None;
        let mut variadic = false;
        if let Some(inside) = rest.strip_prefix('(') {
            let unclosed = || Diagnostic::error(format!("the parameters of `{name}` have no closing `)`"));
            let (list, after) = inside.split_once(')').ok_or_else(unclosed)?;
            variadic = list.trim_end().ends_with("...");
            parameters = Some(parameter_names(list)?);
            rest = after;
        }
        let names = parameters.as_deref().unwrap_or_default();
        let body: Vec<_> = tokenize(rest)
            .map(|token| match names.iter().position(|&name| name == token.text) {
                Some(position) => Token { kind: Kind::Parameter(position as u16), ..token },
                None => token,
            })
            .collect();
        if [body.first(), body.last()].into_iter().flatten().any(|token| token.text == "##") {
            return Err(Diagnostic::error("`##` cannot begin or end a macro"));
        }
        let parameters = parameters.map(|names| names.len());
        let definition = Definition { place, body: rest };
        Ok(Self { name, parameters, variadic, body, definition, expanding: Cell::new(false) })
    }
}

/// `body` with each `__VA_OPT__(...)` put as its contents, or as nothing unless `has_rest`.
pub(super) fn choose_optional<'a>(mut body: &[Token<'a>], has_rest: bool) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut chosen = Vec::with_capacity(body.len());
    while let Some(at) = body.iter().position(|token| token.text == OPTIONAL) {
        let mut depth = 0;
        let length = body[at + 1..].iter().position(|token| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth <= 0
        });
        let unclosed = || Diagnostic::error(format!("`{OPTIONAL}` needs its contents in parentheses"));
        let end = at + 1 + length.filter(|&length| length > 0).ok_or_else(unclosed)?;
        let contents = if has_rest { &body[at + 2..end] } else { &[] };
        chosen.extend(&body[..at]);
        chosen.extend(
            contents
                .iter()
                .enumerate()
                .map(|(nth, &token)| Token { spaced: if nth == 0 { body[at].spaced } else { token.spaced }, ..token }),
        );
        // An empty token gives a `##` something to stand beside.
        if contents.last().is_none_or(|last| last.text == "##") {
            chosen.push(Token { text: "", kind: Kind::Other, ..body[at] });
        }
        body = &body[end + 1..];
    }
    chosen.extend(body);
    Ok(chosen)
}

/// The name with which the operand of a directive begins.
pub(super) fn macro_name(text: &str) -> Result<&str, Diagnostic> {
    match tokenize(text).next() {
        Some(Token { kind: Kind::Name, text, .. }) => Ok(text),
        Some(token) => Err(Diagnostic::error(format!("`{}` cannot begin the name of a macro", token.text))),
        None => Err(Diagnostic::error("expected the name of a macro")),
    }
}

fn parameter_names(list: &str) -> Result<Vec<&str>, Diagnostic> {
    if list.trim().is_empty() {
        return Ok(Vec::new());
    }
    let count = list.split(',').count();
    limits::check_parameters(count)?;
    let mut names = Vec::new();
    for written in list.split(',').map(str::trim) {
        let name = match written.strip_suffix("...").filter(|_| names.len() + 1 == count) {
            Some("") => "__VA_ARGS__",
            Some(name) => name.trim_end(),
            None => written,
        };
        if macro_name(name).ok() != Some(name) {
            return Err(Diagnostic::error(format!("`{written}` is not a parameter name")));
        }
        if names.contains(&name) {
            return Err(Diagnostic::error(format!("the parameter `{name}` is named twice")));
        }
        names.push(name);
    }
    Ok(names)
}

/// Every macro defined so far. An index stays valid after its macro is undefined.
#[derive(Default)]
pub(super) struct Defines<'a> {
    all: Vec<Define<'a>>,
    in_force: HashMap<&'a str, u32>,
}

impl<'a> Defines<'a> {
    pub(super) fn insert(&mut self, define: Define<'a>) {
        self.in_force.insert(define.name, self.all.len() as u32);
        self.all.push(define);
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.in_force.remove(name);
    }

    pub(super) fn find(&self, name: &str) -> Option<u32> {
        self.in_force.get(name).copied()
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        name == HAS_INCLUDE || self.in_force.contains_key(name)
    }

    pub(super) fn get(&self, index: u32) -> &Define<'a> {
        &self.all[index as usize]
    }

    /// The registers that the macro `name` stands for, if that is all that it does.
    pub(super) fn registers(&self, name: &str) -> Option<Registers> {
        let body = |name: &str| {
            let define = self.get(self.find(name.trim_start_matches('$'))?);
            let body = define.definition.body;
            (define.parameters.is_none() && body.len() <= LONGEST_ALIAS).then(|| body.trim())
        };
        Registers::parse(std::iter::successors(body(name), |name| body(name)).take(ALIAS_DEPTH).last()?)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.in_force.keys().copied()
    }
}
