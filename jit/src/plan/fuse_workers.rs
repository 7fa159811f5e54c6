//! Makes one stream of six workers that share out a buffer element by element.
//!
//! Each of them alone uses a sixth of every cache line and of every vector. Together they are dense. Whether their order
//! can matter is not decided here: no plan runs until its workers have been proved independent.

use ipujit_ir::layout::WORKERS;

use super::{Body, MOST_POINTERS, MOST_STREAMS, Stream};

/// Beyond this many bytes for each worker, one alone fills its vectors.
const WIDEST_SHARE: i32 = 32;
/// Six copies of a longer trip would take too long to compile.
const MOST_ACTIONS: usize = 64;

/// For each stream with a pointer, the bytes from one worker to the next.
pub(crate) type Spacing = [i32; MOST_POINTERS];

/// The spacing of workers whose streams begin at `starts`, if it is even.
#[inline]
pub(crate) fn spacing(body: &Body, starts: [&[u32; MOST_STREAMS]; WORKERS]) -> Option<Spacing> {
    let mut spacing = Spacing::default();
    for (number, stream) in body.streams.iter().enumerate().filter(|(_, stream)| stream.needs_pointer()) {
        let gap = |worker: usize| starts[worker][number].wrapping_sub(starts[worker - 1][number]) as i32;
        spacing[number] = gap(1);
        if (2..WORKERS).any(|worker| gap(worker) != spacing[number]) || (stream.is_table && spacing[number] != 0) {
            return None;
        }
    }
    Some(spacing)
}

/// Whether fusing workers with this `spacing` pays: they take turns in some stream.
#[inline]
pub(crate) fn pays(body: &Body, spacing: &Spacing) -> bool {
    let take_turns = |(stream, gap): (&Stream, &i32)| {
        is_shared_out(stream.start.stride) && gap.abs() * WORKERS as i32 == stream.start.stride.abs()
    };
    body.actions.len() <= MOST_ACTIONS && body.streams.iter().zip(spacing).any(take_turns)
}

/// Whether six workers could take turns within `stride`.
pub(crate) fn is_shared_out(stride: i32) -> bool {
    stride % WORKERS as i32 == 0 && (1..=WIDEST_SHARE).contains(&(stride / WORKERS as i32).abs())
}
