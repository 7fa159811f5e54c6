//! Picks out source lines, as users name them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ipujit_ir::{Bundle, Failure, MainOp, OriginId, SourceMap};

/// A range of source lines, written `12`, `12-20` or `kernel.S:12-20`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lines {
    /// The last components of the file's path; any file if absent.
    pub file: Option<String>,
    /// The first line.
    pub first: u32,
    /// The last line.
    pub last: u32,
}

impl Lines {
    /// Whether they hold the instruction at `origin`, or a macro invocation that leads to it.
    fn contain(&self, origin: OriginId, sources: &SourceMap) -> bool {
        let range = self.first..=self.last;
        sources.chain(origin).any(|at| range.contains(&at.line) && self.may_be_in(&sources.file(at).name))
    }

    /// Whether they contain either instruction of `bundle`.
    pub fn hold(&self, bundle: &Bundle, sources: &SourceMap) -> bool {
        origins(bundle).any(|origin| self.contain(origin, sources))
    }

    /// Whether they name the file at `path`, or name no file.
    pub fn may_be_in(&self, path: &str) -> bool {
        self.file.as_ref().is_none_or(|file| Path::new(path).ends_with(file.trim_start_matches("./")))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.first, self.last) {
            (first, last) if first == last => write!(f, "line {first}")?,
            (first, last) => write!(f, "lines {first} to {last}")?,
        }
        self.file.iter().try_for_each(|file| write!(f, " of `{file}`"))
    }
}

impl FromStr for Lines {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (file, range) = text.rsplit_once(':').map_or((None, text), |(file, range)| (Some(file.into()), range));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self { file, first, last }),
            _ => Err("expected a line or a rising range, such as `12`, `12-20` or `kernel.S:12-20`".into()),
        }
    }
}

pub(crate) fn origins(bundle: &Bundle) -> impl Iterator<Item = OriginId> {
    std::iter::once(bundle.origin()).chain(bundle.aux.as_ref().map(|aux| aux.origin))
}

/// Whether `bundle` is the one that the linker puts after a section's last instruction.
pub(crate) fn is_guard(bundle: &Bundle) -> bool {
    matches!(bundle.main_op(), MainOp::Fail(Failure::EndOfSection))
}

/// Users' text with nothing in it that a terminal would obey, and with tabs as spaces.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for piece in text.split_inclusive('\t') {
        let bare = piece.trim_end_matches('\t');
        shown.extend(bare.chars().map(|each| if each.is_control() { char::REPLACEMENT_CHARACTER } else { each }));
        if bare.len() < piece.len() {
            shown += &" ".repeat(8 - shown.chars().count() % 8);
        }
    }
    shown
}

/// `file:line`, without the file's folders.
pub(crate) fn short_place(file: &str, line: u32) -> String {
    let name = Path::new(file).file_name().and_then(|name| name.to_str());
    format!("{}:{line}", printable(name.unwrap_or(file)))
}
