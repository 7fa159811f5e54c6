//! The parameters of an assembler macro, and the splitting of an invocation into arguments by LLVM's rules.

use super::syntax::{expected, is_name_byte, skip_comma, split_name, split_symbol};
use crate::scan::{quoted_length, run_length};
use crate::{Diagnostic, limits};

pub(super) struct Parameter<'a> {
    pub(super) name: &'a str,
    default: String,
    required: bool,
    /// Whether it takes the rest of the statement.
    vararg: bool,
}

/// Parses the parameters that follow the name in a `.macro`.
pub(super) fn parameters(mut text: &str) -> Result<Vec<Parameter<'_>>, Diagnostic> {
    let mut parameters: Vec<Parameter> = Vec::new();
    while !text.is_empty() {
        let (name, mut rest) = split_symbol(text).ok_or_else(|| expected("the name of a parameter", text))?;
        if parameters.iter().any(|earlier| earlier.name == name) {
            return Err(Diagnostic::error(format!("the parameter `{name}` is named twice")));
        }
        if parameters.last().is_some_and(|last| last.vararg) {
            return Err(Diagnostic::error(format!("`{name}` follows a `:vararg` parameter, which must be last")));
        }
        let mut qualifier = "";
        if let Some(after) = rest.strip_prefix(':') {
            (qualifier, rest) = split_name(after.trim_start());
            if !["req", "vararg"].contains(&qualifier) {
                return Err(expected("`req` or `vararg`", qualifier));
            }
        }
        let mut default = String::new();
        if let Some(after) = rest.strip_prefix('=') {
            rest = after.trim_start();
            default = take_argument(&mut rest)?.unwrap_or_default();
        }
        parameters.push(Parameter { name, default, required: qualifier == "req", vararg: qualifier == "vararg" });
        limits::check_parameters(parameters.len())?;
        text = skip_comma(rest);
    }
    Ok(parameters)
}

/// The text that replaces each of `parameters`, when the macro `name` is invoked with `text`.
pub(super) fn bind(name: &str, parameters: &[Parameter], mut text: &str) -> Result<Vec<String>, Diagnostic> {
    let mut given = vec![None; parameters.len()];
    let mut positional = Some(0..);
    while !text.is_empty() {
        let position = match split_keyword(text) {
            Some((keyword, rest)) => {
                (text, positional) = (rest, None);
                parameters.iter().position(|parameter| parameter.name == keyword).ok_or_else(|| {
                    Diagnostic::error(format!("`{keyword}` is not a parameter of `{name}`"))
                        .suggest(keyword, parameters.iter().map(|parameter| parameter.name))
                })?
            }
            None => positional.as_mut().and_then(Iterator::next).ok_or_else(|| expected("a named argument", text))?,
        };
        let parameter = parameters.get(position).ok_or_else(|| {
            Diagnostic::error(format!("too many arguments: `{name}` takes {}", parameters.len()))
                .note("blanks separate arguments, as commas do")
        })?;
        given[position] =
            if parameter.vararg { Some(std::mem::take(&mut text).to_owned()) } else { take_argument(&mut text)? };
        text = skip_comma(text);
    }
    let complete = |(parameter, given): (&Parameter, Option<String>)| match given {
        None if parameter.required => {
            Err(Diagnostic::error(format!("`{name}` needs a value for `{}`", parameter.name)))
        }
        given => Ok(given.unwrap_or_else(|| parameter.default.clone())),
    };
    parameters.iter().zip(given).map(complete).collect()
}

fn split_keyword(text: &str) -> Option<(&str, &str)> {
    let (keyword, rest) = split_symbol(text)?;
    Some((keyword, rest.strip_prefix('=').filter(|value| !value.starts_with('='))?.trim_start()))
}

/// Takes one argument from `text`, without its quotes. One that is left out is `None`.
///
/// A blank ends an argument, unless it is within parentheses or beside an operator.
pub(super) fn take_argument(text: &mut &str) -> Result<Option<String>, Diagnostic> {
    let mut argument: Option<String> = None;
    let mut open = 0usize;
    while !text.is_empty() && (open > 0 || !text.starts_with(',')) {
        if open == 0 && text.starts_with(char::is_whitespace) {
            *text = text.trim_start();
            if operator_length(text).is_none() {
                break;
            }
        }
        let operator = operator_length(text);
        let (token, rest) = text.split_at(operator.unwrap_or_else(|| token_length(text)));
        match token {
            "(" => open += 1,
            ")" => open = open.saturating_sub(1),
            "=" => {
                return Err(
                    Diagnostic::error("`=` cannot stand in a macro argument").help("put the argument in quotes")
                );
            }
            _ => {}
        }
        let inside = token.strip_prefix('"').and_then(|token| token.strip_suffix('"'));
        argument.get_or_insert_default().push_str(inside.unwrap_or(token));
        *text = if open == 0 && operator.is_some() { rest.trim_start() } else { rest };
    }
    if open > 0 { Err(Diagnostic::error("a `(` in this macro argument is never closed")) } else { Ok(argument) }
}

fn operator_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'=' | b'!' | b'<' | b'>', b'=', ..] => Some(2),
        [b'.', next, ..] if is_name_byte(*next) => None,
        [b'+' | b'-' | b'~' | b'/' | b'*' | b'.' | b'|' | b'^' | b'&' | b'!' | b'<' | b'>', ..] => Some(1),
        _ => None,
    }
}

fn token_length(text: &str) -> usize {
    quoted_length(text.as_bytes()).unwrap_or_else(|| run_length(text, is_name_byte).max(text.ceil_char_boundary(1)))
}
