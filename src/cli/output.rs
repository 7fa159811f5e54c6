//! Writing to the terminal and to files. Results go to standard output, and problems to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::{Group, Level, Renderer};

use super::Status;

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
            Self::Command(message) => {
                (Renderer::styled().render(&[Group::with_title(Level::ERROR.primary_title(message))]), Status::BadInput)
            }
        };
        complain(message);
        status
    }
}

/// Prints `text` as whole lines. A reader that has gone away is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{}", text.to_string().trim_end_matches('\n')) {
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

/// `1 tile`, `2 tiles`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
