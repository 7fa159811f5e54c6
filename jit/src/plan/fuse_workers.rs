//! Makes one stream of six workers that share out a buffer element by element.
//!
//! Each of them alone uses a sixth of every cache line and of every vector. Together they are dense. Whether their order
//! can matter is not decided here: no plan runs until its workers have been proved independent.

use ipujit_ir::layout::WORKERS;

use super::{MOST_POINTERS, MOST_STREAMS, Plan};

/// Beyond this many bytes for each worker, one alone fills its vectors.
const WIDEST_SHARE: i32 = 32;
/// Six copies of a longer trip would take too long to compile.
const MOST_ACTIONS: usize = 64;

/// For each stream with a pointer, the bytes from one worker to the next.
pub(crate) type Spacing = [i32; MOST_POINTERS];

/// The spacing of workers whose streams begin at `starts`, if it is even and they take turns in some stream.
#[inline]
pub(crate) fn spacing(plan: &Plan, starts: [&[u32; MOST_STREAMS]; WORKERS]) -> Option<Spacing> {
    let (mut spacing, mut take_turns) = (Spacing::default(), false);
    for (number, stream) in plan.streams.iter().enumerate().filter(|(_, stream)| stream.needs_pointer()) {
        let gap = |worker: usize| starts[worker][number].wrapping_sub(starts[worker - 1][number]) as i32;
        let first = gap(1);
        if (2..WORKERS).any(|worker| gap(worker) != first) || (stream.is_table && first != 0) {
            return None;
        }
        spacing[number] = first;
        take_turns |=
            (1..=WIDEST_SHARE).contains(&first.abs()) && first.abs() * WORKERS as i32 == stream.start.stride.abs();
    }
    (take_turns && plan.actions.len() <= MOST_ACTIONS).then_some(spacing)
}
