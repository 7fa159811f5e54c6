//! Writing to the terminal and to files. Results go to standard output, and problems to standard error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{Group, Level, Renderer};
use ipujit_ir::printable;

use super::Status;
use super::signals::uninterrupted;

/// What a command returns.
pub(crate) type Outcome = Result<Status, Failure>;

/// Why a command stopped early.
pub(crate) enum Failure {
    Library(ipujit::Error),
    Command(String),
}

impl From<ipujit::Error> for Failure {
    fn from(error: ipujit::Error) -> Self {
        Self::Library(error)
    }
}

impl Failure {
    pub(super) fn report(self) -> Status {
        let (message, status) = match self {
            Self::Library(error) => (error.render(true), Status::of(&error)),
            Self::Command(message) => (
                Renderer::styled().render(&[Group::with_title(Level::ERROR.primary_title(printable(&message)))]),
                Status::BadInput,
            ),
        };
        complain(message);
        status
    }
}

/// Prints `text` as whole lines. A reader that has gone away is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Failure> {
    print_long(text.to_string().trim_end_matches('\n'))
}

/// Prints `text` and a newline, without ever holding all of it.
pub(super) fn print_long(text: impl Display) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Command(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Prints a coloured message on standard error; the colours are dropped unless that is a terminal.
pub(super) fn complain(message: impl Display) {
    // There is nowhere left to report a failure to do so.
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub(super) fn warn(program: &ipujit::Program) {
    program.warnings(true).for_each(|warning| complain(warning + "\n"));
}

/// Replaces `path` in one step, so that it is never half written.
pub(super) fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    let contents = contents.as_ref();
    let write = || {
        // A device or a link must be written through, not replaced.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return fs::write(path, contents);
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        uninterrupted(|| {
            let mut staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            staged.write_all(contents)?;
            Ok(staged.persist(path).map(drop)?)
        })
    };
    write().map_err(|cause: io::Error| Failure::Command(format!("cannot write `{}`: {cause}", path.display())))
}

/// `1 tile`, `1,472 tiles`.
pub(crate) fn tally(count: impl TryInto<u64>, noun: &str) -> String {
    ipujit_ir::counted(indicatif::HumanCount(count.try_into().unwrap_or(u64::MAX)), noun)
}
