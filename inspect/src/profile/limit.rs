//! Says what keeps a hot loop from going faster.

use ipujit_ir::{AuxOp, Bundle, MainOp, Mode};
use ipujit_tile::ROUND;

use super::report::{mean, ratio};
use super::{Counts, Profiler};
use crate::lines::short_place;

/// A loop is hot if its own bundles take one in so many of all cycles.
const HOT: u64 = 20;
/// A loss is worth naming if it is one in so many of the loop's cycles.
const NOTABLE: u64 = 5;

impl Profiler<'_> {
    /// What limits the loop `id`, if it is hot. The loops inside it are judged by themselves.
    pub(super) fn limit(&self, id: u32, body: std::ops::Range<usize>, trips: u64) -> Option<String> {
        let own = || {
            self.program.bundles[body.clone()]
                .iter()
                .zip(&self.bundles[body.clone()])
                .filter(|(_, counts)| counts.inside == Some(id))
        };
        let cycles: u64 = own().map(|(_, counts)| counts.cycles).sum();
        if trips == 0 || cycles * HOT < self.contexts.iter().map(|context| context.cycles).sum() {
            return None;
        }
        let (slowest, _) = own().max_by_key(|&(bundle, counts)| stalls(bundle, counts))?;
        let stalled: u64 = own().map(|(bundle, counts)| stalls(bundle, counts)).sum();
        let steps_where = |test: fn(&Bundle) -> bool| {
            own().filter(|(bundle, _)| test(bundle)).map(|(_, counts)| counts.executions).sum::<u64>()
        };
        let (steps, main) = (steps_where(|_| true), steps_where(|bundle| *bundle.main_op() != MainOp::Nop));
        let aux = steps_where(|bundle| *bundle.aux_op() != AuxOp::Nop);
        let unpaired = (steps - main.max(aux)) * turn(slowest);
        let each = |count: u64| mean(ratio(count, trips));
        Some(if stalled * NOTABLE >= cycles && stalled >= unpaired {
            let at = self.program.sources.origin(slowest.aux.as_ref().map_or(slowest.origin(), |aux| aux.origin));
            let cause = if slowest.mode == Mode::Worker { "slow instructions" } else { "the supervisor's pipeline" };
            let place = short_place(&self.program.sources.file(at).name, at.line);
            format!("{cause}: stalls take {} of {} cycles a trip, most of them at {place}", each(stalled), each(cycles))
        } else if unpaired * NOTABLE >= cycles {
            format!("empty lanes: its {} bundles a trip could be paired into {}", each(steps), each(main.max(aux)))
        } else if main > aux {
            let memory =
                steps_where(|bundle| matches!(bundle.main_op(), MainOp::Memory(_) | MainOp::LoadWeights { .. }));
            format!("the main lane: of its {} instructions a trip, loads and stores are {}", each(main), each(memory))
        } else if aux > main {
            format!("the auxiliary lane, which works in {} of {} bundles a trip", each(aux), each(steps))
        } else {
            "both lanes, which are equally full".to_owned()
        })
    }
}

/// The cycles of a bundle that does not stall.
fn turn(bundle: &Bundle) -> u64 {
    if bundle.mode == Mode::Worker { ROUND } else { 1 }
}

fn stalls(bundle: &Bundle, counts: &Counts) -> u64 {
    counts.cycles.saturating_sub(counts.executions * turn(bundle))
}
