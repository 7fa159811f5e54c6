//! The steps of a whole program, after those of Poplar.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::Site;
use crate::{Job, Tensor, Vertex};

/// One step of a job: a compute set, an exchange between tiles, or control over other steps. Every tile finishes a
/// step before any begins the next.
///
/// Clones are cheap, and are the same step: they share their vertices' state and their planning.
///
/// ```
/// use ipujit::{Field, Step, Vertex};
///
/// let halo = Step::copy([("u[:-1, -2]", "u[1:, 0]"), ("u[1:, 1]", "u[:-1, -1]")]);
/// let smooth = Step::execute([Vertex::multi("smooth", [Field::span("u")])]);
/// let program = Step::repeat(100, [halo, smooth]);
/// ```
#[derive(Clone, Debug)]
#[must_use = "a step does nothing until it is added to a job"]
pub struct Step {
    pub(crate) action: Arc<Action>,
    pub(crate) name: Option<String>,
    pub(crate) site: Site,
}

#[derive(Debug)]
pub(crate) enum Action {
    Execute(Vec<Vertex>),
    Copy(Vec<Transfer>),
    Repeat(u64, Vec<Step>),
    If {
        condition: Part,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    While {
        before: Vec<Step>,
        condition: Part,
        body: Vec<Step>,
    },
    /// What the host wrote to a tensor between two runs, on one tile or on all.
    Write {
        tensor: usize,
        tile: Option<usize>,
        data: Tensor,
    },
}

/// A tensor's name, perhaps with a subscript as in NumPy.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) text: String,
    pub(crate) site: Site,
}

#[derive(Debug)]
pub(crate) struct Transfer {
    pub(crate) from: Part,
    pub(crate) to: Part,
}

impl Part {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), site: Site::default() }
    }
}

impl Step {
    /// A compute set. Each vertex runs on every tile, unless it [names some](Vertex::on_tiles). The worker vertices of
    /// a tile run side by side.
    pub fn execute(vertices: impl IntoIterator<Item = Vertex>) -> Self {
        Self::new(Action::Execute(vertices.into_iter().collect()))
    }

    /// Copies from the first of each pair to the second, on whichever tiles they lie. Both are slices of whole tensors,
    /// written as in NumPy, and the first is broadcast as in NumPy. All reads come before all writes.
    pub fn copy(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let transfers = pairs.into_iter().map(|(from, to)| Transfer { from: Part::new(from), to: Part::new(to) });
        Self::new(Action::Copy(transfers.collect()))
    }

    /// Goes through `steps` so many `times`.
    pub fn repeat(times: u64, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new(Action::Repeat(times, steps.into_iter().collect()))
    }

    /// Poplar's `If`. The `condition` is one integer or Boolean element, such as `"flag"` or `"flags[2]"`, and holds
    /// unless it is zero.
    pub fn branch(
        condition: impl Into<String>,
        then: impl IntoIterator<Item = Step>,
        otherwise: impl IntoIterator<Item = Step>,
    ) -> Self {
        let (then, otherwise) = (then.into_iter().collect(), otherwise.into_iter().collect());
        Self::new(Action::If { condition: Part::new(condition), then, otherwise })
    }

    /// Poplar's `RepeatWhileTrue`: runs `before`, ends unless the [`condition`](Step::branch) holds, runs `body`, and
    /// starts again. [`Job::max_trips`] bounds it.
    pub fn repeat_while(
        before: impl IntoIterator<Item = Step>,
        condition: impl Into<String>,
        body: impl IntoIterator<Item = Step>,
    ) -> Self {
        let (before, body) = (before.into_iter().collect(), body.into_iter().collect());
        Self::new(Action::While { before, condition: Part::new(condition), body })
    }

    /// What profiles and messages call it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(crate) fn new(action: Action) -> Self {
        Self { action: Arc::new(action), name: None, site: Site::default() }
    }

    /// The vertices of `steps` and of the steps within them, in order. Those of a step's clones come once.
    pub(crate) fn vertices(steps: &[Self]) -> Vec<&Vertex> {
        let (mut vertices, mut seen) = (Vec::new(), HashSet::new());
        let mut pending: Vec<_> = steps.iter().rev().collect();
        while let Some(step) = pending.pop() {
            match &*step.action {
                _ if Arc::strong_count(&step.action) > 1 && !seen.insert(Arc::as_ptr(&step.action)) => {}
                Action::Execute(set) => vertices.extend(set),
                Action::Repeat(_, body) => pending.extend(body.iter().rev()),
                Action::If { then: first, otherwise: second, .. }
                | Action::While { before: first, body: second, .. } => {
                    pending.extend(first.iter().chain(second).rev());
                }
                Action::Copy(_) | Action::Write { .. } => {}
            }
        }
        vertices
    }
}

/// A compute set of one vertex.
impl From<Vertex> for Step {
    fn from(vertex: Vertex) -> Self {
        Self { site: vertex.site.clone(), ..Self::execute([vertex]) }
    }
}

impl Job {
    pub(crate) fn vertices(&self) -> Vec<&Vertex> {
        Step::vertices(&self.steps)
    }
}
