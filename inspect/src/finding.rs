//! What the sanitizer reports, and how a job tunes it.

use std::fmt;

use ipujit_ir::{OriginId, SourceMap};
use serde::Serialize;

use crate::Lines;

/// A class of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// Data that nothing set was computed with, decided a branch or an address, or became a result.
    UndefinedValue,
    /// A store changed memory that the kernel does not own.
    OutOfBoundsWrite,
    /// A load went further from every tensor than over-reads may.
    OutOfBoundsRead,
    /// Two accesses of one instruction fell in one bank.
    MemoryConflict,
    /// The outcome depends on the order in which contexts run.
    Race,
    /// A supervisor vertex returned without restoring a register.
    ClobberedRegister,
    /// A context used more stack than it declares.
    StackOverflow,
    /// A `rpt` count does not fit the counter.
    RepeatOverflow,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::UndefinedValue,
        Self::OutOfBoundsWrite,
        Self::OutOfBoundsRead,
        Self::MemoryConflict,
        Self::Race,
        Self::ClobberedRegister,
        Self::StackOverflow,
        Self::RepeatOverflow,
    ];
}

impl fmt::Display for FindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// One kind of mistake on one line. The details are those of its first occurrence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The class of mistake.
    pub kind: FindingKind,
    /// What happened.
    pub message: String,
    /// The instruction, for a source snippet.
    #[serde(skip)]
    pub origin: OriginId,
    /// The file that holds the instruction.
    pub file: String,
    /// Its line.
    pub line: u32,
    /// The worker that ran it, or none for the supervisor.
    pub worker: Option<u8>,
    /// The memory concerned.
    pub address: Option<u32>,
    /// The tensor that holds `address`, or is nearest to it.
    pub tensor: Option<String>,
    /// The flat index of `address` in that tensor, which may lie outside it.
    pub element: Option<i64>,
    /// How often it happened.
    pub count: u64,
    /// Where the data came from, and other context.
    pub notes: Vec<String>,
}

impl Finding {
    /// Whether both are of one kind and on one line.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.kind, self.line, &self.file) == (other.kind, other.line, &other.file)
    }
}

/// Adds more findings of the same program, so that each kind still appears once for each line.
pub fn merge_findings(all: &mut Vec<Finding>, more: impl IntoIterator<Item = Finding>) {
    for finding in more {
        match all.iter_mut().find(|known| known.is_like(&finding)) {
            Some(known) => known.count += finding.count,
            None => all.push(finding),
        }
    }
}

/// A kind of finding that a job accepts at one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allow {
    /// What is accepted.
    pub kind: FindingKind,
    /// Where: the line of the instruction, or of a macro invocation that leads to it.
    pub lines: Lines,
}

impl Allow {
    /// Whether this accepts `finding`.
    pub(crate) fn covers(&self, finding: &Finding, sources: &SourceMap) -> bool {
        self.kind == finding.kind && self.lines.contain(finding.origin, sources)
    }
}

/// How a job tunes the sanitizer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SanitizeOptions {
    /// How many bytes beyond either end of a tensor a load may reach.
    pub over_read: u32,
    /// Findings to leave out.
    pub allow: Vec<Allow>,
}

impl Default for SanitizeOptions {
    fn default() -> Self {
        Self { over_read: 24, allow: vec![] }
    }
}
