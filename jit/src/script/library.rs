//! Keeps the scripts of each vertex, for all tiles and threads, and decides when one is due. That affects only speed.

use std::fmt::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use ipujit_tile::Launch;

use super::Script;
use super::refusal::Refusal;
use super::trace::MOST_STEPS;
use crate::engine::Forecast;
use crate::plan::Obstacle;
use crate::{Jit, Optimisation, Path, Paths, Policy};

const MOST_VERTICES: usize = 2048;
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
    /// It is empty if there can be no scripts.
    slots: OnceLock<Box<[OnceLock<Box<Vertex>>]>>,
    bytes: AtomicUsize,
}

/// All launches with one entry and one address for their state.
#[derive(Default)]
pub(super) struct Vertex {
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

    /// The vertex of `launch`, if it may have scripts.
    #[inline]
    pub(super) fn vertex(&self, jit: &Jit, launch: &Launch) -> Option<&Vertex> {
        let slots = self.slots.get_or_init(|| {
            let count = if impossibility(jit).is_none() { MOST_VERTICES + PROBES } else { 0 };
            (0..count).map(|_| OnceLock::new()).collect()
        });
        let name = (launch.entry, launch.state);
        let hash = (launch.entry.rotate_left(12) ^ launch.state).wrapping_mul(0x9e37_79b9);
        let nearby = slots.get((hash >> (32 - MOST_VERTICES.ilog2())) as usize..)?.iter().take(PROBES);
        nearby
            .map(|slot| &**slot.get_or_init(|| Box::new(Vertex { name, ..Vertex::default() })))
            .find(|vertex| vertex.name == name)
    }

    pub(super) fn add(&self, vertex: &Vertex, script: Result<Script, Refusal>) {
        let fits = |script: Script| {
            let bytes = script.calls.bytes();
            (self.bytes.fetch_add(bytes, Relaxed) + bytes <= MOST_BYTES).then_some(script).ok_or(Refusal::Full)
        };
        match script.and_then(fits) {
            Ok(script) => _ = vertex.scripts.iter().try_fold(Box::new(script), |script, slot| slot.set(script).err()),
            Err(refusal) => _ = vertex.refusal.set(refusal),
        }
    }

    /// Says what has become of the launches that started at the address `entry`.
    pub(crate) fn explain(&self, text: &mut String, jit: &Jit, entry: u32) -> fmt::Result {
        let vertices = self.slots.get().into_iter().flatten().filter_map(OnceLock::get);
        let mut lines = std::collections::BTreeSet::new();
        for vertex in vertices.filter(|vertex| vertex.name.0 == entry) {
            lines.extend(vertex.scripts().map(Script::to_string));
            lines.extend(vertex.refusal.get().map(|refusal| format!("no script: {refusal}")));
        }
        lines.extend(self.slots.get().and(impossibility(jit)).map(|reason| format!("no script: {reason}")));
        lines.iter().try_for_each(|line| writeln!(text, "{line}"))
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

impl Vertex {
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
