//! Preprocessing tokens, split as clang splits them in assembly: `$` and `.` end a name.

use crate::scan::{quoted_length, run_length};

/// The operators of more than one character that directives and conditions tell apart.
const LONG_OPERATORS: [&str; 10] = ["...", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// A name that was met within its own expansion, and so never expands.
    Spent,
    Number,
    Quoted,
    Other,
    /// In a macro's body, the parameter with this position.
    Parameter(u16),
    /// No text, but the end of an expansion of the macro with this index.
    EndOf(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
    /// Whether a blank precedes it.
    pub(super) spaced: bool,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The tokens of `text`, which holds no comments.
pub(super) fn tokenize(mut text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let start = text.trim_start();
        let spaced = start.len() < text.len();
        let (kind, length) = measure(start)?;
        text = &start[length..];
        Some(Token { text: &start[..length], kind, spaced })
    })
}

fn measure(text: &str) -> Option<(Kind, usize)> {
    let first = text.chars().next()?;
    Some(match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text.as_bytes())),
        [byte, ..] if is_name_byte(*byte) => (Kind::Name, run_length(text, is_name_byte)),
        bytes => quoted_length(bytes).map(|length| (Kind::Quoted, length)).unwrap_or_else(|| {
            let operator = LONG_OPERATORS.iter().find(|operator| text.starts_with(**operator));
            (Kind::Other, operator.map_or(first.len_utf8(), |operator| operator.len()))
        }),
    })
}

/// A number takes in every letter and dot, so that `2f` and `1.0h` survive macros named `f` and `h`.
fn number_length(text: &[u8]) -> usize {
    let continues =
        |pair: &[u8]| is_name_byte(pair[1]) || matches!(pair, [_, b'.'] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-']);
    1 + text.windows(2).take_while(|pair| continues(pair)).count()
}

/// The text of `tokens`, with a blank where one was written or where two names would run together.
pub(super) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        let joins = |last| is_name_byte(last) && token.text.bytes().next().is_some_and(is_name_byte);
        if text.bytes().last().is_some_and(|last| token.spaced || joins(last)) {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}
