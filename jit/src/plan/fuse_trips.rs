//! Chooses how many trips run as one, so that their lanes fill vectors of any width and the loop's own cost fades.

use ipujit_ir::{AuxOp, Format};

use super::streams::greatest_common_divisor;
use super::{Body, MainAction};
use crate::lanes::{Need, need};

/// Fused trips store a multiple of this many bytes in each stream, where they can.
const GRAIN: u32 = 32;
/// They store at least this many in one.
const ENOUGH_BYTES: u32 = 96;

/// Bounds on fusing, which keep down the time to compile.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// The trips of a loop that stores nothing. Each pass of those waits for its sums to go through memory.
    reducing_trips: u32,
    trips: usize,
    actions: usize,
}

impl Budget {
    /// For a loop of any length, which may never run again.
    pub(crate) const FIRST_RUN: Self = Self { reducing_trips: 8, trips: usize::MAX, actions: 200 };

    /// For a loop that has proved hot, and makes about so many `trips`.
    pub(crate) fn for_hot_loop(trips: u32) -> Self {
        Self { reducing_trips: 32, trips: (trips as usize / 4).max(1), actions: 400 }
    }
}

/// The number of trips, for a loop that `workers` workers run as one.
pub(super) fn trips(body: &Body, workers: usize, budget: Budget) -> usize {
    let mut stored = vec![0; body.streams.len()];
    for action in &body.actions {
        let MainAction::Move(moves) = &action.main else { continue };
        for store in moves.iter().filter(|each| each.transfer.is_store()) {
            stored[body.places[store.access].0] += u32::from(store.width) * workers as u32;
        }
    }
    let whole_grains = stored.iter().map(|&bytes| GRAIN / greatest_common_divisor(bytes, GRAIN)).fold(1, u32::max);
    let mut trips = match stored.iter().copied().fold(0, u32::max) {
        0 => budget.reducing_trips,
        bytes if bytes >= 2 * ENOUGH_BYTES && workers == 1 => 1,
        bytes => whole_grains * ENOUGH_BYTES.div_ceil(bytes * whole_grains).next_power_of_two(),
    } as usize;
    // One that is made of integer lanes is as long as many.
    let size: usize = body.actions.iter().map(|action| if has_integer_lanes(&action.aux) { 4 } else { 1 }).sum();
    while trips > budget.trips || (trips > 1 && trips * workers * size > budget.actions) {
        trips /= 2;
    }
    trips
}

fn has_integer_lanes(op: &AuxOp) -> bool {
    need(op) == Need::Integers || matches!(op, AuxOp::Matrix { step, .. } if step.input == Format::F8)
}
