//! Chooses between windows and stepping, from how the launch has gone so far. It affects only speed.

use ipujit_tile::{Fault, Interpreter, ROUND, Run};

use super::window::Outcome;
use crate::Path;
use crate::engine::Driver;

/// In turns. The longest keeps the journal within the host's caches.
pub(crate) const LONGEST_WINDOW: u64 = 2048;
const _: () = assert!(LONGEST_WINDOW < super::Access::MOST_FUEL);
const FIRST_WINDOW: u64 = 1024;
const SHORTEST_WINDOW: u64 = 24;
/// A shorter one costs more than stepping.
const SHORTEST_RETRY: u64 = 6;

/// Rounds of stepping that take the contexts past a place where they meet.
const LEAST_PATIENCE: u64 = 8;
const MOST_PATIENCE: u64 = 8192;

pub(crate) struct Pace {
    /// The turns of the next window.
    window: u64,
    patience: u64,
    /// The cycle at which stepping last ended.
    quiet_since: Option<u64>,
    /// Whether the next window ends where the contexts should meet again, if they keep their rhythm.
    expects_meeting: bool,
}

impl Default for Pace {
    fn default() -> Self {
        Self { window: FIRST_WINDOW, patience: 0, quiet_since: None, expects_meeting: false }
    }
}

impl Driver<'_, '_> {
    /// Moves several contexts on from the cycle `start`, by at least one bundle and at most `steps`.
    pub(crate) fn run_together(&mut self, run: &mut Run, pace: &mut Pace, start: u64, steps: u64) -> Result<(), Fault> {
        // At most one bundle issues in each cycle.
        let (limit, last_step) = (start + steps, run.tile.steps() + steps);
        let quiet_since = *pace.quiet_since.get_or_insert(start);
        let expected = self.space.meetings.next(self.jit, run, start).unwrap_or(limit..limit);
        if expected.start <= start {
            return self.step(run, steps.min(expected.end - start));
        }
        let mut outcome = self.window(run, limit.min(expected.start).min(start + ROUND * pace.window), limit);
        if outcome == Outcome::Done {
            let is_due = std::mem::take(&mut pace.expects_meeting);
            pace.window = if is_due { SHORTEST_WINDOW } else { LONGEST_WINDOW.min(4 * pace.window) };
            pace.patience = if pace.window == LONGEST_WINDOW { 0 } else { pace.patience };
            return Ok(());
        }
        // A context that has seen a later store may have gone astray and hidden an earlier conflict, so this can repeat.
        while let Outcome::RolledBack(cycle) = outcome
            && cycle >= start + ROUND * SHORTEST_RETRY
        {
            outcome = self.window(run, cycle, cycle);
            if outcome == Outcome::Done {
                self.space.meetings.remember(self.jit, run, cycle..cycle);
            }
        }
        let meeting = run.next().map_or(limit, |turn| turn.cycle);
        let quiet = meeting.saturating_sub(quiet_since) / ROUND;
        if quiet < 2 * SHORTEST_WINDOW {
            pace.patience = (2 * pace.patience).clamp(LEAST_PATIENCE, MOST_PATIENCE);
            (pace.window, pace.expects_meeting) = (2 * SHORTEST_WINDOW, false);
        } else {
            (pace.window, pace.expects_meeting) = (LONGEST_WINDOW.min(quiet), true);
        }
        self.step(run, (ROUND * pace.patience.max(LEAST_PATIENCE)).min(last_step - run.tile.steps()))?;
        pace.quiet_since = run.next().map(|turn| turn.cycle);
        if let (Outcome::RolledBack(_), Some(end)) = (outcome, pace.quiet_since) {
            self.space.meetings.remember(self.jit, run, meeting..end);
        }
        Ok(())
    }

    /// Issues so many bundles in their turns.
    pub(crate) fn step(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        let before = run.tile.steps();
        let outcome = run.step(&mut Interpreter, steps);
        self.paths[Path::Stepped] += run.tile.steps() - before;
        outcome
    }
}
