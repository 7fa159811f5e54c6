//! Chooses how many trips run as one, so that their lanes fill vectors of any width and the loop's own cost fades.

use super::streams::greatest_common_divisor;
use super::{Body, MainAction};

/// Fused trips store a multiple of this many bytes in each stream, where they can.
const GRAIN: u32 = 32;
/// They store at least this many in one.
const ENOUGH_BYTES: u32 = 96;
/// Trips of a loop that stores nothing.
const REDUCING_TRIPS: u32 = 8;
/// Bounds the time to compile.
const MOST_ACTIONS: usize = 200;

/// The number of trips, for a loop that `workers` workers run as one.
pub(super) fn trips(body: &Body, workers: usize) -> usize {
    let mut stored = vec![0; body.streams.len()];
    for action in &body.actions {
        let MainAction::Move(moves) = &action.main else { continue };
        for store in moves.iter().filter(|each| each.transfer.is_store()) {
            stored[body.places[store.access].0] += u32::from(store.width) * workers as u32;
        }
    }
    let whole_grains = stored.iter().map(|&bytes| GRAIN / greatest_common_divisor(bytes, GRAIN)).fold(1, u32::max);
    let mut trips = match stored.iter().copied().fold(0, u32::max) {
        0 => REDUCING_TRIPS,
        bytes if bytes >= 2 * ENOUGH_BYTES && workers == 1 => 1,
        bytes => whole_grains * ENOUGH_BYTES.div_ceil(bytes * whole_grains).next_power_of_two(),
    } as usize;
    while trips > 1 && trips * workers * body.actions.len() > MOST_ACTIONS {
        trips /= 2;
    }
    trips
}
