//! The stream of statements: files, macro expansions and repetitions, within each other.
//!
//! Parameters are replaced in a line before it is split, since an argument may hold `;` or braces.

use std::rc::Rc;

use bumpalo::Bump;
use ipujit_ir::OriginId;

use super::syntax::is_name_byte;
use crate::Diagnostic;
use crate::limits::{self, Budget, LINE_COST, MACRO_DEPTH};
use crate::lines::Line;
use crate::scan::{find_unquoted, run_length};

pub(super) struct Input<'a> {
    arena: &'a Bump,
    frames: Vec<Frame<'a>>,
    pub(super) budget: Budget,
    /// The statement last read.
    pub(super) current: Line<'a>,
    /// The macro invocation that produced it.
    pub(super) invoked_from: Option<OriginId>,
}

/// Lines that are being read, and how.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub(super) lines: Rc<[Line<'a>]>,
    /// Each parameter, and the text that replaces it.
    pub(super) arguments: Vec<(&'a str, &'a str)>,
    /// The value of `\@`. Without one, backslashes are left alone.
    pub(super) serial: Option<u32>,
    pub(super) passes: Passes<'a>,
    pub(super) invoked_from: Option<OriginId>,
    /// For a frame that `.exitm` can leave, the conditionals that were open when it began.
    pub(super) conditionals: Option<usize>,
    pub(super) cursor: Cursor<'a>,
}

/// The passes over a frame's lines that are still to begin.
pub(super) enum Passes<'a> {
    Count(u64),
    /// One for each of these values of the only parameter.
    Each(std::vec::IntoIter<&'a str>),
}

impl Default for Passes<'_> {
    fn default() -> Self {
        Self::Count(1)
    }
}

/// How far a frame has been read.
#[derive(Default)]
pub(super) struct Cursor<'a> {
    /// The lines that this pass has still to read.
    unread: std::ops::Range<usize>,
    /// What is left of the line being read.
    rest: Line<'a>,
}

impl Frame<'_> {
    fn begin_pass(&mut self) -> bool {
        self.cursor.unread = 0..self.lines.len();
        match &mut self.passes {
            _ if self.lines.is_empty() => false,
            Passes::Count(count) => count.checked_sub(1).map(|fewer| *count = fewer).is_some(),
            Passes::Each(values) => values.next().map(|value| self.arguments[0].1 = value).is_some(),
        }
    }
}

impl<'a> Input<'a> {
    pub(super) fn new(arena: &'a Bump, lines: Vec<Line<'a>>) -> Self {
        let frames = vec![Frame { lines: lines.into(), ..Frame::default() }];
        Self { arena, frames, budget: Budget::default(), current: Line::default(), invoked_from: None }
    }

    pub(super) fn push(&mut self, frame: Frame<'a>) -> Result<(), Diagnostic> {
        limits::check_depth("macros, repetitions and includes", self.frames.len(), MACRO_DEPTH)
            .map_err(|error| error.help("look for a macro that invokes itself, or a file that includes itself"))?;
        self.frames.push(frame);
        Ok(())
    }

    /// Leaves the innermost macro or repetition, and gives the conditionals that were open when it began.
    pub(super) fn exit(&mut self) -> Option<usize> {
        let innermost = self.frames.iter().rposition(|frame| frame.conditionals.is_some())?;
        self.frames.drain(innermost..).next()?.conditionals
    }

    pub(super) fn end(&mut self) {
        self.frames.clear();
    }

    pub(super) fn next(&mut self) -> Result<Option<&'a str>, Diagnostic> {
        loop {
            if let Some(statement) = self.next_in_pass()? {
                return Ok(Some(statement));
            }
            let Some(frame) = self.frames.last_mut() else { return Ok(None) };
            if !frame.begin_pass() {
                self.frames.pop();
            }
        }
    }

    /// The next statement of this pass over the innermost frame.
    pub(super) fn next_in_pass(&mut self) -> Result<Option<&'a str>, Diagnostic> {
        let Some(frame) = self.frames.last_mut() else { return Ok(None) };
        loop {
            if frame.cursor.rest.text.is_empty() {
                let Some(index) = frame.cursor.unread.next() else { return Ok(None) };
                (self.current, self.invoked_from) = (frame.lines[index], frame.invoked_from);
                self.budget.spend(self.current.text.len())?;
                let text = substitute(self.arena, &mut self.budget, self.current.text, frame)?;
                frame.cursor.rest = Line { text, ..self.current };
            }
            let text = take_statement(&mut frame.cursor.rest.text);
            (self.current, self.invoked_from) = (Line { text, ..frame.cursor.rest }, frame.invoked_from);
            self.budget.spend(LINE_COST)?;
            if !text.is_empty() {
                return Ok(Some(text));
            }
        }
    }
}

/// Takes what precedes the first `;` or `#` comment.
fn take_statement<'a>(text: &mut &'a str) -> &'a str {
    let (statement, rest) =
        text.split_at(find_unquoted(text, |text| matches!(text[0], b';' | b'#')).unwrap_or(text.len()));
    *text = rest.strip_prefix(';').unwrap_or_default();
    statement.trim()
}

/// Replaces `\name`, `\@` and `\()` in `text`. An unknown name stays as written.
fn substitute<'a>(
    arena: &'a Bump,
    budget: &mut Budget,
    mut text: &'a str,
    frame: &Frame,
) -> Result<&'a str, Diagnostic> {
    let Some(serial) = frame.serial.filter(|_| text.contains('\\')) else { return Ok(text) };
    let serial = serial.to_string();
    let mut result = String::new();
    while let Some((plain, escaped)) = text.split_once('\\') {
        let name = &escaped[..run_length(escaped, |byte| is_name_byte(byte) && byte != b'@')];
        let (replacement, length) = match frame.arguments.iter().find(|(parameter, _)| *parameter == name) {
            Some(&(_, argument)) => (argument, name.len()),
            None if escaped.starts_with('@') => (serial.as_str(), 1),
            None if escaped.starts_with("()") => ("", 2),
            None => ("\\", 0),
        };
        budget.spend(replacement.len() + frame.arguments.len())?;
        result.extend([plain, replacement]);
        text = &escaped[length..];
    }
    Ok(arena.alloc_str(&(result + text)))
}
