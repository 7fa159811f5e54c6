//! Logical lines: source text with continuations joined and C comments removed.

use bumpalo::Bump;

use crate::Diagnostic;
use crate::files::Place;
use crate::scan::find_unquoted;

/// A line or statement of text, and where it was written.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line<'a> {
    pub(crate) text: &'a str,
    pub(crate) place: Place,
    /// Some of the preprocessor macros that were expanded in it, for messages.
    pub(crate) defines: &'a [Definition<'a>],
}

/// A `#define`, as messages show it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition<'a> {
    pub(crate) place: Place,
    pub(crate) body: &'a str,
}

/// Reads the logical lines of one file.
pub(crate) struct Lines<'a> {
    arena: &'a Bump,
    physical: std::str::Lines<'a>,
    /// The last physical line read, or after an error the line at fault.
    pub(crate) place: Place,
    /// A line whose `//` comment ends in a backslash, and so has taken the code after it.
    pub(crate) swallower: Option<Place>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(arena: &'a Bump, file: u32, text: &str) -> Self {
        Self { arena, physical: arena.alloc_str(text).lines(), place: Place { file, line: 0 }, swallower: None }
    }

    /// The next line that is not blank, trimmed.
    pub(crate) fn next(&mut self) -> Result<Option<Line<'a>>, Diagnostic> {
        while let Some(line) = self.next_joined() {
            let line = self.without_comments(line)?;
            if !line.text.trim().is_empty() {
                return Ok(Some(Line { text: line.text.trim(), ..line }));
            }
        }
        Ok(None)
    }

    fn next_physical(&mut self) -> Option<&'a str> {
        self.physical.next().inspect(|_| self.place.line += 1)
    }

    fn next_joined(&mut self) -> Option<Line<'a>> {
        let mut text = self.next_physical()?;
        let place = self.place;
        let mut joined = String::new();
        while let Some(start) = text.trim_end().strip_suffix('\\') {
            joined.push_str(start);
            let continued = self.place;
            text = self.next_physical().unwrap_or_default();
            let comment = find_unquoted(start, |text| matches!(text, [b'/', b'/' | b'*', ..]));
            let is_code = !text.trim().is_empty() && !text.trim_start().starts_with("//");
            if is_code && comment.is_some_and(|at| start[at..].starts_with("//")) {
                self.swallower.get_or_insert(continued);
            }
        }
        Some(Line { text: self.join(joined, text), place, defines: &[] })
    }

    fn without_comments(&mut self, mut line: Line<'a>) -> Result<Line<'a>, Diagnostic> {
        let mut kept = String::new();
        let mut rest = line.text;
        while let Some(at) = find_unquoted(rest, |text| matches!(text, [b'/', b'/' | b'*', ..])) {
            let (code, comment) = rest.split_at(at);
            if comment.starts_with("//") {
                rest = code;
                break;
            }
            kept.push_str(if kept.is_empty() { code.trim_start() } else { code });
            let resumed;
            (rest, resumed) = self.skip_block_comment(&comment[2..])?;
            if kept.is_empty() {
                line.place = resumed.unwrap_or(line.place);
            } else {
                kept.push(' ');
            }
        }
        Ok(Line { text: self.join(kept, rest), ..line })
    }

    /// What follows the comment that `text` lies in, and its line if that is a later one.
    fn skip_block_comment(&mut self, mut text: &'a str) -> Result<(&'a str, Option<Place>), Diagnostic> {
        let opened = self.place;
        let mut resumed = None;
        loop {
            if let Some((_, after)) = text.split_once("*/") {
                return Ok((after, resumed));
            }
            let (swallower, line) = (self.swallower, self.next_joined());
            self.swallower = swallower;
            let Some(line) = line else {
                self.place = opened;
                return Err(Diagnostic::error("this `/*` comment is never closed"));
            };
            (text, resumed) = (line.text, Some(line.place));
        }
    }

    fn join(&self, start: String, end: &'a str) -> &'a str {
        if start.is_empty() { end } else { self.arena.alloc_str(&(start + end)) }
    }
}
