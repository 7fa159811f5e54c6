//! The one error type of the API.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ipujit_frontend::Diagnostic;
use ipujit_ir::{OriginId, SourceFile, SourceMap};
use ipujit_tile::ContextId;

use crate::{Finding, Mismatch};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose problem an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A source, job or tensor is wrong, or a file cannot be read or written.
    Input,
    /// The guest faulted. [`Error::fault`] says where.
    Fault,
    /// A tensor does not hold what the job expects, or the engines disagree. [`Error::mismatch`] says how.
    Mismatch,
    /// [`Job::cancel_when`](crate::Job::cancel_when) stopped the run.
    Cancelled,
    /// The host cannot compile or run the code. The input is not at fault.
    Host,
}

/// Why something failed. It prints in the style of rustc, with source snippets.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    diagnostic: Diagnostic,
    fault: Option<Box<Finding>>,
    mismatch: Option<Box<Mismatch>>,
}

/// The part of a job file that something was read from. What the API built has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Site(pub(crate) Option<(Arc<SourceFile>, Range<usize>)>);

impl Site {
    /// The name of the file, and the line.
    pub(crate) fn place(&self) -> Option<(&str, u32)> {
        let (file, span) = self.0.as_ref()?;
        Some((&file.name, file.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() as u32 + 1))
    }
}

impl Error {
    /// Whose problem it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause in one line, without snippets or notes.
    pub fn message(&self) -> &str {
        self.diagnostic.title()
    }

    /// The file and line that the error is about.
    pub fn location(&self) -> Option<(&str, u32)> {
        self.diagnostic.location()
    }

    /// The details, if the guest faulted.
    pub fn fault(&self) -> Option<&Finding> {
        self.fault.as_deref()
    }

    /// The details, if a result is wrong.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.mismatch.as_deref()
    }

    /// The whole message, with ANSI colours if `colour` is set.
    pub fn render(&self, colour: bool) -> String {
        self.diagnostic.render(colour)
    }

    pub(crate) fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        Self { kind, diagnostic, fault: None, mismatch: None }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::assembly(Diagnostic::error(message))
    }

    // Not `From`, which would make the front end's type a part of this API.
    pub(crate) fn assembly(diagnostic: Diagnostic) -> Self {
        Self::new(ErrorKind::Input, diagnostic)
    }

    pub(crate) fn host(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Host, Diagnostic::error(cause.to_string()))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, Diagnostic::error("the run was cancelled"))
    }

    pub(crate) fn io(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::input(format!("cannot {verb} `{}`: {cause}", path.display()))
    }

    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::assembly(Diagnostic::error(format!("unknown {what} `{name}`")).suggest(name, known))
    }

    pub(crate) fn faulted(fault: Finding) -> Self {
        let error = Self::new(ErrorKind::Fault, fault.diagnostic.clone());
        Self { fault: Some(Box::new(fault)), ..error }
    }

    pub(crate) fn mismatched(mismatch: Mismatch, diagnostic: Diagnostic) -> Self {
        Self { mismatch: Some(Box::new(mismatch)), ..Self::new(ErrorKind::Mismatch, diagnostic) }
    }

    /// Points at `site`, unless the error already has a more exact place.
    pub(crate) fn at(mut self, site: &Site) -> Self {
        if let (Some((file, span)), None) = (&site.0, self.location()) {
            self.diagnostic = self.diagnostic.in_text(&file.name, &file.text, span.clone());
        }
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.diagnostic = self.diagnostic.note(note);
        self
    }

    /// Adds a note to the message, and to the fault's own.
    pub(crate) fn note_on_fault(mut self, note: String) -> Self {
        if let Some(fault) = &mut self.fault {
            fault.notes.push(note.clone());
            fault.diagnostic = fault.diagnostic.clone().note(&note);
        }
        self.note(note)
    }

    /// Shows the store that gave a wrong result.
    pub(crate) fn stored_at(mut self, sources: &SourceMap, origin: OriginId, who: ContextId, label: String) -> Self {
        if let Some(wrong) = &mut self.mismatch {
            let place = sources.origin(origin);
            (wrong.file, wrong.line) = (Some(sources.file(place).name.clone()), Some(place.line));
            wrong.worker = who.as_worker().map(|worker| worker as u8);
        }
        self.diagnostic = self.diagnostic.labelled(sources, origin, label);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.diagnostic = self.diagnostic.help(help);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

/// The same as `Display`, so that `unwrap` and `?` in a test show the snippet.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
