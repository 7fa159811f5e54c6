//! Undoes software pipelining.
//!
//! Hand-written loops load on one trip, compute on the next and store on a third, and the matrix unit delays its results
//! by several steps. After a few trips, though, every register holds a function of memory alone. From then on each
//! store can load its own operands, nothing passes from trip to trip, and the registers need values only at the end.

use super::replay::{Base, Output, Replay};
use super::{Body, MainAction};
use crate::lanes::{Graph, Half};

/// The deepest pipeline, in trips.
const MOST_TRIPS: i32 = 8;
/// Bounds the time to compile.
const MOST_ACTIONS: usize = 128;

/// Replays trips until the registers depend on none that the loop writes, and says whether they came to that.
pub(super) fn warm_up(replay: &mut Replay, graph: &mut Graph, body: &Body) -> bool {
    while replay.trips < MOST_TRIPS && replay.trips as usize * body.actions.len() <= MOST_ACTIONS {
        replay.trip(graph);
        let state = replay.state();
        let is_written = |place| state.iter().any(|output| (output.base, output.offset) == place);
        if !loads(graph, &state).into_iter().any(is_written) {
            return true;
        }
    }
    false
}

/// Whether the loads behind `outputs` still find what they did when they are put off until after `trips` trips, or
/// brought forward past any number.
pub(super) fn loads_can_move(body: &Body, graph: &Graph, outputs: &[Output], trips: i32) -> bool {
    let accesses = |is_store| {
        let moves = body.actions.iter().flat_map(|action| match &action.main {
            MainAction::Move(moves) => &moves[..],
            MainAction::Compute(_) => &[],
        });
        let places = moves.filter(move |each| each.transfer.is_store() == is_store);
        places.map(|each| (body.places[each.access], i32::from(each.width)))
    };
    // Whether the half at `offset` is stored on any trip before `before`.
    let is_stored = |stream: usize, offset: i32, before: i32| {
        let stride = body.streams[stream].start.stride;
        accesses(true).filter(|store| store.0.0 == stream).any(|((_, start), width)| {
            let distances = (0..width).step_by(2).map(|byte| offset - start - byte);
            distances.into_iter().any(|distance| match stride {
                0 => distance == 0,
                _ => distance % stride == 0 && distance / stride < before,
            })
        })
    };
    let reads_own_stores = accesses(false)
        .any(|((stream, start), width)| (start..start + width).step_by(2).any(|offset| is_stored(stream, offset, 0)));
    let is_overwritten =
        |(base, offset)| matches!(base, Base::Stream(stream) if is_stored(stream.into(), offset, trips));
    !reads_own_stores && !loads(graph, outputs).into_iter().any(is_overwritten)
}

/// Every half of memory or of a context that `outputs` depend on.
fn loads(graph: &Graph, outputs: &[Output]) -> Vec<(Base, i32)> {
    let mut waiting: Vec<Half> = outputs.iter().map(|output| output.value).collect();
    let (mut is_seen, mut found) = (vec![false; graph.len()], Vec::new());
    while let Some(half) = waiting.pop() {
        match half {
            Half::Loaded { load, lane } => found.push((load.pointer.into(), load.offset + 2 * i32::from(lane))),
            Half::Computed { node, .. } if !std::mem::replace(&mut is_seen[node], true) => {
                waiting.extend(graph.operands(node).into_iter().flatten());
            }
            _ => {}
        }
    }
    found
}
