//! Why the debugger did not do what it was asked.

/// The debugger's error. It can go on after any of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The request makes no sense, for this reason.
    Request(String),
    /// A name means nothing here.
    Unknown {
        /// What it should have named.
        what: &'static str,
        /// The name.
        name: String,
        /// The names that would have done.
        known: Vec<String>,
    },
    /// The user stopped a search.
    Interrupted,
}

impl Refusal {
    pub(super) fn unknown(what: &'static str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Unknown { what, name: name.to_owned(), known: known.into_iter().map(|name| name.to_string()).collect() }
    }

    pub(super) fn diverged() -> Self {
        "the run went another way when it was repeated; this is a bug in ipujit, which `verify` may locate".into()
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Request(reason)
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        Self::Request(reason.to_owned())
    }
}
