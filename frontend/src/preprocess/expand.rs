//! Expansion of preprocessor macros in one line.
//!
//! Every token that is copied is paid for from the budget first, which bounds time and memory.

use bumpalo::Bump;

use super::define::{Define, Defines, OPTIONAL, choose_optional};
use super::token::{Kind, Token, spell, tokenize};
use crate::Diagnostic;
use crate::limits::{self, Budget, MACRO_DEPTH, TOKEN_COST};
use crate::lines::{Definition, Lines};

/// How many of the macros that a line uses are remembered for messages.
const DEFINITIONS_KEPT: usize = 8;

type Tokens<'a> = Vec<Token<'a>>;

pub(super) struct Expander<'a, 'p> {
    pub(super) arena: &'a Bump,
    pub(super) defines: &'p Defines<'a>,
    pub(super) budget: &'p mut Budget,
    /// The values of `__FILE__` (unquoted), `__LINE__` and `__COUNTER__`.
    pub(super) file: &'p str,
    pub(super) line: u32,
    pub(super) counter: &'p mut u32,
    /// Whether `defined` is an operator.
    pub(super) in_condition: bool,
    pub(super) used: Vec<Definition<'a>>,
}

/// Tokens that are still to be read.
struct Pending<'a, 'p> {
    /// The next one is last.
    stack: Tokens<'a>,
    /// Where an argument list that the line leaves open continues.
    following: Option<&'p mut Lines<'a>>,
}

/// The arguments of one invocation. Each is expanded when it is first needed.
#[derive(Default)]
struct Arguments<'a> {
    written: Vec<Tokens<'a>>,
    expanded: Vec<Option<Tokens<'a>>>,
}

impl<'a> Expander<'a, '_> {
    pub(super) fn expand_line(
        &mut self,
        text: &'a str,
        following: Option<&mut Lines<'a>>,
    ) -> Result<Tokens<'a>, Diagnostic> {
        let tokens = self.tokenize(text)?;
        self.expand(tokens, following, 0)
    }

    fn tokenize(&mut self, text: &'a str) -> Result<Tokens<'a>, Diagnostic> {
        tokenize(text).map(|token| self.budget.spend(TOKEN_COST).map(|()| token)).collect()
    }

    fn pay_for(&mut self, tokens: &[Token]) -> Result<(), Diagnostic> {
        self.budget.spend(TOKEN_COST + tokens.iter().map(|token| token.text.len() + TOKEN_COST).sum::<usize>())
    }

    fn expand(
        &mut self,
        mut tokens: Tokens<'a>,
        following: Option<&mut Lines<'a>>,
        depth: usize,
    ) -> Result<Tokens<'a>, Diagnostic> {
        limits::check_depth("macro arguments", depth, MACRO_DEPTH)?;
        let mut output = Vec::with_capacity(tokens.len());
        tokens.reverse();
        let mut pending = Pending { stack: tokens, following };
        // A macro passes the blank before its name to whatever comes out next.
        let mut spaced = false;
        while let Some((mut token, index)) = self.next(&mut pending) {
            token.spaced |= std::mem::take(&mut spaced);
            let Some(index) = index else {
                output.push(self.built_in(token, &mut pending)?);
                continue;
            };
            let define = self.defines.get(index);
            let arguments = match define.parameters {
                None => Arguments::default(),
                Some(count) if self.take(&mut pending, "(") => self.arguments(define, count, &mut pending)?,
                Some(_) => {
                    output.push(token);
                    continue;
                }
            };
            let replacement = self.substitute(define, arguments, depth)?;
            self.remember(define.definition);
            define.expanding.set(true);
            pending.stack.push(Token { text: "", kind: Kind::EndOf(index), spaced: false });
            pending.stack.extend(replacement.into_iter().rev());
            spaced = token.spaced;
        }
        Ok(output)
    }

    fn remember(&mut self, definition: Definition<'a>) {
        if self.used.len() < DEFINITIONS_KEPT && self.used.iter().all(|used| used.place != definition.place) {
            self.used.push(definition);
        }
    }

    fn leave_finished_expansions(&self, pending: &mut Pending) {
        while let Some(&Token { kind: Kind::EndOf(index), .. }) = pending.stack.last() {
            self.defines.get(index).expanding.set(false);
            pending.stack.pop();
        }
    }

    /// The next token, and the macro that it may invoke.
    fn next(&self, pending: &mut Pending<'a, '_>) -> Option<(Token<'a>, Option<u32>)> {
        self.leave_finished_expansions(pending);
        let token = pending.stack.pop()?;
        let index = if token.kind == Kind::Name { self.defines.find(token.text) } else { None };
        if index.is_some_and(|index| self.defines.get(index).expanding.get()) {
            return Some((Token { kind: Kind::Spent, ..token }, None));
        }
        Some((token, index))
    }

    fn take(&self, pending: &mut Pending, text: &str) -> bool {
        self.leave_finished_expansions(pending);
        pending.stack.pop_if(|token| token.text == text).is_some()
    }

    /// Replaces `token` if it is a name that the preprocessor itself gives a value.
    fn built_in(&mut self, token: Token<'a>, pending: &mut Pending<'a, '_>) -> Result<Token<'a>, Diagnostic> {
        let (kind, text) = match token.text {
            "defined" if self.in_condition => (Kind::Number, u8::from(self.defined(pending)?).to_string()),
            "__FILE__" => (Kind::Quoted, quote(self.file)),
            "__LINE__" => (Kind::Number, self.line.to_string()),
            "__COUNTER__" => (Kind::Number, std::mem::replace(self.counter, *self.counter + 1).to_string()),
            _ => return Ok(token),
        };
        self.budget.spend(text.len())?;
        Ok(Token { text: self.arena.alloc_str(&text), kind, ..token })
    }

    fn defined(&self, pending: &mut Pending<'a, '_>) -> Result<bool, Diagnostic> {
        let parenthesised = self.take(pending, "(");
        match self.next(pending) {
            Some((Token { kind: Kind::Name | Kind::Spent, text, .. }, _))
                if !parenthesised || self.take(pending, ")") =>
            {
                Ok(self.defines.is_defined(text))
            }
            _ => Err(Diagnostic::error("`defined` takes the name of a macro")),
        }
    }

    /// Reads the arguments that follow an opening parenthesis.
    fn arguments(
        &mut self,
        define: &Define,
        count: usize,
        pending: &mut Pending<'a, '_>,
    ) -> Result<Arguments<'a>, Diagnostic> {
        let mut written = Vec::new();
        let mut argument = Vec::new();
        let mut open = 0usize;
        loop {
            let token = self.next_in_arguments(define, pending)?;
            match token.text {
                ")" if open == 0 => break,
                "," if open == 0 && !(define.variadic && written.len() + 1 == count) => {
                    written.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            argument.push(token);
        }
        if count > 0 || !written.is_empty() || !argument.is_empty() {
            written.push(argument);
        }
        if define.variadic && written.len() + 1 == count {
            written.push(Vec::new());
        }
        if written.len() != count {
            let (name, given) = (define.name, written.len());
            return Err(Diagnostic::error(format!("wrong number of arguments: `{name}` takes {count}, not {given}")));
        }
        Ok(Arguments { expanded: vec![None; count], written })
    }

    fn next_in_arguments(&mut self, define: &Define, pending: &mut Pending<'a, '_>) -> Result<Token<'a>, Diagnostic> {
        loop {
            if let Some((token, _)) = self.next(pending) {
                return Ok(token);
            }
            let line = pending.following.as_mut().map(|lines| lines.next()).transpose()?.flatten();
            let Some(line) = line.filter(|line| !line.text.starts_with('#')) else {
                return Err(Diagnostic::error(format!("the arguments of `{}` have no closing `)`", define.name)));
            };
            pending.stack = self.tokenize(line.text)?;
            pending.stack[0].spaced = true;
            pending.stack.reverse();
        }
    }

    /// The body of `define` with its parameters replaced, and `#` and `##` applied.
    fn substitute(
        &mut self,
        define: &Define<'a>,
        mut arguments: Arguments<'a>,
        depth: usize,
    ) -> Result<Tokens<'a>, Diagnostic> {
        self.budget.spend(TOKEN_COST)?;
        let mut output = Vec::with_capacity(define.body.len());
        let chosen;
        let mut body = define.body.as_slice();
        if define.variadic && body.iter().any(|token| token.text == OPTIONAL) {
            self.pay_for(body)?;
            let rest = arguments.written.len() - 1;
            chosen = choose_optional(body, !self.expanded(&mut arguments, rest, depth)?.is_empty())?;
            body = &chosen;
        }
        let length = body.len();
        let mut spaced = false;
        while let Some(first) = body.first() {
            spaced |= first.spaced && body.len() < length;
            let start = output.len();
            let mut pasting = false;
            loop {
                let is_rest = define.variadic && Some(body[0].kind) == last_parameter(define);
                let operand = self.operand(&mut body, &mut arguments, pasting, depth)?;
                let joined = output.len() > start;
                match output.last() {
                    // GNU's `, ## __VA_ARGS__` drops the comma when there are no further arguments.
                    Some(&Token { text: ",", .. }) if joined && is_rest => {
                        output.truncate(output.len() - usize::from(operand.is_empty()));
                        output.extend(operand);
                    }
                    _ if joined => self.paste(&mut output, &operand)?,
                    _ => output.extend(operand),
                }
                pasting = body.first().is_some_and(|token| token.text == "##");
                if !pasting {
                    break;
                }
                body = &body[body.iter().take_while(|token| token.text == "##").count()..];
            }
            if let Some(first) = output.get_mut(start) {
                first.spaced = std::mem::take(&mut spaced);
            }
        }
        Ok(output)
    }

    /// Takes one token, parameter or `#parameter` from `body`, and gives what replaces it.
    fn operand(
        &mut self,
        body: &mut &[Token<'a>],
        arguments: &mut Arguments<'a>,
        pasted: bool,
        depth: usize,
    ) -> Result<Tokens<'a>, Diagnostic> {
        let (token, rest) = (body[0], &body[1..]);
        *body = rest;
        let tokens = match (token.kind, rest.first()) {
            (_, Some(&Token { kind: Kind::Parameter(position), .. })) if token.text == "#" => {
                *body = &rest[1..];
                let text = self.arena.alloc_str(&quote(&spell(&arguments.written[usize::from(position)])));
                vec![Token { text, kind: Kind::Quoted, ..token }]
            }
            (Kind::Parameter(position), next) if pasted || next.is_some_and(|next| next.text == "##") => {
                let written = arguments.written[usize::from(position)].iter().enumerate();
                written.map(|(at, &token)| Token { spaced: token.spaced && at > 0, ..token }).collect()
            }
            (Kind::Parameter(position), _) => self.expanded(arguments, position.into(), depth)?,
            _ if token.text.is_empty() => vec![],
            _ => vec![token],
        };
        self.pay_for(&tokens)?;
        Ok(tokens)
    }

    fn expanded(
        &mut self,
        arguments: &mut Arguments<'a>,
        position: usize,
        depth: usize,
    ) -> Result<Tokens<'a>, Diagnostic> {
        if let Some(tokens) = &arguments.expanded[position] {
            return Ok(tokens.clone());
        }
        let written = &arguments.written[position];
        self.pay_for(written)?;
        let tokens = self.expand(written.clone(), None, depth + 1)?;
        Ok(arguments.expanded[position].insert(tokens).clone())
    }

    /// Joins the last of `output` to the first of `operand`. In assembly, two that form no single token just stay.
    fn paste(&mut self, output: &mut Tokens<'a>, operand: &[Token<'a>]) -> Result<(), Diagnostic> {
        let Some((right, rest)) = operand.split_first() else { return Ok(()) };
        let Some(left) = output.pop() else { return Ok(()) };
        self.budget.spend(left.text.len())?;
        let text: &'a str = self.arena.alloc_str(&[left.text, right.text].concat());
        match tokenize(text).next().filter(|joined| joined.text == text) {
            Some(joined) => output.push(Token { spaced: left.spaced, ..joined }),
            None => output.extend([left, *right]),
        }
        output.extend(rest);
        Ok(())
    }
}

fn last_parameter(define: &Define) -> Option<Kind> {
    Some(Kind::Parameter(define.parameters?.checked_sub(1)? as u16))
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
