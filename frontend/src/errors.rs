//! Gathers errors, so that one run reports them all.

use crate::Diagnostic;
use crate::limits::ERRORS;

/// A macro can repeat one mistake for ever, and each error takes time to word.
const MOST_MET: usize = 10 * ERRORS;

/// The errors so far, each once.
#[derive(Default)]
pub(crate) struct Errors {
    found: Vec<Diagnostic>,
    met: usize,
}

impl Errors {
    /// Keeps `error`, unless there have been too many to go on. Then it gives them all.
    pub(crate) fn add(&mut self, error: Diagnostic) -> Result<(), Diagnostic> {
        for error in error.separated() {
            self.met += 1;
            if !self.found.iter().any(|known| (known.title(), known.location()) == (error.title(), error.location())) {
                self.found.push(error);
            }
        }
        if self.found.len() < ERRORS && self.met < MOST_MET { Ok(()) } else { self.check() }
    }

    /// The value of `result`, if it has one.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Result<Option<T>, Diagnostic> {
        result.map(Some).or_else(|error| self.add(error).map(|()| None))
    }

    /// All the errors, with one after which nothing more can be done.
    pub(crate) fn ending_in(&mut self, last: Diagnostic) -> Diagnostic {
        self.add(last).and_then(|()| self.check()).expect_err("an error has just been added")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Gives all the errors as one, if there are any: file by file, in the order of their lines.
    pub(crate) fn check(&mut self) -> Result<(), Diagnostic> {
        let mut found = std::mem::take(&mut self.found);
        let files: Vec<_> = found.iter().map(|error| error.location().map(|(file, _)| file.to_owned())).collect();
        found.truncate(ERRORS);
        found.sort_by_key(|error| {
            let (file, line) = error.location().unzip();
            (files.iter().position(|known| known.as_deref() == file), line)
        });
        found.into_iter().reduce(Diagnostic::followed_by).map_or(Ok(()), Err)
    }
}
