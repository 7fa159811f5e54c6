//! Where recent launches had to end a window. The next launch of the same vertex ends one there too, and saves a rollback.
//!
//! Its windows are checked like any other, so a memory that is out of date costs only time.

use std::ops::Range;

use arrayvec::ArrayVec;
use ipujit_tile::Run;

use crate::Jit;

const VERTICES: usize = 61;
const MOST_MEETINGS: usize = 16;
/// Launches after which a vertex starts afresh, in case its data has changed.
const LIFETIME: u32 = 200;

#[derive(Default)]
struct Vertex {
    /// Its [`Jit::serial`], entry and state.
    name: (u64, u32, u32),
    launches: u32,
    /// In cycles from the start of the launch, in order. Windows end at each, and its cycles are stepped.
    meetings: ArrayVec<Range<u64>, MOST_MEETINGS>,
}

pub(crate) struct Meetings([Vertex; VERTICES]);

impl Default for Meetings {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Vertex::default()))
    }
}

impl Meetings {
    /// The first that is not over by the cycle `now`.
    #[inline]
    pub(super) fn next(&self, jit: &Jit, run: &Run, now: u64) -> Option<Range<u64>> {
        let (vertex, origin) = (&self.0[slot(run)], run.schedule.origin());
        let meeting = vertex.meetings.iter().find(|meeting| origin + meeting.end > now)?;
        (vertex.name == name(jit, run)).then(|| origin + meeting.start..origin + meeting.end)
    }

    pub(super) fn remember(&mut self, jit: &Jit, run: &Run, cycles: Range<u64>) {
        let (vertex, origin) = (&mut self.0[slot(run)], run.schedule.origin());
        if vertex.name != name(jit, run) {
            *vertex = Vertex { name: name(jit, run), ..Vertex::default() };
        }
        let meeting = cycles.start - origin..cycles.end - origin;
        let position = vertex.meetings.partition_point(|known| known.start <= meeting.start);
        _ = vertex.meetings.try_insert(position, meeting);
    }

    /// Hears that a launch has ended.
    #[inline]
    pub(crate) fn age(&mut self, run: &Run) {
        let vertex = &mut self.0[slot(run)];
        vertex.launches = (vertex.launches + 1) % LIFETIME;
        if vertex.launches == 0 {
            vertex.meetings.clear();
        }
    }
}

#[inline]
fn name(jit: &Jit, run: &Run) -> (u64, u32, u32) {
    let launch = run.schedule.launch();
    (jit.serial, launch.entry, launch.state)
}

#[inline]
fn slot(run: &Run) -> usize {
    let launch = run.schedule.launch();
    launch.entry.wrapping_add(launch.state) as usize % VERTICES
}
