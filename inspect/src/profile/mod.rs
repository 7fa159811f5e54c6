//! Counts where a run spends its cycles.

mod chip;
mod chip_html;
mod html;
mod limit;
mod report;
mod summary;
mod text;
mod timeline;

use std::collections::BTreeSet;

use ipujit_ir::layout::{BANKS, bank};
use ipujit_ir::{Loop, MainOp, Program, find_loops};
use ipujit_tile::{ContextId, Core, Event, EventKind, Observer};

pub use self::chip::{ChipProfile, StepKind, StepProfile};
pub use self::report::{BankProfile, ContextProfile, LineProfile, LoopProfile, Profile, RegionProfile, Traffic};
use self::timeline::Timeline;
use crate::NamedRegion;
use crate::map::MemoryMap;

/// What one bundle has cost.
#[derive(Clone, Copy, Default)]
struct Counts {
    executions: u64,
    cycles: u64,
    traffic: Traffic,
    /// How often it branched or looped back.
    went_back: u64,
    /// The position of the innermost loop around it.
    inside: Option<u32>,
}

/// The observer that profiles the vertices of one tile.
pub struct Profiler<'a> {
    program: &'a Program,
    map: MemoryMap,
    /// Every loop with its depth, each ahead of those inside it.
    loops: Vec<(Loop, usize)>,
    bundles: Vec<Counts>,
    /// The bundles at which a context has started.
    entries: BTreeSet<u32>,
    contexts: [ContextProfile; ContextId::COUNT],
    banks: [Traffic; BANKS],
    regions: Vec<Traffic>,
    timeline: Timeline,
    /// The running context's clock before the current bundle.
    started_at: u64,
}

impl<'a> Profiler<'a> {
    /// A profiler for a fresh tile into which `program` and `regions` have been loaded.
    pub fn new(program: &'a Program, regions: &[NamedRegion]) -> Self {
        let map = MemoryMap::new(program, regions);
        let mut loops = vec![];
        flatten(find_loops(program, 0..program.bundles.len()), 0, &mut loops);
        let mut bundles = vec![Counts::default(); program.bundles.len()];
        for (position, (each, _)) in (0..).zip(&loops) {
            bundles[each.body.clone()].iter_mut().for_each(|counts| counts.inside = Some(position));
        }
        Self {
            program,
            loops,
            bundles,
            entries: BTreeSet::new(),
            contexts: ContextId::ALL.map(ContextProfile::new),
            banks: [Traffic::default(); BANKS],
            regions: vec![Traffic::default(); map.regions().len()],
            timeline: Timeline::new(),
            started_at: 0,
            map,
        }
    }

    fn count_access(&mut self, bundle: usize, address: u32, bytes: u64, is_store: bool) {
        let moved = if is_store { Traffic { loaded: 0, stored: bytes } } else { Traffic { loaded: bytes, stored: 0 } };
        self.bundles[bundle].traffic += moved;
        // A 128-bit load takes half from each bank of a pair.
        let share = Traffic { loaded: moved.loaded.min(8), ..moved };
        for address in (address..address + bytes as u32).step_by(8) {
            self.banks[bank(address) as usize] += share;
        }
        if let Some(region) = self.map.position_of(address) {
            self.regions[region] += moved;
        }
    }
}

impl Observer for Profiler<'_> {
    fn before(&mut self, core: &Core, _addresses: &[u32]) {
        self.started_at = core.context.now();
    }

    fn after(&mut self, core: &Core, bundle: u32, addresses: &[u32]) {
        let (context, index) = (&core.context, bundle as usize);
        let now = context.now();
        let (counts, totals) = (&mut self.bundles[index], &mut self.contexts[context.id.index()]);
        counts.executions += 1;
        counts.cycles += now - self.started_at;
        counts.went_back += u64::from(context.pc <= bundle);
        totals.steps += 1;
        totals.cycles += now - self.started_at;
        self.timeline.record(context.id, self.started_at..now, counts.inside);
        match self.program.bundles[index].main_op() {
            MainOp::Memory(accesses) => {
                for (access, &address) in accesses.iter().zip(addresses) {
                    self.count_access(index, address, access.width.into(), access.transfer.is_store());
                }
            }
            &MainOp::LoadWeights { count, .. } => self.count_access(index, addresses[0], 8 * u64::from(count), false),
            _ => {}
        }
    }

    fn event(&mut self, Event { kind, context, .. }: Event) {
        if kind == EventKind::Start {
            self.entries.insert(context.pc);
            self.contexts[context.id.index()].launches += 1;
        }
    }
}

fn flatten(loops: Vec<Loop>, depth: usize, all: &mut Vec<(Loop, usize)>) {
    for mut each in loops {
        let inner = std::mem::take(&mut each.inner);
        all.push((each, depth));
        flatten(inner, depth + 1, all);
    }
}
