//! What comparing vertices with their twins showed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::discard::Discard;
use crate::{Error, Finding};

/// How a vertex's assembly compared with its C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The results matched on every legal input, and assembly that did nothing, or ignored its data, would not have.
    Agreed,
    /// On a legal input, a result differs or the assembly faults.
    Differed,
    /// Nothing was shown.
    NotExercised,
}

impl Verdict {
    /// Its name in JSON: `agreed`, `differed` or `not-exercised`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agreed => "agreed",
            Self::Differed => "differed",
            Self::NotExercised => "not-exercised",
        }
    }
}

/// One vertex, compared with its twin.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the class, or the entry if it has none.
    pub name: String,
    /// The outcome.
    pub verdict: Verdict,
    /// Why, in one line.
    pub reason: String,
    /// The inputs on which they agreed.
    pub inputs: usize,
    /// How many other inputs showed nothing, for each cause.
    pub discarded: BTreeMap<String, usize>,
    /// Whether they agreed on those with no need of a tolerance.
    pub exact: bool,
    /// Whether the C++ was compiled without `__IPU__`. Otherwise it may share builtins and their mistakes.
    pub portable: bool,
    /// The job that shows the difference, if one was saved.
    pub job: Option<PathBuf>,
    /// What the sanitizer found in the assembly.
    pub findings: Vec<Finding>,
    /// The difference or the fault in full.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// The comparisons of a run of `twin`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct TwinReport {
    /// Each vertex, by name.
    pub vertices: Vec<Comparison>,
    /// The sources that could not be used.
    #[serde(serialize_with = "messages")]
    pub errors: Vec<Error>,
    /// The patterns in the hints that match no class of the sources. Each is misspelt, or meant for other sources.
    pub unmatched_hints: Vec<String>,
}

impl TwinReport {
    /// The number of vertices with this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.vertices.iter().filter(|vertex| vertex.verdict == verdict).count()
    }

    /// Whether some vertex agreed, and there is no difference, finding or unusable source.
    pub fn is_clean(&self) -> bool {
        let is_sound = |vertex: &Comparison| vertex.verdict != Verdict::Differed && vertex.findings.is_empty();
        self.count(Verdict::Agreed) > 0 && self.vertices.iter().all(is_sound) && self.errors.is_empty()
    }
}

impl Comparison {
    pub(crate) fn not_exercised(name: &str, reason: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            verdict: Verdict::NotExercised,
            reason: reason.into(),
            inputs: 0,
            discarded: BTreeMap::new(),
            exact: true,
            portable: false,
            job: None,
            findings: vec![],
            error: None,
        }
    }

    /// Counts an input on which they agreed.
    pub(crate) fn agree(&mut self, is_exact: bool) {
        (self.inputs, self.exact) = (self.inputs + 1, self.exact && is_exact);
        if self.verdict != Verdict::Differed {
            let how = if self.exact { "exactly" } else { "within the tolerance" };
            (self.verdict, self.reason) =
                (Verdict::Agreed, format!("{how}, on {}", ipujit_ir::counted(self.inputs, "input")));
        }
    }

    /// Counts an input that showed nothing. The first gives the reason, until another shows more.
    pub(super) fn discard(&mut self, discard: &Discard) {
        *self.discarded.entry(discard.cause().to_owned()).or_default() += 1;
        if self.reason.is_empty() {
            self.reason = discard.reason();
        }
    }

    pub(crate) fn differ(&mut self, error: Error) {
        let prefix = if error.fault().is_some() { "the assembly faults: " } else { "" };
        (self.verdict, self.reason) = (Verdict::Differed, format!("{prefix}{}", error.message()));
        self.error = Some(error);
    }
}

fn messages<S: serde::Serializer>(errors: &[Error], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(errors.iter().map(|error| {
        let (file, line) = error.location().unzip();
        serde_json::json!({ "message": error.message(), "file": file, "line": line })
    }))
}
