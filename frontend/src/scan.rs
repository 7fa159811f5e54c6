//! Literals, which the preprocessor and the assembler spell alike.

use crate::Diagnostic;

/// The length of the string or character literal with which `text` begins, if it does.
///
/// A string that is never closed runs to the end. A lone apostrophe begins no literal.
pub(crate) fn quoted_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        [b'"', ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != b'"' {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            Some(text.len().min(at + 1))
        }
        _ => None,
    }
}

/// The position of the first byte outside literals for which `wanted`, given the text from there on, holds.
pub(crate) fn find_unquoted(text: &str, mut wanted: impl FnMut(&[u8]) -> bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        match quoted_length(&bytes[at..]) {
            Some(length) => at += length,
            None if wanted(&bytes[at..]) => return Some(at),
            None => at += 1,
        }
    }
    None
}

/// The length of the longest start of `text` whose bytes all satisfy `wanted`.
pub(crate) fn run_length(text: &str, wanted: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !wanted(byte)).unwrap_or(text.len())
}

/// The value of a character literal, or of a decimal, `0x`, `0b` or octal one with any `U` and `L` suffixes.
pub(crate) fn integer(text: &str) -> Result<u64, Diagnostic> {
    match text.as_bytes() {
        [b'\'', b'\\', escaped, b'\''] => return Ok(escape(*escaped).unwrap_or(*escaped).into()),
        [b'\'', character, b'\''] => return Ok((*character).into()),
        _ => {}
    }
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => Diagnostic::error(format!("`{text}` does not fit in 64 bits")),
        _ if radix == 8 && run_length(digits, |byte| byte.is_ascii_digit()) == digits.len() => {
            Diagnostic::error(format!("`{text}` is not an integer")).note("a leading zero makes a number octal")
        }
        _ => Diagnostic::error(format!("`{text}` is not an integer")),
    })
}

/// The byte that a backslash and `letter` stand for.
pub(crate) fn escape(letter: u8) -> Option<u8> {
    Some(match letter {
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'"' | b'\'' | b'\\' => letter,
        _ => return None,
    })
}
