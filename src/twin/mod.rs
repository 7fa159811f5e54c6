//! Checks assembly against the C++ that it stands in for.

mod choices;
mod compare;
mod discard;
mod generate;
mod hints;
mod range;
mod report;
mod save;
mod search;
mod sweep;
mod trial;
mod variety;

use std::path::PathBuf;
use std::sync::Arc;

pub use report::{Comparison, TwinReport, Verdict};

use crate::job::Callback;
use crate::{Assembler, Error, Result};

/// Compares each vertex that has both C++ and assembly, on inputs that are generated from the types of its fields.
///
/// [`Job::twin`](crate::Job::twin) does the same on the inputs of a job. The inputs are the same on every run.
#[derive(Clone)]
#[must_use = "it does nothing until it is run"]
pub struct Twin {
    assembler: Assembler,
    paths: Vec<PathBuf>,
    names: Vec<String>,
    hints: Option<PathBuf>,
    folder: Option<PathBuf>,
    progress: Option<Arc<Progress>>,
    cancel: Option<Callback<bool>>,
}

type Progress = dyn Fn(usize, usize) + Send + Sync;

impl Twin {
    /// A comparison of these C++ and assembly sources, and of those under these folders.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        Self {
            assembler: Assembler::new(),
            paths,
            names: vec![],
            hints: None,
            folder: None,
            progress: None,
            cancel: None,
        }
    }

    /// Uses the folders, definitions and architecture of `assembler`.
    pub fn assembler(self, assembler: Assembler) -> Self {
        Self { assembler, ..self }
    }

    /// Keeps to the classes whose names match this pattern, or another that is given. `*` stands for any text.
    pub fn name(mut self, pattern: impl Into<String>) -> Self {
        self.names.push(pattern.into());
        self
    }

    /// Reads a file of hints, which state relations between fields, and tolerances.
    pub fn hints(self, path: impl Into<PathBuf>) -> Self {
        Self { hints: Some(path.into()), ..self }
    }

    /// Saves each difference as a job in this folder.
    pub fn save_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Calls `callback` from any thread with the work done and the work in all, counted in sources and vertices.
    pub fn on_progress(self, callback: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(callback)), ..self }
    }

    /// Ends the run with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) once `wanted` returns true.
    pub fn cancel_when(self, wanted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancel: Some(Callback(Arc::new(wanted))), ..self }
    }

    /// Runs on all cores. The result is an error only if the input is bad or the run is cancelled.
    pub fn run(&self) -> Result<TwinReport> {
        sweep::run(self)
    }
}

impl std::fmt::Debug for Twin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Twin").field("paths", &self.paths).field("names", &self.names).finish_non_exhaustive()
    }
}

/// Spaces count in neither a pattern nor a name.
fn pattern(text: &str) -> Result<glob::Pattern> {
    glob::Pattern::new(&text.replace(' ', ""))
        .map_err(|cause| Error::input(format!("`{text}` is no pattern: {}", cause.msg)))
}

fn matches(pattern: &glob::Pattern, name: &str) -> bool {
    pattern.matches(&name.replace(' ', ""))
}
