//! What the sanitizer reports, and how a job tunes it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use ipujit_ir::OriginId;
use serde::Serialize;

use crate::Allow;

/// How the last note of a finding in a routine begins.
pub(crate) const CALLED_FROM: &str = "called from";
const MOST_NOTES: usize = 8;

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
    /// Whether it is arithmetic on undefined data whose result nothing used, which matters only if traps are on.
    pub is_dropped: bool,
    /// Other instructions at which it may be allowed: the call of its routine, or the return that showed it.
    #[serde(skip)]
    pub(crate) related: [Option<OriginId>; 2],
    /// Where the data came from, and other context.
    pub notes: Vec<String>,
}

impl Finding {
    /// What it shares with every finding of its kind on its line.
    pub fn identity(&self) -> (FindingKind, u32, String) {
        (self.kind, self.line, self.file.clone())
    }

    /// Takes in another with the same identity. The graver of the two gives the details.
    fn absorb(&mut self, mut other: Self) {
        if self.is_dropped && !other.is_dropped {
            std::mem::swap(self, &mut other);
        }
        self.count += other.count;
        let caller = other.notes.pop().filter(|note| note.starts_with(CALLED_FROM) && !self.notes.contains(note));
        self.notes.extend(caller.filter(|_| self.notes.len() < MOST_NOTES));
    }
}

/// Adds more findings of the same program, so that each kind still appears once for each line.
pub fn merge_findings(all: &mut Vec<Finding>, more: impl IntoIterator<Item = Finding>) {
    let mut more = more.into_iter().peekable();
    if more.peek().is_none() {
        return;
    }
    let mut positions: HashMap<_, _> = all.iter().map(Finding::identity).zip(0..).collect();
    for finding in more {
        let position = *positions.entry(finding.identity()).or_insert(all.len());
        match all.get_mut(position) {
            Some(known) => known.absorb(finding),
            None => all.push(finding),
        }
    }
}

/// How a job tunes the sanitizer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SanitizeOptions {
    /// How many bytes beyond either end of a tensor a load may reach.
    pub over_read: u32,
    /// Findings to leave out.
    pub allow: Arc<[Allow]>,
    /// Whether to report arithmetic on undefined data even if its result is dropped.
    pub dropped_arithmetic: bool,
    /// Whether whoever lays out the job should try its worst placements too.
    pub worst_placements: bool,
}

impl Default for SanitizeOptions {
    fn default() -> Self {
        Self { over_read: 24, allow: Arc::default(), dropped_arithmetic: true, worst_placements: false }
    }
}
