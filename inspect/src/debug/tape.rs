//! A record of the launches of one tile.
//!
//! All that reaches a tile from outside arrives between launches. So the state at the start of a launch is enough to
//! run it again, alone. Only a window of those states is kept; the job is run again for another.

use std::collections::VecDeque;

use ipujit_tile::{Engine, Fault, FaultKind, Run, Schedule, Snapshot, Tile};

use super::Refusal;

/// The host memory for the window that is recorded before anything is asked, and for later ones.
const FIRST_WINDOW_BYTES: usize = 2 << 20;
const WINDOW_BYTES: usize = 48 << 20;
/// How many earlier launches a window takes in when it moves back.
const LOOK_BACK: usize = 1024;

/// Whoever can run the job. Every run must do the same.
pub trait Rerun: Send + Sync {
    /// Runs it from its start, with the launches of the tile going through `recorder`. Gives the tile as the run leaves
    /// it, however that ends.
    fn rerun(&self, recorder: &mut Recorder) -> Result<Tile, Refusal>;

    /// Whether the user wants a long search to stop.
    fn is_interrupted(&self) -> bool;
}

/// The state in which a launch begins.
#[derive(Clone)]
pub(super) struct Opening {
    pub snapshot: Snapshot,
    pub schedule: Schedule,
}

/// Notes the launches of one run.
pub struct Recorder {
    /// The step at which each launch begins.
    starts: Vec<u64>,
    steps: u64,
    is_inside: bool,
    window: Window,
    /// The launch that the window must hold. The run may stop once it does and is full.
    wanted: Option<usize>,
    is_full: bool,
}

#[derive(Default)]
struct Window {
    first: usize,
    openings: VecDeque<Opening>,
    bytes: usize,
}

impl Recorder {
    fn new(first: usize, wanted: Option<usize>) -> Self {
        let window = Window { first, ..Window::default() };
        Self { starts: vec![], steps: 0, is_inside: false, window, wanted, is_full: false }
    }

    /// An engine that lets `engine` do the work.
    pub fn around<'a>(&'a mut self, engine: &'a mut dyn Engine) -> impl Engine + 'a {
        Recording { recorder: self, engine }
    }

    fn open(&mut self, run: &Run) {
        let (index, window) = (self.starts.len(), &mut self.window);
        self.starts.push(self.steps);
        if index < window.first || self.is_full {
            return;
        }
        let snapshot = Snapshot::new(run.tile, window.openings.back().map(|latest| &latest.snapshot));
        window.bytes += snapshot.cost();
        window.openings.push_back(Opening { snapshot, schedule: run.schedule });
        match self.wanted {
            None => self.is_full = window.bytes > FIRST_WINDOW_BYTES,
            Some(wanted) if index >= wanted => self.is_full = window.bytes > WINDOW_BYTES,
            Some(_) => {
                while let Some(oldest) = window.openings.pop_front_if(|_| window.bytes > WINDOW_BYTES) {
                    (window.first, window.bytes) = (window.first + 1, window.bytes - oldest.snapshot.cost());
                }
            }
        }
    }
}

struct Recording<'a> {
    recorder: &'a mut Recorder,
    engine: &'a mut dyn Engine,
}

impl Engine for Recording<'_> {
    fn event(&mut self, event: ipujit_tile::Event) {
        self.engine.event(event);
    }

    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        let recorder = &mut *self.recorder;
        if !recorder.is_inside {
            recorder.open(run);
        }
        if let Some(turn) = run.next().filter(|_| recorder.is_full && recorder.wanted.is_some()) {
            return Err(run.fault(FaultKind::Interrupted, turn.context));
        }
        let before = run.tile.steps();
        let outcome = self.engine.advance(run, steps);
        recorder.steps += run.tile.steps() - before;
        recorder.is_inside = run.next().is_some();
        outcome
    }
}

pub(super) struct Tape {
    pub job: Box<dyn Rerun>,
    starts: Vec<u64>,
    /// The steps of the whole run.
    pub end: u64,
    pub first: Opening,
    /// The tile as the run leaves it.
    pub last: Tile,
    window: Window,
}

impl Tape {
    /// Runs the whole job once.
    pub(super) fn record(job: Box<dyn Rerun>) -> Result<Self, Refusal> {
        let mut recorder = Recorder::new(0, None);
        let last = job.rerun(&mut recorder)?;
        let first = recorder.window.openings.front().ok_or("the job runs no tile code on this tile")?.clone();
        Ok(Self { job, starts: recorder.starts, end: recorder.steps, first, last, window: recorder.window })
    }

    /// The number of the launch that holds `step`. The end of the run belongs to the last.
    pub(super) fn launch_at(&self, step: u64) -> usize {
        self.starts.partition_point(|&start| start <= step) - 1
    }

    pub(super) fn launches(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn steps_of(&self, launch: usize) -> std::ops::Range<u64> {
        self.starts[launch]..self.starts.get(launch + 1).copied().unwrap_or(self.end)
    }

    pub(super) fn opening(&mut self, launch: usize) -> Result<&Opening, Refusal> {
        if !(self.window.first..self.window.first + self.window.openings.len()).contains(&launch) {
            let first = launch.saturating_sub(if launch < self.window.first { LOOK_BACK } else { 16 });
            let mut recorder = Recorder::new(first, Some(launch));
            self.window.openings.clear();
            let outcome = self.job.rerun(&mut recorder);
            // A full window interrupts the run itself.
            if !recorder.is_full {
                outcome?;
            }
            self.window = recorder.window;
        }
        self.window.openings.get(launch - self.window.first).ok_or_else(Refusal::diverged)
    }
}
