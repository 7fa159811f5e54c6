//! A debugger that goes both ways through the run of one tile.
//!
//! The job is run once at full speed, onto a tape. A timeline then interprets any stretch of it again, so the
//! run itself carries no instrumentation.

mod explain;
mod expression;
mod points;
mod prompt;
mod refusal;
mod subject;
mod tape;
mod timeline;
mod trail;

use std::collections::BTreeMap;
use std::sync::Arc;

use ipujit_ir::OriginId;
use ipujit_tile::{Code, ContextId};

pub use self::explain::LastStore;
use self::expression::{Expr, View};
use self::points::{Lookout, Point, Pursuit, Trigger};
pub use self::prompt::Reply;
pub use self::refusal::Refusal;
use self::subject::Subject;
use self::tape::Tape;
pub use self::tape::{Recorder, Rerun};
use self::timeline::{Hit, Timeline};
use crate::{NamedRegion, Number};

/// A way to move through the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// To a breakpoint or watchpoint.
    Continue,
    /// One bundle of the current context.
    Step,
    /// The same, with a call as one bundle.
    Next,
    /// Out of the current call.
    Finish,
}

/// Where the debugger stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// How many bundles have run.
    pub step: u64,
    /// The current context.
    pub context: ContextId,
    /// Its next instruction, unless it is not running.
    pub origin: Option<OriginId>,
    /// The numbers of the points that the last motion stopped for.
    pub points: Vec<usize>,
    /// Whether the run is over.
    pub is_at_end: bool,
}

/// The value of an expression, as the tile would hold it.
pub struct Reading {
    /// The kind of its elements, if that is known.
    pub number: Option<Number>,
    /// The size of each.
    pub element_bytes: usize,
    /// The extent of each axis.
    pub shape: Vec<usize>,
    /// The elements.
    pub bytes: Vec<u8>,
}

/// One tile's run, and a place in it.
pub struct Debugger {
    subject: Subject,
    timeline: Timeline,
    points: BTreeMap<usize, Point>,
    points_made: usize,
    focus: ContextId,
    /// What the last motion stopped for, if for anything.
    hit: Option<Hit>,
    /// Until it has, a breakpoint on the very first bundle is still ahead.
    has_moved: bool,
}

impl Debugger {
    /// Runs `job` once, and stands before its first bundle. `code` and `regions` are what it loads into the tile.
    pub fn new(code: Arc<Code>, regions: &[NamedRegion], job: Box<dyn Rerun>) -> Result<Self, Refusal> {
        let (subject, timeline) = (Subject::new(code.clone(), regions), Timeline::new(code, Tape::record(job)?));
        let (points, focus) = (BTreeMap::new(), ContextId::SUPERVISOR);
        let mut debugger = Self { subject, timeline, points, points_made: 0, focus, hit: None, has_moved: false };
        debugger.refocus();
        Ok(debugger)
    }

    /// Adds a breakpoint, given as `LOCATION [worker N | supervisor] [if CONDITION]`, and gives its number.
    pub fn break_at(&mut self, request: &str) -> Result<usize, Refusal> {
        let (location, context, condition) = split_request(request)?;
        let bundles =
            if location.is_empty() { vec![self.here()] } else { self.subject.locate(location, self.here())? };
        let condition = condition.map(|text| expression::parse(text, &self.subject, bundles[0])).transpose()?;
        Ok(self.add(request, Point::at(&bundles, &self.subject), context, condition))
    }

    /// Adds a watchpoint on memory or a register, with the same options. A register is the current context's.
    pub fn watch(&mut self, request: &str) -> Result<usize, Refusal> {
        let (target, mut context, condition) = split_request(request)?;
        let trigger = match self.parse(target)? {
            Expr::Registers(registers, lanes) => {
                context = context.or(Some(self.focus));
                Trigger::Writing(registers, lanes)
            }
            place => {
                let array = self.view().value(&place)?.into_array();
                let address = array.address.ok_or("only memory and whole registers can be watched")?;
                Trigger::Storing(address..address + array.bytes.len() as u32, array.lanes)
            }
        };
        let condition = condition.map(|text| self.parse(text)).transpose()?;
        Ok(self.add(request, Point::watching(trigger, &self.subject), context, condition))
    }

    /// Removes a breakpoint or a watchpoint.
    pub fn delete(&mut self, number: usize) -> Result<(), Refusal> {
        Ok(self.points.remove(&number).map(drop).ok_or_else(|| format!("there is no breakpoint {number}"))?)
    }

    /// Moves forward or back. It stops early at a point, and at either end of the run.
    pub fn go(&mut self, motion: Motion, is_forward: bool) -> Result<(), Refusal> {
        let depth = self.timeline.trail.of(self.focus).calls.depth();
        let below_depth = match motion {
            Motion::Continue => None,
            Motion::Step => Some(usize::MAX),
            Motion::Next => Some(depth + 1),
            Motion::Finish if depth == 0 => return Err(format!("{} is inside no call", self.focus).into()),
            Motion::Finish => Some(depth),
        };
        let is_waiting = is_forward && self.is_running(self.focus);
        let pursuit =
            below_depth.map(|below_depth| Pursuit { context: self.focus, below_depth, is_forward, is_waiting });
        let was_arrival = self.hit.is_some_and(|hit| hit.is_arrival);
        let passed = Some(self.timeline.step).filter(|_| self.has_moved && !was_arrival);
        let mut lookout = Lookout { subject: &self.subject, points: self.points.values().collect(), pursuit, passed };
        let found = match is_forward {
            true => self.timeline.search_forward(&mut lookout),
            false => self.timeline.search_back(0, &mut lookout, !was_arrival),
        };
        self.arrive(found)
    }

    /// Goes to where `step` bundles have run, or to the end if there are fewer.
    pub fn go_to(&mut self, step: u64) -> Result<(), Refusal> {
        let outcome = self.timeline.go_to(step.min(self.timeline.tape.end));
        self.arrive(outcome.map(|()| None))
    }

    /// Makes `context` the one that expressions and steps refer to, until the next motion ends.
    pub fn select(&mut self, context: ContextId) {
        self.focus = context;
    }

    /// Where it stands.
    pub fn position(&mut self) -> Position {
        let origin = self.is_running(self.focus).then(|| self.subject.program().bundles[self.here() as usize].origin());
        let points = self.stopping_points().into_iter().map(|(number, _)| number).collect();
        Position { step: self.timeline.step, context: self.focus, origin, points, is_at_end: self.timeline.is_at_end() }
    }

    /// The value of an expression, in the current context.
    pub fn evaluate(&self, expression: &str) -> Result<Reading, Refusal> {
        let mut array = self.view().value(&self.parse(expression)?)?.into_array();
        if array.lanes == crate::values::Lanes::of(ipujit_ir::Format::F8) {
            let mode = self.view().context.fpu.mode;
            array.bytes =
                array.bytes.chunks(1).flat_map(|lane| crate::values::float(lane, mode).to_le_bytes()).collect();
            array.lanes = crate::values::Lanes::SINGLES;
        }
        Ok(Reading {
            number: array.lanes.number,
            element_bytes: array.lanes.bytes,
            shape: array.shape,
            bytes: array.bytes.into(),
        })
    }

    fn add(&mut self, request: &str, mut point: Point, context: Option<ContextId>, condition: Option<Expr>) -> usize {
        (point.text, point.context, point.condition) = (request.trim().to_owned(), context, condition);
        self.points_made += 1;
        self.points.insert(self.points_made, point);
        self.points_made
    }

    fn arrive(&mut self, found: Result<Option<Hit>, Refusal>) -> Result<(), Refusal> {
        (self.hit, self.has_moved) = (found.clone().unwrap_or_default(), true);
        self.refocus();
        found.map(drop)
    }

    fn refocus(&mut self) {
        let next = self.timeline.run().next().map(|turn| turn.context);
        self.focus = next.or(self.timeline.trail.latest).unwrap_or(self.focus);
    }

    /// The points that hold at the place where the last motion found a hit, with any error in their conditions.
    fn stopping_points(&mut self) -> Vec<(usize, Option<Refusal>)> {
        let step = self.timeline.step;
        let mut run = self.timeline.run();
        let Some(turn) = run.next().filter(|_| self.hit.is_some_and(|hit| !hit.is_arrival)) else { return vec![] };
        let core = run.core(turn.context);
        let verdicts = self.points.iter().map(|(&number, point)| (number, point.applies(&self.subject, &core, step)));
        verdicts.filter(|(_, verdict)| *verdict != Ok(false)).map(|(number, verdict)| (number, verdict.err())).collect()
    }

    fn is_running(&mut self, context: ContextId) -> bool {
        self.timeline.run().is_live(context)
    }

    /// The next bundle of the current context.
    fn here(&self) -> u32 {
        self.timeline.tile.context(self.focus).pc
    }

    fn parse(&self, text: &str) -> Result<Expr, Refusal> {
        expression::parse(text, &self.subject, self.here())
    }

    fn view(&self) -> View<'_> {
        let tile = &self.timeline.tile;
        View {
            subject: &self.subject,
            context: tile.context(self.focus),
            shared: &tile.shared,
            step: self.timeline.step,
        }
    }
}

/// Splits `TARGET [worker N | thread N | supervisor] [if CONDITION]`.
fn split_request(request: &str) -> Result<(&str, Option<ContextId>, Option<&str>), Refusal> {
    fn before_last_word(text: &str) -> (&str, &str) {
        text.trim_end().rsplit_once(char::is_whitespace).unwrap_or(("", text.trim_end()))
    }
    let is_word = |at: usize| {
        request[..at].chars().next_back().is_none_or(char::is_whitespace)
            && request[at + 2..].starts_with([' ', '\t', '('])
    };
    let condition = request.match_indices("if").map(|(at, _)| at).find(|&at| is_word(at));
    let (head, condition) = condition.map_or((request, None), |at| (&request[..at], Some(&request[at + 2..])));
    let (rest, last) = before_last_word(head);
    Ok(match before_last_word(rest) {
        (target, "worker" | "thread") if !target.is_empty() => (target.trim(), Some(context_named(last)?), condition),
        _ if last == "supervisor" && !rest.is_empty() => (rest.trim(), Some(ContextId::SUPERVISOR), condition),
        _ => (head.trim(), None, condition),
    })
}

fn context_named(word: &str) -> Result<ContextId, Refusal> {
    let index = if word == "supervisor" { Some(ContextId::SUPERVISOR.index()) } else { word.parse::<usize>().ok() };
    let context = index.and_then(|index| ContextId::ALL.get(index).copied());
    Ok(context.ok_or_else(|| format!("expected a worker from 0 to 5, or `supervisor`, not `{word}`"))?)
}
