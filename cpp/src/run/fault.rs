//! What ends a launch of C++ early, and the source line to blame.

use std::ops::Range;

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use ipujit_frontend::Diagnostic;
use ipujit_tile::FaultKind;
use wasmparser::{Parser, Payload};
use wasmtime::Trap;

use crate::compile::ENTRY_FILE;
use crate::source;

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The stable name used in reports. Where assembly can meet the same trouble, it is the same name.
    pub kind: &'static str,
    /// A sentence about it.
    pub message: String,
    /// The address that was accessed, if that is the trouble.
    pub address: Option<u32>,
}

/// A problem, with who met it and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub problem: Problem,
    /// The worker, or none for the supervisor.
    pub worker: Option<u8>,
    /// The nearest line of the user's code.
    pub place: Option<Place>,
}

/// A place in a C++ source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "lines and columns count from 1")]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Place {
    /// Adds this line to `diagnostic`.
    pub fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        source::blame(diagnostic, &self.file, self.line, self.column)
    }
}

impl Fault {
    pub(super) fn diagnostic(&self) -> Diagnostic {
        self.place.iter().fold(Diagnostic::error(&self.problem.message), |error, place| place.blame(error))
    }
}

impl Problem {
    pub(super) fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), address: None }
    }

    pub(super) fn stack_overflow() -> Self {
        Self::new("stack-overflow", "the calls nest too deeply for the stack, or an array is too large for it")
    }

    pub(super) fn of_trap(trap: Trap) -> Self {
        match trap {
            Trap::StackOverflow => Self::stack_overflow(),
            Trap::IntegerDivisionByZero => Self::new("invalid-operation", "an integer is divided by zero"),
            Trap::IntegerOverflow => Self::new("invalid-operation", "the quotient of two integers overflows"),
            Trap::UnreachableCodeReached => Self::new(
                "trap",
                "execution reached `__builtin_trap`, or undefined behaviour such as the end of a function that must return a value",
            ),
            Trap::TableOutOfBounds | Trap::IndirectCallToNull | Trap::BadSignature => {
                Self::new("invalid-pc", "the pointer that is called leads to no function of its type")
            }
            other => Self::new("invalid-operation", other.to_string()),
        }
    }
}

impl From<FaultKind> for Problem {
    fn from(kind: FaultKind) -> Self {
        Self { kind: kind.name(), message: kind.to_string(), address: kind.address() }
    }
}

/// The innermost line at `site` that is in no library header. Where the optimiser left none, an earlier one in
/// the same function serves, or else a later one.
pub(super) fn place(wasm: &[u8], site: u32) -> Option<Place> {
    const NEARBY: u32 = 256;
    let section = |id: SectionId| {
        let found = Parser::new(0).parse_all(wasm).flatten().find_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == id.name() => Some(section.data()),
            _ => None,
        });
        Ok::<_, ()>(EndianSlice::new(found.unwrap_or_default(), LittleEndian))
    };
    let lines = addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
    let places_at = |site: u32| {
        let mut frames = lines.find_frames(site.into()).skip_all_loads().ok();
        let locations = std::iter::from_fn(move || frames.as_mut()?.next().ok()?).filter_map(|frame| frame.location);
        locations.filter_map(|at| {
            let file = at.file?.trim_start_matches("./").to_owned();
            Some(Place { file, line: at.line.filter(|&line| line > 0)?, column: at.column.unwrap_or(1) })
        })
    };
    let headers = crate::cache::folder().unwrap_or_default().join("include");
    let is_users = |Place { file, .. }: &Place| {
        let is_standard = ["/c++/v1/", "/libcxx/include/"].iter().any(|folder| file.contains(folder));
        !is_standard && !file.ends_with(ENTRY_FILE) && !std::path::Path::new(file).starts_with(&headers)
    };
    let function = function_at(wasm, site)?;
    let earlier = (site.saturating_sub(NEARBY).max(function.start)..=site).rev();
    let later = site + 1..(site + NEARBY).min(function.end);
    earlier.chain(later).flat_map(places_at).find(is_users).or_else(|| places_at(site).next())
}

/// The sites of the function that holds `site`.
fn function_at(wasm: &[u8], site: u32) -> Option<Range<u32>> {
    let mut code_start = 0;
    Parser::new(0).parse_all(wasm).flatten().find_map(|payload| match payload {
        Payload::CodeSectionStart { range, .. } => {
            code_start = range.start;
            None
        }
        Payload::CodeSectionEntry(body) => {
            let Range { start, end } = body.range();
            Some((start - code_start) as u32..(end - code_start) as u32).filter(|sites| sites.contains(&site))
        }
        _ => None,
    })
}
