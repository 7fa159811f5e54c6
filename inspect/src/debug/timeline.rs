//! Moves a tile to any step of its run, and searches the run in either direction.
//!
//! Nothing is ever undone. To go back is to restore a checkpoint and interpret forward from there.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipujit_tile::{
    Code, Core, Engine, Event, EventKind, FaultKind, Memory, Run, Schedule, Snapshot, Stop, Tile, interp,
};

use super::Refusal;
use super::tape::Tape;
use super::trail::{Mark, Trail, Write};

/// With more checkpoints than this, every other one is dropped.
const MOST_CHECKPOINTS: usize = 128;
const LEAST_SPACING: u64 = 1 << 16;

/// Looks for a place to stop.
pub(super) trait Probe {
    /// Whether to stop before the bundle that `core` is about to run, which is number `step` of the run.
    fn stops_at(&mut self, core: &Core, step: u64, trail: &Trail) -> bool;

    /// Whether to stop because the host has changed memory from `old` to `new` between launches.
    fn notices(&mut self, _old: &Memory, _new: &Memory) -> bool {
        false
    }
}

struct Blind;

impl Probe for Blind {
    fn stops_at(&mut self, _: &Core, _: u64, _: &Trail) -> bool {
        false
    }
}

/// Where a probe stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hit {
    pub step: u64,
    /// Whether it was for a change that the host made just before that step.
    pub is_arrival: bool,
}

struct Checkpoint {
    snapshot: Snapshot,
    schedule: Schedule,
    trail: Trail,
}

/// The tile, with `step` bundles of its run behind it.
pub(super) struct Timeline {
    code: Arc<Code>,
    marks: Vec<Mark>,
    pub tape: Tape,
    checkpoints: BTreeMap<u64, Checkpoint>,
    spacing: u64,
    pub step: u64,
    launch: usize,
    pub tile: Tile,
    schedule: Schedule,
    pub trail: Trail,
}

impl Timeline {
    pub(super) fn new(code: Arc<Code>, tape: Tape) -> Self {
        let (tile, schedule) = (tape.first.snapshot.restore(), tape.first.schedule);
        let marks = code.program().bundles.iter().map(Mark::new).collect();
        let (checkpoints, trail) = Default::default();
        Self { code, marks, tape, checkpoints, spacing: LEAST_SPACING, step: 0, launch: 0, tile, schedule, trail }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.step == self.tape.end
    }

    /// The launch in progress, from which to ask who issues next.
    pub(super) fn run(&mut self) -> Run<'_> {
        Run { code: &self.code, tile: &mut self.tile, schedule: self.schedule }
    }

    pub(super) fn go_to(&mut self, step: u64) -> Result<(), Refusal> {
        let base = self.base_for(step);
        if !(base..=step).contains(&self.step) {
            self.restore(base)?;
        }
        self.scan(step, &mut Blind, |_| true)
    }

    /// Goes to the first hit from here on, or else to the end.
    pub(super) fn search_forward(&mut self, probe: &mut impl Probe) -> Result<Option<Hit>, Refusal> {
        let mut first = None;
        self.scan(self.tape.end, probe, |hit| first.replace(hit).is_none())?;
        Ok(first)
    }

    /// Goes to the last hit before here, or else to `limit`.
    pub(super) fn search_back(
        &mut self,
        limit: u64,
        probe: &mut impl Probe,
        is_arrival_ahead: bool,
    ) -> Result<Option<Hit>, Refusal> {
        let (from, mut upper, mut last) = (self.step, self.step, None);
        while last.is_none() && upper > limit {
            let lower = self.base_for(upper - 1);
            self.restore(lower)?;
            self.scan(upper, probe, |hit| {
                last = Some(hit).filter(|hit| hit.step < from || is_arrival_ahead).or(last);
                false
            })?;
            upper = lower;
        }
        self.go_to(last.map_or(upper, |hit| hit.step))?;
        Ok(last)
    }

    /// The latest step, up to `step`, whose state is on record.
    fn base_for(&self, step: u64) -> u64 {
        let start = self.tape.steps_of(self.tape.launch_at(step)).start;
        self.checkpoints.range(start..=step).next_back().map_or(start, |(&step, _)| step)
    }

    fn restore(&mut self, step: u64) -> Result<(), Refusal> {
        let launch = self.tape.launch_at(step);
        (self.tile, self.schedule, self.trail) = match self.checkpoints.get(&step) {
            Some(saved) => (saved.snapshot.restore(), saved.schedule, saved.trail.clone()),
            None => {
                let opening = self.tape.opening(launch)?;
                (opening.snapshot.restore(), opening.schedule, Trail::default())
            }
        };
        (self.step, self.launch) = (step, launch);
        Ok(())
    }

    /// Interprets up to step `until`, or to the first hit for which `halts` says so.
    fn scan(&mut self, until: u64, probe: &mut impl Probe, mut halts: impl FnMut(Hit) -> bool) -> Result<(), Refusal> {
        while self.step < until {
            if self.tape.job.is_interrupted() {
                return Err(Refusal::Interrupted);
            }
            let end = self.tape.steps_of(self.launch).end;
            let goal = until.min(end).min((self.step + 1).next_multiple_of(self.spacing));
            if self.interpret(goal, probe, &mut halts)? {
                break;
            }
            if self.step == end {
                if self.cross(probe)? && halts(Hit { step: end, is_arrival: true }) {
                    break;
                }
            } else if self.step.is_multiple_of(self.spacing) {
                self.save();
            }
        }
        Ok(())
    }

    /// Gives whether it halted before `goal`.
    fn interpret(
        &mut self,
        goal: u64,
        probe: &mut impl Probe,
        halts: &mut impl FnMut(Hit) -> bool,
    ) -> Result<bool, Refusal> {
        let mut run = Run { code: &self.code, tile: &mut self.tile, schedule: self.schedule };
        let mut scanner = Scanner { marks: &self.marks, trail: &mut self.trail, step: self.step, probe, halts };
        let outcome = run.step(&mut scanner, goal - self.step);
        (self.step, self.schedule) = (scanner.step, run.schedule);
        match outcome {
            Ok(()) if self.step == goal => Ok(false),
            Err(fault) if fault.kind == FaultKind::Interrupted => Ok(true),
            _ => Err(Refusal::diverged()),
        }
    }

    /// Goes from the end of a launch to what follows it, and gives whether `probe` notices the difference.
    fn cross(&mut self, probe: &mut impl Probe) -> Result<bool, Refusal> {
        let next = if self.launch + 1 == self.tape.launches() {
            self.tape.last.clone()
        } else {
            let opening = match self.tape.opening(self.launch + 1) {
                Ok(opening) => opening,
                Err(refusal) => return Err(self.fall_back(refusal)),
            };
            (self.launch, self.schedule, self.trail) = (self.launch + 1, opening.schedule, Trail::default());
            opening.snapshot.restore()
        };
        let old = std::mem::replace(&mut self.tile, next);
        Ok(probe.notices(&old.shared.memory, &self.tile.shared.memory))
    }

    /// The state between two launches is no step's, so a crossing that fails must not stay there.
    fn fall_back(&mut self, refusal: Refusal) -> Refusal {
        let first = &self.tape.first;
        (self.tile, self.schedule, self.trail) = (first.snapshot.restore(), first.schedule, Trail::default());
        (self.step, self.launch) = (0, 0);
        refusal
    }

    fn save(&mut self) {
        if self.checkpoints.contains_key(&self.step) {
            return;
        }
        let earlier = self.checkpoints.range(..self.step).next_back().map(|(_, saved)| &saved.snapshot);
        let snapshot = Snapshot::new(&self.tile, earlier);
        self.checkpoints.insert(self.step, Checkpoint { snapshot, schedule: self.schedule, trail: self.trail.clone() });
        if self.checkpoints.len() > MOST_CHECKPOINTS {
            self.spacing *= 2;
            self.checkpoints.retain(|step, _| step.is_multiple_of(self.spacing));
        }
    }
}

/// The interpreter, keeping a trail and asking a probe before each bundle.
struct Scanner<'a, P, H> {
    marks: &'a [Mark],
    trail: &'a mut Trail,
    step: u64,
    probe: &'a mut P,
    halts: &'a mut H,
}

impl<P: Probe, H: FnMut(Hit) -> bool> Engine for Scanner<'_, P, H> {
    #[inline]
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        let write = Write { step: self.step, bundle: core.context.pc };
        if self.probe.stops_at(core, self.step, self.trail) && (self.halts)(Hit { step: self.step, is_arrival: false })
        {
            return Some(Stop::Fault(FaultKind::Interrupted));
        }
        let stop = interp::step(core);
        if !matches!(stop, Some(Stop::Fault(_))) {
            self.trail.follow(core.code.program(), self.marks[write.bundle as usize], write, core.context);
            self.step += 1;
        }
        stop
    }

    fn event(&mut self, event: Event) {
        if event.kind == EventKind::Start {
            self.trail.start(event.context.id);
        }
    }
}
