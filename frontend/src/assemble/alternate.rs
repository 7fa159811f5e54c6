//! The forms of argument that `.altmacro` adds: `%expression` and `<text>`.

use super::Assembler;
use super::syntax::split_symbol;
use crate::Diagnostic;
use crate::scan::find_unquoted;

impl<'a> Assembler<'a, '_> {
    /// The arguments `text` of a macro, with each of those forms put as an ordinary argument.
    pub(super) fn ordinary_arguments(&mut self, mut text: &'a str) -> Result<&'a str, Diagnostic> {
        if !self.has_alternate_macros {
            return Ok(text);
        }
        self.input.budget.spend(text.len())?;
        let mut plain = String::new();
        while !text.is_empty() {
            let named =
                split_symbol(text).and_then(|(_, rest)| rest.strip_prefix('=')).filter(|rest| !rest.starts_with('='));
            let value = named.unwrap_or(text).trim_start();
            plain += &text[..text.len() - value.len()];
            let end = if value.starts_with('<') { Some(0) } else { find_unquoted(value, |text| text[0] == b',') };
            let (argument, rest) = value.split_at(end.unwrap_or(value.len()));
            text = if let Some(expression) = argument.strip_prefix('%') {
                plain += &self.constant(expression.trim())?.to_string();
                rest
            } else if value.starts_with('<') {
                let (inside, rest) = bracketed(value).ok_or_else(|| Diagnostic::error("this `<` is never closed"))?;
                plain.extend(["\"", &inside, if rest.trim_start().starts_with(',') { "\"" } else { "\" " }]);
                rest.trim_start()
            } else {
                plain += argument;
                rest
            };
            if let Some(rest) = text.strip_prefix(',') {
                plain.push(',');
                text = rest.trim_start();
            }
        }
        Ok(self.arena.alloc_str(plain.trim_end()))
    }
}

/// What stands in the `<>` with which `text` begins, and what follows. Within, `!` takes the next character as it is.
fn bracketed(text: &str) -> Option<(String, &str)> {
    let (mut inside, mut characters) = (String::new(), text.strip_prefix('<')?.chars());
    loop {
        match characters.next()? {
            '>' => return Some((inside, characters.as_str())),
            '!' => inside.push(characters.next()?),
            other => inside.push(other),
        }
    }
}
