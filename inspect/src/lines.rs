//! Picks out source lines, as users name them.

use std::path::Path;
use std::str::FromStr;

use ipujit_ir::{OriginId, SourceMap};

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
    pub fn contain(&self, origin: OriginId, sources: &SourceMap) -> bool {
        let is_named = |name: &str| self.file.as_ref().is_none_or(|file| Path::new(name).ends_with(file));
        sources.chain(origin).any(|at| (self.first..=self.last).contains(&at.line) && is_named(&sources.file(at).name))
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
