//! Reports of what a kernel did wrong: faults, and the sanitizer's findings.

use std::fmt;

use ipujit_frontend::Diagnostic;
use ipujit_inspect::NamedRegion;
use ipujit_ir::{Mode, OriginId, Program, SourceKind, counted, reachable};
use ipujit_tile::{Code, Fault, FaultKind};
use serde::Serialize;

use crate::error::Site;
use crate::layout::{Call, Layout};
use crate::plan::{Condition, Plan};
use crate::{Job, VertexKind};

/// An address this close to zero, on either side, is more likely an offset from nothing than from a tensor.
const NEAR_ZERO: u32 = 0x10000;

/// The kind of the one fault that is no instruction's.
pub(crate) const TRIP_LIMIT: &str = "trip-limit";

/// A fault, or a mistake that the sanitizer found. It prints with its source snippet.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The class of problem, such as `misaligned` or `race`. Later releases may add more.
    pub kind: String,
    /// What happened.
    pub message: String,
    /// The file that holds the instruction.
    pub file: Option<String>,
    /// The line of the instruction.
    pub line: Option<u32>,
    /// The worker that ran it, or none for the supervisor.
    pub worker: Option<u8>,
    /// The first tile on which it happened.
    pub tile: usize,
    /// The memory concerned.
    pub address: Option<u32>,
    /// The tensor that holds `address`, or is nearest to it.
    pub tensor: Option<String>,
    /// The row-major index of `address` in the tile's part of that tensor. It may lie outside.
    pub element: Option<i64>,
    /// How often it happened, over all tiles, in the first layout that showed it.
    pub count: u64,
    /// The [placement](Job::placement) under which it first happened, if not the usual one.
    pub placement: Option<u64>,
    /// Whether it is arithmetic on undefined data whose result nothing used, which matters only if traps are on.
    pub dropped: bool,
    /// Where bad data came from, and other context.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) is_in_cpp: bool,
    #[serde(skip)]
    pub(crate) diagnostic: Diagnostic,
}

impl Finding {
    /// The whole message, with ANSI colours if `colour` is set.
    pub fn render(&self, colour: bool) -> String {
        self.diagnostic.render(colour)
    }

    pub(crate) fn of_fault(fault: Fault, call: Call, job: &Job, layout: &Layout, tile: usize) -> Self {
        let program = job.program.ir();
        let (origin, address) = (fault.origin(program), fault.kind.address());
        let place = origin.map(|origin| program.sources.origin(origin));
        let is_access = !matches!(fault.kind, FaultKind::InvalidPc { .. } | FaultKind::MissingSymbol { .. });
        let accessed = address.filter(|_| is_access);
        let is_null = accessed.is_some_and(|address| address.cast_signed().unsigned_abs() < NEAR_ZERO);
        let near = accessed.filter(|_| !is_null).and_then(|address| Some((address, nearest_tensor(layout, address)?)));
        let mut notes = Vec::from_iter(near.map(|(address, tensor)| describe(address, tensor)));
        let wrong_kind = wrong_kind(&job.program.code, call).filter(|_| fault.context.mode() == first_mode(call.kind));
        notes.extend(wrong_kind.or_else(|| is_null.then(|| null_note(fault.context.mode()))));
        if matches!(fault.kind, FaultKind::UnsupportedSync | FaultKind::UnsupportedExchange) {
            notes.push(
                "move data between tiles with a `copy` step of the job; they also wait for each other between steps"
                    .into(),
            );
        }
        if fault.kind == FaultKind::StepLimit {
            notes.push(step_limit_note(job));
        }
        let message = fault.message(program);
        let finding = Self {
            kind: fault.kind.name().to_owned(),
            diagnostic: Diagnostic::error(&message),
            message,
            file: place.map(|place| program.sources.file(place).name.clone()),
            line: place.map(|place| place.line),
            worker: fault.context.as_worker().map(|worker| worker as u8),
            tile,
            address,
            tensor: near.map(|(_, tensor)| tensor.name.clone()),
            element: near.map(|(address, tensor)| tensor.element_at(address)),
            count: 1,
            placement: job.placement,
            dropped: false,
            is_in_cpp: false,
            notes,
        };
        finding.with_snippet(origin, job)
    }

    pub(crate) fn of_sanitizer(found: ipujit_inspect::Finding, job: &Job, tile: usize) -> Self {
        let finding = Self {
            kind: found.kind.to_string(),
            diagnostic: Diagnostic::warning(&found.message),
            message: found.message,
            file: Some(found.file),
            line: Some(found.line),
            worker: found.worker,
            tile,
            address: found.address,
            tensor: found.tensor,
            element: found.element,
            count: found.count,
            placement: job.placement,
            dropped: found.is_dropped,
            is_in_cpp: false,
            notes: found.notes,
        };
        finding.with_snippet(Some(found.origin), job)
    }

    pub(crate) fn of_endless_loop(condition: &Condition, plan: &Plan, job: &Job) -> Self {
        let note = format!("the limit is {} trips for all loops of a run; `--max-trips` changes it", job.max_trips);
        let headline = Diagnostic::error("the loop reached the limit on trips");
        Self::in_job(TRIP_LIMIT, headline, &plan.labels[condition.label].site, note, job, condition.tile)
    }

    /// A finding about a step or a tensor, and not about an instruction.
    pub(crate) fn in_job(kind: &str, headline: Diagnostic, site: &Site, note: String, job: &Job, tile: usize) -> Self {
        let placed = site
            .0
            .iter()
            .fold(headline, |headline, (file, span)| headline.in_text(&file.name, &file.text, span.clone()));
        Self {
            tile,
            placement: job.placement,
            notes: vec![note.clone()],
            ..Self::of_diagnostic(kind, placed.note(note))
        }
    }

    pub(crate) fn of_allowance(warning: Diagnostic) -> Self {
        Self::of_diagnostic("unused-allowance", warning)
    }

    fn of_diagnostic(kind: &str, warning: Diagnostic) -> Self {
        let (file, line) = warning.location().map(|(file, line)| (file.to_owned(), line)).unzip();
        let (kind, message) = (kind.to_owned(), warning.title().to_owned());
        let (worker, address, tensor, element, placement, notes) = Default::default();
        let diagnostic = warning.code(&kind);
        Self {
            kind,
            message,
            file,
            line,
            worker,
            tile: 0,
            address,
            tensor,
            element,
            count: 1,
            placement,
            dropped: false,
            is_in_cpp: false,
            notes,
            diagnostic,
        }
    }

    /// A finding in C++, with no place yet.
    #[cfg(feature = "cpp")]
    pub(crate) fn of_cpp(kind: &str, diagnostic: Diagnostic, job: &Job, tile: usize) -> Self {
        Self {
            kind: kind.to_owned(),
            message: diagnostic.title().to_owned(),
            diagnostic,
            file: None,
            line: None,
            worker: None,
            tile,
            address: None,
            tensor: None,
            element: None,
            count: 1,
            placement: job.placement,
            dropped: false,
            is_in_cpp: true,
            notes: vec![],
        }
    }

    pub(crate) fn with_snippet(self, origin: Option<OriginId>, job: &Job) -> Self {
        let mut who = self.worker.map_or("the supervisor".to_owned(), |worker| format!("worker {worker}"));
        if job.tiles > 1 {
            who += &format!(" of tile {}", self.tile);
        }
        if self.count > 1 {
            who += &format!(", the first of {} times", self.count);
        }
        let headline = self.diagnostic.code(&self.kind);
        let placed = match origin {
            Some(origin) => headline.labelled(&job.program.ir().sources, origin, who),
            None => headline.note(format!("in {who}")),
        };
        let instruction = origin.and_then(|origin| instruction_note(job.program.ir(), origin));
        let level = self
            .dropped
            .then(|| "the result is dropped, so this matters only if floating-point traps are on".to_owned());
        let placement = self.placement.map(placement_note);
        Self {
            diagnostic: instruction
                .iter()
                .chain(&self.notes)
                .chain(&level)
                .chain(&placement)
                .fold(placed, Diagnostic::note),
            ..self
        }
    }
}

/// A line of C++ does not show which of its instructions is meant.
fn instruction_note(program: &Program, origin: OriginId) -> Option<String> {
    let is_compiled = program.sources.file(program.sources.origin(origin)).kind == SourceKind::Compiled;
    let bundle = program.bundles.iter().filter(|_| is_compiled).find(|bundle| bundle.origin() == origin)?;
    let texts = bundle.main.iter().map(|main| &*main.text).chain(bundle.aux.iter().map(|aux| &*aux.text));
    let function = program.function_at(bundle.address())?;
    let (text, offset) = (texts.collect::<Vec<_>>().join(" ; "), bundle.address() - function.address);
    Some(format!("the instruction is `{text}`, at `{}+{offset:#x}`", function.name))
}

pub(crate) fn step_limit_note(job: &Job) -> String {
    format!("the limit is {} steps for each launch; `--max-steps` changes it", job.max_steps)
}

pub(crate) fn placement_note(seed: u64) -> String {
    format!("this is placement {seed}; `--placement {seed}` repeats it")
}

fn null_note(mode: Mode) -> String {
    let stack = if mode == Mode::Worker { " (a worker is given no `$sp`)" } else { "" };
    format!("the address is near 0: a register may never have been set{stack}, or the vertex state may lack a field")
}

/// The mode of the context that runs the entry of a vertex.
fn first_mode(kind: VertexKind) -> Mode {
    if kind == VertexKind::Supervisor { Mode::Supervisor } else { Mode::Worker }
}

/// Advice, if the entry was assembled for another mode than the vertex runs it in.
fn wrong_kind(code: &Code, call: Call) -> Option<String> {
    let program = code.program();
    let name = &program.entries().find(|symbol| symbol.address == call.entry)?.name;
    let entry = program.bundle_at(call.entry)?;
    let (mode, launched) = (program.bundles[entry].mode, first_mode(call.kind));
    // Code from before the mode directives is all assembled for workers, whoever it is for.
    let suits_launch = |index: usize| {
        code.is_legal(index as u32, launched) && !code.is_legal(index as u32, program.bundles[index].mode)
    };
    (mode != launched && !reachable(program, entry).into_iter().any(suits_launch)).then(|| match mode {
        Mode::Supervisor => format!("`{name}` is supervisor code; set kind = \"supervisor\""),
        Mode::Worker => format!("`{name}` is worker code; set kind = \"worker\" or \"multi\""),
    })
}

pub(crate) fn nearest_tensor(layout: &Layout, address: u32) -> Option<&NamedRegion> {
    layout.tensors().min_by_key(|tensor| tensor.distance_to(address))
}

pub(crate) fn describe(address: u32, tensor: &NamedRegion) -> String {
    let (name, start, end) = (&tensor.name, tensor.address, tensor.address + tensor.bytes);
    let relation = match address {
        _ if address < start => format!("{} before the nearest tensor", counted(start - address, "byte")),
        _ if address >= end => format!("{} past the nearest tensor", counted(address - end, "byte")),
        _ => format!("in element {} of a tensor", tensor.element_at(address)),
    };
    format!("{address:#x} is {relation}, `{name}` at {start:#x}..{end:#x}")
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

/// The same as `Display`, so that a failed assertion shows the snippet.
impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
