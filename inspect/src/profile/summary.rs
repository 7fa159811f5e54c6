//! Turns the counts of bundles into figures for loops, lines and memory.

use std::collections::{BTreeMap, BTreeSet};

use ipujit_ir::layout::{WORKERS, bank_address};
use ipujit_ir::{AuxOp, Bundle, Failure, Loop, LoopKind, MainOp, OriginId, SourceKind, reachable};
use ipujit_tile::Tile;

use super::report::ratio;
use super::{BankProfile, Counts, LineProfile, LoopProfile, Profile, Profiler, RegionProfile, Traffic};
use crate::RegionKind;

impl Profiler<'_> {
    /// The profile of all that has run on `tile`.
    pub fn finish(self, tile: &Tile) -> Profile {
        let workers = || self.contexts[..WORKERS].iter().map(|worker| worker.cycles);
        let loops = (0..).zip(&self.loops).map(|(id, (each, depth))| self.loop_profile(id, each, *depth));
        let banks = (0..).zip(self.banks).map(|(bank, traffic)| BankProfile { address: bank_address(bank), traffic });
        let lines = self.line_profiles();
        Profile {
            cycles: tile.cycles(),
            steps: self.contexts.iter().map(|context| context.steps).sum(),
            balance: ratio(workers().sum(), WORKERS as u64 * workers().fold(0, u64::max)),
            contexts: self.contexts.to_vec(),
            loops: loops.filter(|each| each.trips > 0).collect(),
            estimated_cycles: lines.iter().filter(|line| line.estimated).map(|line| line.cycles).sum(),
            lines,
            regions: self.region_profiles(),
            banks: banks.collect(),
            chip: Default::default(),
            files: self.program.sources.files.clone(),
            timeline: self.timeline,
        }
    }

    fn loop_profile(&self, id: u32, each: &Loop, depth: usize) -> LoopProfile {
        let (first, last) = (each.body.start, each.body.end - 1);
        let body = || self.program.bundles[each.body.clone()].iter().zip(&self.bundles[each.body.clone()]);
        let steps_where = |test: fn(&Bundle) -> bool| {
            body().filter(|(bundle, _)| test(bundle)).map(|(_, counts)| counts.executions).sum()
        };
        let (kind, counter) = match each.kind {
            LoopKind::Repeat(_) => ("rpt", first - 1),
            LoopKind::CountDown(_) => ("brnzdec", last),
        };
        let origin = self.program.sources.origin(self.program.bundles[counter].origin());
        let Counts { executions: closed, went_back, .. } = self.bundles[last];
        // A loop that is entered at its `brnzdec` runs that once more than it runs its body.
        let trips = closed.min(self.bundles[first].executions.max(self.full_trips(each)));
        let (cycles, steps) = (body().map(|(_, counts)| counts.cycles).sum(), steps_where(|_| true));
        let mut traffic = Traffic::default();
        body().for_each(|(_, counts)| traffic += counts.traffic);
        LoopProfile {
            file: self.program.sources.file(origin).name.clone(),
            line: origin.line,
            kind,
            depth,
            bundles: each.body.len(),
            runs: closed - went_back,
            trips,
            cycles,
            cycles_per_trip: ratio(cycles, trips),
            main_lane_use: ratio(steps_where(uses_main_lane), steps),
            aux_lane_use: ratio(steps_where(uses_aux_lane), steps),
            limit: self.limit(id, each.body.clone(), trips),
            traffic,
            id,
        }
    }

    /// How often the bundle before a loop's last ran, which counts a first trip that starts part of the way in.
    fn full_trips(&self, each: &Loop) -> u64 {
        self.bundles[each.body.clone()].iter().rev().nth(1).map_or(0, |counts| counts.executions)
    }

    fn line_profiles(&self) -> Vec<LineProfile> {
        let reached = self.entries.iter().flat_map(|&entry| reachable(self.program, entry as usize));
        let executed = (0..self.bundles.len()).filter(|&index| self.bundles[index].executions > 0);
        let mut lines = BTreeMap::new();
        for index in reached.chain(executed).collect::<BTreeSet<_>>() {
            let (bundle, counts) = (&self.program.bundles[index], &self.bundles[index]);
            let is_filler = matches!(bundle.main_op(), MainOp::Fail(Failure::EndOfSection | Failure::Data))
                || !(uses_main_lane(bundle) || uses_aux_lane(bundle));
            if counts.executions > 0 || !is_filler {
                self.add_bundle(&mut lines, bundle, counts);
            }
        }
        lines.into_values().collect()
    }

    fn add_bundle<'a>(&'a self, lines: &mut BTreeMap<(&'a str, u32), LineProfile>, bundle: &Bundle, counts: &Counts) {
        let sources = &self.program.sources;
        let place = |origin| (sources.file(origin).name.as_str(), origin.line);
        let mut add = |origin: OriginId, cycles: u64| {
            for (depth, at) in sources.chain(origin).enumerate() {
                let (file, line) = place(at);
                let estimated = sources.file(at).kind == SourceKind::Runtime;
                let blank =
                    || LineProfile { file: file.into(), line, never_run: true, estimated, ..Default::default() };
                let line = lines.entry((file, line)).or_insert_with(blank);
                line.never_run &= counts.executions == 0;
                if depth > 0 {
                    line.macro_cycles += cycles;
                } else if counts.executions > 0 {
                    (line.executions, line.cycles) = (line.executions + counts.executions, line.cycles + cycles);
                    line.inside = counts.inside;
                }
            }
        };
        add(bundle.origin(), counts.cycles);
        let line_of = |origin| place(sources.origin(origin));
        if let Some(aux) = bundle.aux.as_ref().filter(|aux| line_of(aux.origin) != line_of(bundle.origin())) {
            add(aux.origin, 0);
        }
    }

    fn region_profiles(&self) -> Vec<RegionProfile> {
        let mut profiles: Vec<RegionProfile> = vec![];
        for (region, &traffic) in self.map.regions().iter().zip(&self.regions) {
            match (region.kind, profiles.last_mut()) {
                (RegionKind::Stack | RegionKind::Scratch, _) if traffic == Traffic::default() => {}
                (RegionKind::Code, Some(code)) if code.region.kind == RegionKind::Code => {
                    code.region.bytes = region.range().end - code.region.address;
                    code.traffic += traffic;
                }
                _ => profiles.push(RegionProfile { region: region.clone(), traffic }),
            }
        }
        profiles
    }
}

fn uses_main_lane(bundle: &Bundle) -> bool {
    *bundle.main_op() != MainOp::Nop
}

fn uses_aux_lane(bundle: &Bundle) -> bool {
    *bundle.aux_op() != AuxOp::Nop
}
