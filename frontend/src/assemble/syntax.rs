//! Small pieces of statement syntax: names, lists and strings.

use crate::Diagnostic;
use crate::scan::{escape, find_unquoted, quoted_length, run_length};

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@')
}

/// Splits off the name, possibly empty, with which `text` begins.
pub(super) fn split_name(text: &str) -> (&str, &str) {
    let (name, rest) = text.split_at(run_length(text, is_name_byte));
    (name, rest.trim_start())
}

/// Splits off a symbol's name, which may be quoted.
pub(super) fn split_symbol(text: &str) -> Option<(&str, &str)> {
    if text.starts_with('"') {
        let (quoted, rest) = text.split_at(quoted_length(text.as_bytes())?);
        return Some((unquoted(quoted)?, rest.trim_start()));
    }
    Some(split_name(text)).filter(|(name, _)| name.starts_with(|first: char| !first.is_ascii_digit()))
}

/// Splits off the symbol with which the operands of a directive begin, and any comma after it.
pub(super) fn leading_symbol(text: &str) -> Result<(&str, &str), Diagnostic> {
    let (name, rest) = split_symbol(text).ok_or_else(|| expected("a name", text))?;
    Ok((name, skip_comma(rest)))
}

pub(super) fn skip_comma(text: &str) -> &str {
    text.strip_prefix(',').unwrap_or(text).trim_start()
}

/// The comma-separated items of `text`, trimmed.
pub(super) fn list(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text).filter(|text| !text.is_empty());
    std::iter::from_fn(move || {
        let text = rest?;
        let comma = find_unquoted(text, |text| text[0] == b',');
        rest = comma.map(|comma| &text[comma + 1..]);
        Some(text[..comma.unwrap_or(text.len())].trim())
    })
}

/// Up to `N` comma-separated operands. Those left out are empty.
pub(super) fn operands<const N: usize>(text: &str) -> Result<[&str; N], Diagnostic> {
    let mut items = list(text);
    let operands = std::array::from_fn(|_| items.next().unwrap_or_default());
    items.next().map_or(Ok(operands), |extra| Err(expected("the end of the statement", extra)))
}

/// What lies between the quotes, if `text` is one string.
pub(super) fn unquoted(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('"')?.strip_suffix('"')?;
    let last_quote_escaped = (inside.len() - inside.trim_end_matches('\\').len()) % 2 == 1;
    (!last_quote_escaped && quoted_length(text.as_bytes()) == Some(text.len())).then_some(inside)
}

/// What lies between the quotes of `text`, which must be one string.
pub(super) fn string(text: &str) -> Result<&str, Diagnostic> {
    unquoted(text).ok_or_else(|| expected("a string in double quotes", text))
}

/// The bytes of the string `text`.
pub(super) fn string_bytes(text: &str) -> Result<Vec<u8>, Diagnostic> {
    let mut rest = string(text)?;
    if rest.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Diagnostic::error("this string is not UTF-8").help("save the file as UTF-8, or use `\\x` escapes"));
    }
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (byte, length) = escaped_byte(escaped).ok_or_else(|| expected("an escape after the backslash", escaped))?;
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

/// The byte that the escape beginning `text` stands for, and the escape's length.
fn escaped_byte(text: &str) -> Option<(u8, usize)> {
    match *text.as_bytes().first()? {
        b'x' | b'X' => {
            let end = 1 + run_length(&text[1..], |byte| byte.is_ascii_hexdigit());
            Some((u8::from_str_radix(&text[end.saturating_sub(2).max(1)..end], 16).ok()?, end))
        }
        b'0'..=b'7' => {
            let end = run_length(text, |byte| matches!(byte, b'0'..=b'7')).min(3);
            Some((u8::from_str_radix(&text[..end], 8).ok()?, end))
        }
        letter => Some((escape(letter)?, 1)),
    }
}

/// The error for finding `text` in place of `what`.
pub(super) fn expected(what: &str, text: &str) -> Diagnostic {
    let Some(first) = text.chars().next() else { return Diagnostic::error(format!("expected {what}")) };
    let found = &text[..run_length(text, is_name_byte).max(first.len_utf8())];
    let error = Diagnostic::error(format!("expected {what}, found `{found}`"));
    match first {
        '\\' => error.note("no parameter of an enclosing macro has the name after this backslash"),
        char::REPLACEMENT_CHARACTER => error.note("the file has bytes here that are not UTF-8"),
        _ if !first.is_ascii() => error.note(format!("this is U+{:04X}, which is not ASCII", u32::from(first))),
        _ => error,
    }
}
