//! Steps, checked and turned into addresses. All mistakes in them are found here, before anything runs.

mod compute;
mod exchange;
mod runs;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use compute::ComputeSet;
pub(crate) use exchange::{Exchange, Port};
use ipujit_inspect::StepKind;

use crate::error::Site;
use crate::job::{Action, Part};
use crate::layout::Chip;
use crate::limits::MAX_NESTING;
use crate::tensor::{Excess, View};
use crate::{DType, Error, Job, Result, Step, Tensor};

/// The most entries or tensors that the default name of a step lists.
const LISTED: usize = 3;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) nodes: Vec<Arc<Node>>,
    /// One for each step that takes time of its own.
    pub(crate) labels: Vec<Label>,
}

#[derive(Debug)]
pub(crate) struct Label {
    pub(crate) kind: StepKind,
    pub(crate) name: String,
    pub(crate) site: Site,
}

/// A step. Each `usize` is the position of its label.
#[derive(Debug)]
pub(crate) enum Node {
    Execute(usize, ComputeSet),
    Copy(usize, Exchange),
    Repeat { times: u64, body: Vec<Arc<Node>>, length: Option<u64> },
    If { condition: Condition, then: Vec<Arc<Node>>, otherwise: Vec<Arc<Node>> },
    While { before: Vec<Arc<Node>>, condition: Condition, body: Vec<Arc<Node>> },
    Write { tensor: usize, tile: Option<usize>, data: Tensor },
}

/// The element that decides a branch or a loop.
#[derive(Debug)]
pub(crate) struct Condition {
    pub(crate) label: usize,
    pub(crate) tile: usize,
    pub(crate) addresses: Range<u32>,
}

impl Plan {
    /// Plans `steps`, and adds the state of their vertices to `chip`.
    pub(crate) fn new(steps: &[Step], job: &Job, chip: &mut Chip) -> Result<Self> {
        let mut planner = Planner { job, chip, plan: Self::default(), planned: HashMap::new(), pieces: 0 };
        let nodes = planner.sequence(steps, 0)?;
        Ok(Self { nodes, ..planner.plan })
    }

    pub(crate) fn has_copies(&self) -> bool {
        self.labels.iter().any(|label| label.kind == StepKind::Copy)
    }
}

/// How many compute sets and copies `nodes` go through, unless data decides.
pub(crate) fn length(nodes: &[Arc<Node>]) -> Option<u64> {
    nodes.iter().try_fold(0u64, |total, node| match **node {
        Node::Execute(..) | Node::Copy(..) | Node::Write { .. } => total.checked_add(1),
        Node::Repeat { length, .. } => total.checked_add(length?),
        Node::If { .. } | Node::While { .. } => None,
    })
}

struct Planner<'a> {
    job: &'a Job,
    chip: &'a mut Chip,
    plan: Plan,
    /// The steps that have clones.
    planned: HashMap<*const Action, Arc<Node>>,
    /// The pieces of all copies so far.
    pieces: usize,
}

impl Planner<'_> {
    fn sequence(&mut self, steps: &[Step], depth: usize) -> Result<Vec<Arc<Node>>> {
        steps.iter().map(|step| self.once(step, depth).map_err(|error| error.at(&step.site))).collect()
    }

    fn once(&mut self, step: &Step, depth: usize) -> Result<Arc<Node>> {
        if depth > MAX_NESTING {
            return Err(Error::input(format!("steps are nested too deeply; the limit is {MAX_NESTING}")));
        }
        if let Some(node) = self.planned.get(&Arc::as_ptr(&step.action)) {
            return Ok(node.clone());
        }
        let node = Arc::new(self.node(step, depth + 1)?);
        self.planned.insert(Arc::as_ptr(&step.action), node.clone());
        Ok(node)
    }

    fn node(&mut self, step: &Step, depth: usize) -> Result<Node> {
        Ok(match &*step.action {
            Action::Execute(vertices) => {
                let name = listed(vertices.iter().map(|vertex| vertex.entry.as_str()));
                Node::Execute(
                    self.label(step, StepKind::Execute, name),
                    ComputeSet::new(vertices, self.job, self.chip)?,
                )
            }
            Action::Copy(transfers) => {
                let name = format!("to {}", listed(transfers.iter().map(|transfer| transfer.to.tensor())));
                let exchange = Exchange::new(transfers, self.job, self.chip, &mut self.pieces)?;
                Node::Copy(self.label(step, StepKind::Copy, name), exchange)
            }
            &Action::Repeat(times, ref body) => {
                let body = self.sequence(body, depth)?;
                Node::Repeat { times, length: length(&body).and_then(|length| length.checked_mul(times)), body }
            }
            Action::If { condition, then, otherwise } => Node::If {
                condition: self.condition(step, StepKind::If, condition)?,
                then: self.sequence(then, depth)?,
                otherwise: self.sequence(otherwise, depth)?,
            },
            Action::While { before, condition, body } => Node::While {
                before: self.sequence(before, depth)?,
                condition: self.condition(step, StepKind::While, condition)?,
                body: self.sequence(body, depth)?,
            },
            &Action::Write { tensor, tile, ref data } => Node::Write { tensor, tile, data: data.clone() },
        })
    }

    fn label(&mut self, step: &Step, kind: StepKind, default: String) -> usize {
        self.plan.labels.push(Label { kind, name: step.name.clone().unwrap_or(default), site: step.site.clone() });
        self.plan.labels.len() - 1
    }

    fn condition(&mut self, step: &Step, kind: StepKind, part: &Part) -> Result<Condition> {
        let ((tensor, view), text) = (part.find(self.job, self.chip)?, &part.text);
        let dtype = self.job.tensors[tensor].1.form.dtype;
        if view.len() != 1 || matches!(dtype, DType::F16 | DType::F32) {
            let message = format!("a condition is one integer or Boolean, but `{text}` is {dtype}{:?}", view.shape());
            return Err(Error::input(message).at(&part.site));
        }
        let shard = self.chip.mappings[tensor].holding(view.offset);
        let (tile, offset) = (shard.tile, (view.offset - shard.elements.start) * dtype.size());
        let address = self.chip.region(tensor, tile).address + offset as u32;
        Ok(Condition {
            label: self.label(step, kind, text.clone()),
            tile,
            addresses: address..address + dtype.size() as u32,
        })
    }
}

impl Part {
    /// The name, without the subscript.
    fn tensor(&self) -> &str {
        self.text.split('[').next().unwrap_or_default().trim()
    }

    /// The index of the tensor, and the elements of the whole of it that are meant.
    fn find(&self, job: &Job, chip: &Chip) -> Result<(usize, View)> {
        let tensor = chip.tensor(self.tensor()).map_err(|error| error.at(&self.site))?;
        let (name, buffer) = &job.tensors[tensor];
        let subscript = self.text.split_once('[').map_or(Some(""), |(_, rest)| rest.trim_end().strip_suffix(']'));
        let view = subscript
            .ok_or("the `]` is missing".to_owned())
            .and_then(|text| View::new(&buffer.form.shape, text, Excess::Refused));
        let bad = |why| Error::input(format!("in `{}`, {why}", self.text)).at(&self.site);
        Ok((tensor, view.map_err(|why| bad(why).note(format!("`{name}` is {}", buffer.form)))?))
    }
}

/// The first few different names.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut found = Vec::new();
    for name in names {
        match found.len() {
            _ if found.contains(&name) => {}
            LISTED => return found.join(", ") + ", ...",
            _ => found.push(name),
        }
    }
    found.join(", ")
}
