//! When each context ran, and in which loop, in a fixed number of slices that widen as the run grows.

use std::ops::Range;

use ipujit_tile::ContextId;

const SLICES: usize = 1024;

/// What one context did in one slice of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Slice {
    /// The cycles in which it ran.
    pub busy: u64,
    /// The loop that took most of them, if any took most; or none for code outside loops.
    pub inside: Option<u32>,
    /// The lead of `inside` in a Boyer-Moore majority vote.
    lead: u64,
}

impl Slice {
    fn merged(self, other: Self) -> Self {
        let (busy, inside) = (self.busy + other.busy, if self.lead >= other.lead { self.inside } else { other.inside });
        let lead = if self.inside == other.inside { self.lead + other.lead } else { self.lead.abs_diff(other.lead) };
        Self { busy, inside, lead }
    }
}

/// The slices of all contexts.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Timeline {
    /// Each slice is `1 << scale` cycles wide.
    scale: u32,
    rows: [Vec<Slice>; ContextId::COUNT],
}

impl Timeline {
    pub(super) fn new() -> Self {
        Self { scale: 0, rows: ContextId::ALL.map(|_| vec![Slice::default(); SLICES]) }
    }

    pub(super) fn record(&mut self, context: ContextId, Range { mut start, end }: Range<u64>, inside: Option<u32>) {
        while end > (SLICES as u64) << self.scale {
            self.widen();
        }
        while start < end {
            let index = start >> self.scale;
            let busy = end.min((index + 1) << self.scale) - start;
            let slice = &mut self.rows[context.index()][index as usize];
            *slice = slice.merged(Slice { busy, inside, lead: busy });
            start += busy;
        }
    }

    fn widen(&mut self) {
        self.scale += 1;
        for row in &mut self.rows {
            *row = row.chunks(2).map(|pair| pair[0].merged(pair[1])).collect();
            row.resize(SLICES, Slice::default());
        }
    }

    pub(super) fn slice_cycles(&self) -> u64 {
        1 << self.scale
    }

    pub(super) fn row(&self, context: ContextId) -> &[Slice] {
        &self.rows[context.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_keeps_every_cycle_and_the_majority() {
        let (mut timeline, worker) = (Timeline::new(), ContextId::worker(2));
        for step in 0..100_000 {
            timeline.record(worker, 6 * step..6 * step + 6, (step % 3 != 0).then_some(7));
        }
        let row = timeline.row(worker);
        assert_eq!((row.len(), timeline.slice_cycles()), (SLICES, 1024));
        assert_eq!(row.iter().map(|slice| slice.busy).sum::<u64>(), 600_000);
        assert!(row[..585].iter().all(|slice| (slice.busy, slice.inside) == (1024, Some(7))));
    }
}
