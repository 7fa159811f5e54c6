//! Runs each context by itself up to a common cycle, and keeps the result only if stepping would have given it.

use arrayvec::ArrayVec;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::{Context, ContextId, Controls, Interpreter, ROUND, Run, Schedule, Stop, interp};

use super::loops::{AtLoop, prove};
use crate::Path;
use crate::context::{Company, Pause, must_wait_its_turn};
use crate::engine::Driver;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Done,
    /// It ended early, before a bundle that must be stepped.
    Blocked,
    /// Nothing has changed. The order was right at least until this cycle, which is before the horizon.
    RolledBack(u64),
}

/// All that a window can change, but memory.
struct Checkpoint {
    contexts: [Context; ContextId::COUNT],
    schedule: Schedule,
    controls: Controls,
}

impl Checkpoint {
    #[inline]
    fn of(run: &Run) -> Self {
        Self { contexts: run.tile.contexts.clone(), schedule: run.schedule, controls: run.tile.shared.controls() }
    }

    fn restore(&self, run: &mut Run) {
        run.tile.shared.set_controls(self.controls);
        (run.tile.contexts, run.schedule) = (self.contexts.clone(), self.schedule);
    }
}

/// How far a window has got.
#[derive(Default)]
struct Progress<'j> {
    /// No bundle may issue from this cycle on, but in planned loops.
    horizon: u64,
    is_blocked: bool,
    /// Every bundle so far has issued before this cycle.
    frontier: u64,
    /// The loops at whose tops workers wait.
    loops: ArrayVec<AtLoop<'j>, WORKERS>,
    duties: [Duty; WORKERS],
    wants_plans: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Duty {
    #[default]
    Run,
    /// It has one of the loops.
    Wait,
    /// It has waited in vain, and must run its loop without a plan.
    RunUnplanned,
}

impl Progress<'_> {
    fn block_at(&mut self, cycle: u64) {
        (self.horizon, self.is_blocked) = (self.horizon.min(cycle), true);
    }
}

impl<'j> Driver<'j, '_> {
    /// Runs the bundles before the cycle `horizon`. Planned loops may end the window sooner, or go on until `limit`.
    pub(super) fn window(&mut self, run: &mut Run, horizon: u64, limit: u64) -> Outcome {
        let (checkpoint, paths) = (Checkpoint::of(run), self.paths.per_step());
        self.space.journal.restart(&run.tile.shared.memory);
        let outcome = self.attempt(run, horizon, limit);
        if let Outcome::RolledBack(_) = outcome {
            let steps = run.tile.steps();
            self.space.journal.undo(&mut run.tile.shared.memory);
            checkpoint.restore(run);
            self.paths.restore_per_step(paths);
            self.paths[Path::Undone] += steps - run.tile.steps();
            self.paths[Path::Rollbacks] += 1;
        } else {
            self.paths[Path::Windows] += 1;
        }
        outcome
    }

    fn attempt(&mut self, run: &mut Run, horizon: u64, limit: u64) -> Outcome {
        let mut progress = Progress { horizon, wants_plans: true, ..Progress::default() };
        let is_proved = loop {
            self.run_workers(run, &mut progress);
            let (first_end, first) = progress.loops.iter().map(|at| at.end).zip(0..).min().unwrap_or((u64::MAX, 0));
            if self.run_supervisor(run, &mut progress, first_end) {
                continue;
            }
            let Progress { loops, duties, frontier, horizon, .. } = &mut progress;
            if loops.is_empty() || frontier > horizon {
                break false;
            }
            if *frontier > first_end {
                // Another context has gone beyond this loop, and so what follows it must be run in the window too.
                duties[loops.remove(first).worker.index()] = Duty::RunUnplanned;
                continue;
            }
            let others = run.active_workers().filter(|worker| duties[worker.index()] != Duty::Wait);
            let turns =
                others.map(|worker| run.tile.context(worker).now()).chain(run.supervisor_turn().map(|turn| turn.cycle));
            let until = turns.fold(limit.min(first_end), u64::min);
            if prove(loops, run.tile, &self.space.journal, *frontier, until) {
                break true;
            }
            loops.drain(..).for_each(|at| duties[at.worker.index()] = Duty::RunUnplanned);
            progress.wants_plans = false;
        };
        let overrun = (progress.frontier > progress.horizon).then_some(progress.horizon);
        if let Some(cycle) = self.space.journal.first_conflict().into_iter().chain(overrun).min() {
            return Outcome::RolledBack(cycle);
        }
        if is_proved {
            // SAFETY: these trips have just been proved.
            unsafe { self.run_trips(run.tile, &progress.loops) };
            return Outcome::Done;
        }
        if progress.is_blocked { Outcome::Blocked } else { Outcome::Done }
    }

    /// Runs each worker until it exits, waits at a loop, is blocked, or reaches the horizon.
    fn run_workers(&mut self, run: &mut Run, progress: &mut Progress<'j>) {
        for worker in run.active_workers() {
            let (number, before) = (worker.index(), run.tile.context(worker).now());
            if progress.duties[number] == Duty::Wait || before >= progress.horizon {
                continue;
            }
            let deadline = before + (progress.horizon - before).next_multiple_of(ROUND);
            let mut is_refused = std::mem::take(&mut progress.duties[number]) == Duty::RunUnplanned;
            let pause = loop {
                match self.run_context(&mut run.core(worker), deadline, Company::InWindow, is_refused) {
                    Pause::AtLoop(_) if !progress.wants_plans => is_refused = true,
                    pause => break pause,
                }
            };
            self.space.journal.end_stretch(worker, deadline);
            let context = run.tile.context(worker);
            let now = context.now();
            if now > before {
                progress.frontier = progress.frontier.max(progress.horizon.min(now - ROUND + 1));
            }
            match pause {
                Pause::Deadline => {}
                Pause::AtLoop(planned) => {
                    progress.duties[number] = Duty::Wait;
                    progress.loops.push(AtLoop::new(planned, context));
                }
                Pause::OutOfTurn | Pause::Stopped(Stop::Fault(_)) => progress.block_at(now),
                Pause::Stopped(stop) => run.act_on(stop, worker, &mut Interpreter).expect("it is no fault"),
            }
        }
    }

    /// Gives the supervisor the slots that are known to be free, which they are until the cycle `known`. Its turns are
    /// uneven, so it is interpreted. Says whether it has started a worker.
    fn run_supervisor(&mut self, run: &mut Run, progress: &mut Progress, known: u64) -> bool {
        let (id, mut has_started) = (ContextId::SUPERVISOR, false);
        while !has_started
            && let Some(turn) = run.supervisor_turn().filter(|turn| turn.cycle < known.min(progress.horizon))
            && run.alone().is_none()
        {
            let op = run.code.program().bundles[run.tile.context(id).pc as usize].main_op();
            let mut core = run.core(id);
            core.context.wait_until(turn.cycle);
            // Stamps are too short to count its cycles, so each of its bundles is a stretch.
            self.space.journal.note(&core, op, 0);
            self.space.journal.end_stretch(id, turn.cycle);
            match (!must_wait_its_turn(op, id.mode())).then(|| interp::step(&mut core)) {
                None | Some(Some(Stop::Fault(_))) => progress.block_at(turn.cycle),
                Some(stop) => {
                    self.paths[Path::Interpreted] += 1;
                    progress.frontier = progress.frontier.max(turn.cycle + 1);
                    has_started = matches!(stop, Some(Stop::Run { .. }));
                    stop.into_iter().for_each(|stop| run.act_on(stop, id, &mut Interpreter).expect("it is no fault"));
                }
            }
        }
        has_started
    }
}
