//! Random bits for planned loops. They are drawn beforehand, and read like a stream.

use ipujit_ir::layout::WORKERS;
use ipujit_tile::Context;

use crate::plan::{DRAW_BYTES, MOST_DRAWS};
use crate::wide::OVERREACH;

const MARGIN: usize = OVERREACH as usize / DRAW_BYTES;

/// Room for each worker's draws.
#[derive(Default)]
pub(crate) struct Dice(Vec<[u64; 2]>);

impl Dice {
    /// Makes so many draws from the generator of `context`.
    pub(super) fn throw(&mut self, context: &mut Context, draws: usize) {
        self.0.resize(WORKERS * MOST_DRAWS + 2 * MARGIN, [0; 2]);
        let (own, mut generator) =
            (&mut self.0[MARGIN + context.id.index() * MOST_DRAWS..][..MOST_DRAWS], context.fpu.prng);
        own[..draws].fill_with(|| generator.draw());
        context.fpu.prng = generator;
    }

    /// Where worker 0's first draw is.
    pub(super) fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().wrapping_add(MARGIN).cast()
    }
}
