//! The memory that a stream touches over many trips, and proofs that two such never meet.

use crate::plan::Pattern;

/// `bytes` from `start + i * step + j * step'`, for every `i` and `j` below their counts. It lies in tile memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub(crate) start: u32,
    /// Past its last byte.
    pub(crate) end: u32,
    bytes: u32,
    /// Each step, and the distance from its first use to its last.
    repeats: [(u32, u32); 2],
}

impl Footprint {
    pub(crate) fn dense(start: u32, bytes: u32) -> Self {
        Self { start, end: start + bytes, bytes, repeats: [(0, 0); 2] }
    }

    /// `trips` of a pattern, in a stream that begins at `start` and has been found to stay in memory.
    #[inline]
    pub(crate) fn of(pattern: &Pattern, start: u32, stride: i32, trips: u32) -> Self {
        let (within, across) = (pattern.pitch * (pattern.count - 1), stride.unsigned_abs() * (trips - 1));
        let start = start + pattern.offset - if stride < 0 { across } else { 0 };
        let repeats = [(pattern.pitch, within), (stride.unsigned_abs(), across)];
        Self { start, end: start + within + across + pattern.bytes, bytes: pattern.bytes, repeats }
    }

    /// Whether the two certainly share no byte: they lie side by side, or they take turns within some period.
    #[inline]
    pub(crate) fn is_apart_from(&self, other: &Self) -> bool {
        self.end <= other.start || other.end <= self.start || self.takes_turns_with(other)
    }

    fn takes_turns_with(&self, other: &Self) -> bool {
        let take_turns = |&(period, reach): &(u32, u32)| {
            reach != 0 && {
                let ((start, ours), (other_start, theirs)) = (self.within(period), other.within(period));
                let ahead = other_start - start;
                // Neighbours are mostly within one period, which saves a division.
                let distance = if (ahead as u32) < period { ahead } else { ahead.rem_euclid(period as i32) } as u32;
                ours <= distance && distance + theirs <= period
            }
        };
        take_turns(&self.repeats[1]) || [self.repeats[0], other.repeats[1], other.repeats[0]].iter().any(take_turns)
    }

    /// Where it starts and how far it reaches, when addresses are taken modulo `period`.
    #[inline]
    fn within(&self, period: u32) -> (i32, u32) {
        let (mut start, mut width) = (self.start as i32, self.bytes);
        for (step, reach) in self.repeats.into_iter().filter(|&(step, reach)| reach != 0 && step != period) {
            // A step that falls just short of a period moves backwards.
            let (forwards, count) = (step % period, reach / step);
            let travel = forwards.min(period - forwards) * count;
            (start, width) = (start - if 2 * forwards > period { travel as i32 } else { 0 }, width + travel);
        }
        (start, width)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn footprints_that_are_called_apart_share_no_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut apart, mut interleaved) = (0, 0);
        for _ in 0..20_000 {
            let [(a, of_a), (b, of_b)] = [(); 2].map(|()| {
                let [bytes, pitch, count, trips] = [1..4, 1..13, 1..4, 1..5].map(|range| random.u32(range));
                let (start, stride) =
                    (random.u32(100..130), random.choice([-24, -12, -3, 0, 2, 6, 12, 23, 24]).unwrap());
                let runs = (0..trips).flat_map(|trip| {
                    (0..count).map(move |run| (start + run * pitch).wrapping_add_signed(trip as i32 * stride))
                });
                let touched: BTreeSet<u32> = runs.flat_map(|first| first..first + bytes).collect();
                (Footprint::of(&Pattern { offset: 0, bytes, pitch, count }, start, stride, trips), touched)
            });
            assert_eq!((Some(&a.start), Some(&(a.end - 1))), (of_a.first(), of_a.last()));
            if a.is_apart_from(&b) {
                assert!(of_a.is_disjoint(&of_b), "{a:?} {b:?}");
                apart += 1;
                interleaved += usize::from(a.start < b.end && b.start < a.end);
            }
        }
        assert!(apart > 4000 && interleaved > 1000, "{apart} {interleaved}");
    }
}
