//! Findings that a job or a comment accepts.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use ipujit_ir::{OriginId, SourceMap};

use crate::{FindingKind, Lines};

/// What starts an allowance in a comment. `allow` and the kinds follow, with commas between them.
const MARKER: &str = "ipujit:";

/// A kind of finding that is accepted at one line.
#[derive(Debug)]
pub struct Allow {
    /// What is accepted.
    pub kind: FindingKind,
    /// Where: the line of the instruction, or of a macro invocation or a call that leads to it.
    pub lines: Lines,
    /// These gather over all tiles and layouts, in whatever threads they run.
    was_reached: AtomicBool,
    was_needed: AtomicBool,
}

impl Allow {
    /// An allowance that has not been needed yet.
    pub fn new(kind: FindingKind, lines: Lines) -> Self {
        Self { kind, lines, was_reached: false.into(), was_needed: false.into() }
    }

    /// Whether it accepts a finding of `kind` in code that has no bundles, such as C++. If so, it was needed.
    pub fn accepts(&self, kind: &str, file: &str, line: u32) -> bool {
        let accepts = self.kind.to_string() == kind && self.lines.first == line && self.lines.may_be_in(file);
        self.was_needed.fetch_or(accepts, Ordering::Relaxed);
        accepts
    }

    /// Whether a sanitizer has seen its line run.
    pub fn was_reached(&self) -> bool {
        self.was_reached.load(Ordering::Relaxed)
    }

    /// Whether a sanitizer has left out a finding for it.
    pub fn was_needed(&self) -> bool {
        self.was_needed.load(Ordering::Relaxed)
    }
}

impl Clone for Allow {
    /// The copy has not been needed yet.
    fn clone(&self) -> Self {
        Self::new(self.kind, self.lines.clone())
    }
}

/// Allowances by their line, so that to look one up takes the same time however many there are.
pub(crate) struct Allowances<'a> {
    by_line: HashMap<u32, Vec<&'a Allow>>,
    sources: &'a SourceMap,
}

impl<'a> Allowances<'a> {
    pub(crate) fn new(all: &'a [Allow], sources: &'a SourceMap) -> Self {
        let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
        all.iter().for_each(|allow| by_line.entry(allow.lines.first).or_default().push(allow));
        Self { by_line, sources }
    }

    fn at(&self, origin: OriginId) -> impl Iterator<Item = &'a Allow> {
        self.sources.chain(origin).flat_map(move |at| {
            let on_line = self.by_line.get(&at.line).into_iter().flatten().copied();
            on_line.filter(move |allow| allow.lines.may_be_in(&self.sources.file(at).name))
        })
    }

    pub(crate) fn note_reached(&self, origin: OriginId) {
        self.at(origin).for_each(|allow| allow.was_reached.store(true, Ordering::Relaxed));
    }

    /// Whether a finding that concerns `origins` is accepted.
    pub(crate) fn accept(&self, kind: FindingKind, origins: impl Iterator<Item = OriginId>) -> bool {
        let fitting = origins.flat_map(|origin| self.at(origin)).filter(|allow| allow.kind == kind);
        fitting.inspect(|allow| allow.was_needed.store(true, Ordering::Relaxed)).count() > 0
    }
}

/// One kind that a comment allows.
#[derive(Clone, Debug)]
pub struct Comment<'a> {
    /// The position of its file among the sources.
    pub file: usize,
    /// The bytes of that file that name the kind.
    pub span: std::ops::Range<usize>,
    /// Their text, which may be misspelt.
    pub kind: &'a str,
    /// Its own line or, if that holds only the comment, the next one that has code.
    pub line: u32,
}

fn has_code(line: &str) -> bool {
    let line =
        line.rsplit_once("*/").filter(|_| line.trim_start().starts_with(['/', '*'])).map_or(line, |(_, rest)| rest);
    let line = line.trim_start();
    !line.is_empty() && !line.starts_with(['/', '*', '#'])
}

/// The allowances in the comments of `sources`, as in `// ipujit: allow race, undefined-value`.
pub fn allowing_comments(sources: &SourceMap) -> Vec<Comment<'_>> {
    let (mut comments, mut seen) = (vec![], HashSet::new());
    for (file, source) in sources.files.iter().enumerate().filter(|&(_, source)| seen.insert(&source.name)) {
        let mut first_waiting = comments.len();
        for (line, text) in (1..).zip(source.text.lines()) {
            let mut rest = text.split_once(MARKER).and_then(|(_, rest)| rest.trim_start().strip_prefix("allow"));
            while let Some(list) = rest {
                let list = list.trim_start_matches([' ', '\t', '(']);
                let kind = &list[..list.len()
                    - list.trim_start_matches(|each: char| each.is_alphanumeric() || "-_".contains(each)).len()];
                let start = kind.as_ptr().addr() - source.text.as_ptr().addr();
                comments.push(Comment { file, span: start..start + kind.len(), kind, line });
                rest = list[kind.len()..].trim_start().strip_prefix(',');
            }
            if has_code(text) {
                comments[first_waiting..].iter_mut().for_each(|comment| comment.line = line);
                first_waiting = comments.len();
            }
        }
    }
    comments
}
