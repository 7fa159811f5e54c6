//! Arranges the trips of a plan as straight-line passes.

use ipujit_ir::layout::WORKERS;

use super::fuse_workers::Spacing;
use super::replay::{Output, Replay};
use super::{Body, Budget, fuse_trips, unpipeline};
use crate::lanes::Graph;
use crate::{Optimisation, Options};

/// Writes, whose values are all computed from memory and contexts as they are before any of them.
#[derive(Debug)]
pub(crate) struct Pass {
    /// In order of place, and one for each.
    pub(crate) outputs: Vec<Output>,
    /// How far the streams move each time that it runs.
    pub(crate) trips: usize,
}

impl Pass {
    fn new(mut outputs: Vec<Output>, trips: usize) -> Self {
        outputs.reverse();
        outputs.sort_by_key(|output| (output.base, output.offset));
        outputs.dedup_by_key(|output| (output.base, output.offset));
        Self { outputs, trips }
    }
}

/// The passes that run a loop for one worker or for all six, over one graph of lanes.
pub(crate) struct Kernel {
    pub(crate) graph: Graph,
    /// One trip.
    pub(crate) single: Pass,
    /// Several trips at once, or one of six workers.
    pub(crate) steady: Option<Pass>,
    /// If the loop is unpipelined, `steady` writes no register, and this gives them from the last trips. Both
    /// start [`Pass::trips`] of this one back, and that many must have been run singly first.
    pub(crate) settle: Option<Pass>,
}

impl Kernel {
    /// For one worker, or with a `spacing` for all six.
    pub(crate) fn new(body: &Body, spacing: Option<&Spacing>, options: Options, budget: Budget) -> Self {
        let mut graph = Graph::default();
        let workers = if spacing.is_some() { WORKERS } else { 1 };
        let spacing = spacing.map_or(&[][..], |spacing| spacing);
        let replays = |graph: &mut Graph, skipped: i32, trips: usize| {
            let replay = |worker| {
                let mut replay = Replay::new(body, worker, spacing);
                (0..skipped).for_each(|_| replay.trip(graph));
                replay.stores.clear();
                (0..trips).for_each(|_| replay.trip(graph));
                replay
            };
            (0..workers as u8).map(replay).collect::<Vec<_>>()
        };
        let everything = |replay: &Replay| [replay.stores.clone(), replay.state()].concat();

        let single = Pass::new(replays(&mut graph, 0, 1).iter().flat_map(everything).collect(), 1);
        let trips = if options.has(Optimisation::FuseTrips) { fuse_trips::trips(body, workers, budget) } else { 1 };
        if trips * workers == 1 {
            return Self { graph, single, steady: None, settle: None };
        }

        let mut warmed = Replay::new(body, 0, spacing);
        if options.has(Optimisation::Unpipeline) && unpipeline::warm_up(&mut warmed, &mut graph, body) {
            let all = replays(&mut graph, warmed.trips, trips);
            let has_reloaded = all.iter().any(|replay| replay.has_reloaded);
            if !has_reloaded && unpipeline::loads_can_move(body, &graph, &all[0].stores, warmed.trips) {
                let steady = Pass::new(all.into_iter().flat_map(|replay| replay.stores).collect(), trips);
                let states = replays(&mut graph, warmed.trips, 0).iter().flat_map(Replay::state).collect();
                let settle = Pass::new(states, warmed.trips as usize);
                return Self { graph, single, steady: Some(steady), settle: Some(settle) };
            }
        }
        let steady = Pass::new(replays(&mut graph, 0, trips).iter().flat_map(everything).collect(), trips);
        Self { graph, single, steady: Some(steady), settle: None }
    }
}
