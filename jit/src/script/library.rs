//! Keeps the scripts of each vertex, for all tiles and threads, and decides when one is due. That affects only speed.

use std::fmt::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use ipujit_ir::Program;
use ipujit_tile::Launch;

use super::Script;
use super::refusal::Refusal;
use super::trace::MOST_STEPS;
use crate::engine::Forecast;
use crate::plan::{Obstacle, print};
use crate::{Jit, Optimisation, Path, Paths, Policy};

const MOST_SERIES: usize = 2048;
/// The slots in which a vertex may be found.
const PROBES: usize = 8;
/// The most scripts of one vertex.
const MOST_VERSIONS: usize = 8;
/// No more are made once all take so much of the host's memory.
const MOST_BYTES: usize = 64 << 20;

/// What making a script costs, in nanoseconds.
const PRICE: u64 = 2_500_000;
const PRICE_PER_STEP: u64 = 200;
const FORECAST_MARGIN: u64 = 8;
/// For each count of a path, about the nanoseconds that a script would have saved, and those that it would not.
const OVERHEADS: [(Path, f32); 7] = [
    (Path::Stepped, 25.0),
    (Path::Interpreted, 25.0),
    (Path::Compiled, 2.0),
    (Path::Undone, 2.0),
    (Path::Loops, 200.0),
    (Path::Windows, 400.0),
    (Path::Rollbacks, 400.0),
];
const WORK: [(Path, f32); 2] = [(Path::Planned, 0.3), (Path::Matrix, 3.0)];
const LAUNCH_OVERHEAD: f32 = 100.0;
/// A launch that takes so many times its estimate has been compiling, or has had to wait for the host.
const MOST_ERROR: f32 = 4.0;

pub(crate) struct Library {
    slots: OnceLock<Box<[OnceLock<Box<Series>>]>>,
    bytes: AtomicUsize,
}

/// All launches with one entry and one address for their state.
#[derive(Default)]
pub(super) struct Series {
    name: (u32, u32),
    scripts: [OnceLock<Box<Script>>; MOST_VERSIONS],
    refusal: OnceLock<Refusal>,
    /// The nanoseconds lost since its last script. Threads may lose each other's counts.
    loss: AtomicU64,
    /// Those that its latest launch lost, and that launch's steps.
    overhead: AtomicU64,
    steps: AtomicU64,
}

impl Library {
    pub(crate) fn new() -> Self {
        Self { slots: OnceLock::new(), bytes: AtomicUsize::new(0) }
    }

    /// The series that `launch` belongs to, unless there is no room for it.
    #[inline]
    pub(super) fn series(&self, jit: &Jit, launch: &Launch) -> Option<&Series> {
        let slots = self.slots.get_or_init(|| (0..MOST_SERIES + PROBES).map(|_| OnceLock::new()).collect());
        let name = (launch.entry, launch.state);
        let new = || {
            let refusal =
                impossibility(jit).map_or_else(OnceLock::new, |obstacle| Refusal::Impossible(obstacle).into());
            Box::new(Series { name, refusal, ..Series::default() })
        };
        let hash = (launch.entry.rotate_left(12) ^ launch.state).wrapping_mul(0x9e37_79b9);
        let nearby = &slots[(hash >> (32 - MOST_SERIES.ilog2())) as usize..][..PROBES];
        nearby.iter().map(|slot| &**slot.get_or_init(new)).find(|series| series.name == name)
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.load(Relaxed) >= MOST_BYTES
    }

    pub(super) fn add(&self, series: &Series, script: Result<Script, Refusal>) {
        match script {
            Ok(script) => {
                self.bytes.fetch_add(script.bytes(), Relaxed);
                _ = series.scripts.iter().try_fold(Box::new(script), |script, slot| slot.set(script).err());
            }
            Err(refusal) => _ = series.refusal.set(refusal),
        }
    }

    /// Says what has become of the launches that started at the address `entry`.
    pub(crate) fn explain(&self, text: &mut String, program: &Program, entry: u32) -> fmt::Result {
        let all = self.slots.get().into_iter().flatten().filter_map(OnceLock::get);
        let mut own: Vec<_> = all.filter(|series| series.name.0 == entry).collect();
        own.sort_by_key(|series| series.name);
        for series in &own {
            if own.len() > 1 {
                writeln!(text, "launches with their state at {:#x}", series.name.1)?;
            }
            let indent = if own.len() > 1 { "  " } else { "" };
            series.scripts().try_for_each(|script| writeln!(text, "{indent}{script}"))?;
            series.refusal.get().map_or(Ok(()), |refusal| writeln!(text, "{indent}no script: {refusal}"))?;
            if let Some(&Refusal::History(index)) = series.refusal.get() {
                print::blame(text, program, index)?;
            }
        }
        Ok(())
    }
}

/// What keeps the whole program from having scripts.
fn impossibility(jit: &Jit) -> Option<Obstacle> {
    let needed = [Optimisation::ScriptLaunches, Optimisation::WideVectors];
    match needed.into_iter().find(|&optimisation| !jit.options.has(optimisation)) {
        Some(optimisation) => Some(Obstacle::SwitchedOff(optimisation)),
        None if !jit.features.vectors => Some(Obstacle::Host),
        None => jit.code.flags_observable().then_some(Obstacle::Flags),
    }
}

impl Series {
    #[inline]
    pub(super) fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.iter().map_while(|script| script.get().map(|script| &**script))
    }

    /// Whether it may get another script.
    pub(super) fn is_open(&self) -> bool {
        self.refusal.get().is_none() && self.scripts[MOST_VERSIONS - 1].get().is_none()
    }

    /// Whether the caller should make one now. Each is twice as dear as the last, in case none is ever used.
    pub(super) fn claim(&self, policy: Policy, forecast: Forecast) -> bool {
        let price = (PRICE + PRICE_PER_STEP * self.steps.load(Relaxed)) << self.scripts().count();
        // A forecast rests on few launches, and those were the slowest.
        let price = price.min(forecast.due(FORECAST_MARGIN * price));
        policy == Policy::Scripting || (self.loss.load(Relaxed) >= price && self.loss.swap(0, Relaxed) >= price)
    }

    /// Hears which `paths` a launch with no script has taken, and how long that was.
    pub(super) fn charge(&self, paths: &Paths, elapsed: Duration) {
        let estimate = |costs: &[(Path, f32)]| costs.iter().map(|&(path, cost)| cost * paths[path] as f32).sum::<f32>();
        let (overhead, steps) = (LAUNCH_OVERHEAD + estimate(&OVERHEADS), paths.steps());
        let error = elapsed.as_nanos() as f32 / (overhead + estimate(&WORK));
        let overhead = (overhead * error.min(MOST_ERROR)) as u64;
        self.loss.store(self.loss.load(Relaxed) + overhead, Relaxed);
        self.overhead.store(overhead, Relaxed);
        self.steps.store(steps, Relaxed);
        if steps >= MOST_STEPS {
            _ = self.refusal.set(Refusal::TooLong);
        }
    }

    pub(super) fn overhead(&self) -> Option<u64> {
        Some(self.overhead.load(Relaxed)).filter(|&overhead| overhead > 0)
    }
}
