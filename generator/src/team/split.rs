//! The ways in which six workers divide a buffer.

use std::collections::HashMap;

use fastrand::Rng;
use ipujit_ir::layout::WORKERS;

use crate::Dice;
use crate::crew::Share;

/// On trip `t` of row `r`, a worker has the unit `start + r * pitch + t * step`. A unit is what one trip works on.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) start: Share,
    pub(super) trips: Share,
    pub(super) step: u32,
    /// The trips of the outer loop, if there is one.
    pub(super) rows: Option<Share>,
    pub(super) pitch: u32,
}

impl Split {
    /// Divides about `units`, so that no two workers have the same.
    pub(super) fn new(rng: &mut Rng, units: u32) -> Self {
        let (short, gap) = (rng.pick(&[1, 2, 2, 3, 4, 4, 5, 8, 9, 16]), rng.pick(&[0, 0, 0, 1, 6]));
        let rows = |width: u32| units.div_ceil(width).min(100);
        let nested = |width: u32, row: Self| Self { rows: Some(Share::Equal(rows(width))), pitch: width + gap, ..row };
        let ragged = 6 * short - rng.pick(&[0, 0, 1, 3, 5]);
        match rng.u8(..12) {
            0..3 => Self::interleaved(rng, units),
            3 | 4 => Self::blocks(rng, units),
            5 => Self::listed(rng, units),
            6 => nested(6 * short, Self::interleaved(rng, ragged)),
            7 | 8 => nested(6 * short, Self::blocks(rng, ragged)),
            9 | 10 => Self {
                start: Share::Scaled(short + gap),
                trips: Share::Equal(short),
                step: 1,
                rows: Some(Share::Dealt(rows(short + gap))),
                pitch: 6 * (short + gap),
            },
            // The inner loop goes down a column.
            _ => {
                let columns = rng.u32(1..=4);
                let trips = Share::Equal(rows(6 * columns));
                Self { start: Share::Scaled(1), trips, step: 6 * columns, rows: Some(Share::Equal(columns)), pitch: 6 }
            }
        }
    }

    fn flat(start: Share, trips: Share, step: u32) -> Self {
        Self { start, trips, step, rows: None, pitch: 0 }
    }

    fn interleaved(rng: &mut Rng, units: u32) -> Self {
        let trips = if rng.chance(0.3) { Share::Equal(units.div_ceil(6)) } else { Share::Dealt(units) };
        Self::flat(Share::Scaled(1), trips, 6)
    }

    fn blocks(rng: &mut Rng, total: u32) -> Self {
        let most = total.div_ceil(6);
        Self::flat(Share::Scaled(most), if rng.bool() { Share::Equal(most) } else { Share::Block { total, most } }, 1)
    }

    /// Blocks of any lengths in any order, as a work list gives them.
    fn listed(rng: &mut Rng, units: u32) -> Self {
        let mut cuts = [(); WORKERS + 1].map(|()| rng.u32(..=units));
        cuts.sort_unstable();
        let mut order: [usize; WORKERS] = std::array::from_fn(|index| index);
        rng.shuffle(&mut order);
        let lengths = order.map(|index| cuts[index + 1] - cuts[index]);
        Self::flat(Share::Listed(order.map(|index| cuts[index])), Share::Listed(lengths), 1)
    }

    /// Each worker with each of its units, if every row had `extra` more trips.
    fn visits(self, extra: u32) -> impl Iterator<Item = (usize, u32)> {
        let [start, trips, rows] = [self.start, self.trips, self.rows.unwrap_or(Share::Equal(1))].map(Share::values);
        (0..WORKERS).flat_map(move |worker| {
            let firsts = (0..rows[worker]).map(move |row| start[worker] + row * self.pitch);
            firsts.flat_map(move |first| (0..trips[worker] + extra).map(move |trip| (worker, first + trip * self.step)))
        })
    }

    /// The units that a buffer needs, if every row had `extra` more trips.
    pub(super) fn extent(self, extra: u32) -> u32 {
        self.visits(extra).map(|(_, unit)| unit + 1).max().unwrap_or(1)
    }

    fn overlaps(self) -> bool {
        let mut owners = HashMap::new();
        self.visits(0).any(|(worker, unit)| *owners.entry(unit).or_insert(worker) != worker)
    }

    /// Changes one number by one, so that two workers have the same unit. A split of very little may stay as it is.
    pub(super) fn spoiled(self, rng: &mut Rng) -> Self {
        let mut attempt = || {
            let worker = rng.usize(..WORKERS);
            let one_more = |share: Share| {
                let mut values = share.values();
                values[worker] += 1;
                Share::Listed(values)
            };
            match (rng.u8(..6), self.start, self.trips) {
                (0, Share::Scaled(factor @ 2..), _) => Self { start: Share::Scaled(factor - 1), ..self },
                (1, _, Share::Equal(trips)) => Self { trips: Share::Equal(trips + 1), ..self },
                (2, ..) => Self { start: one_more(self.start), ..self },
                (3, ..) if self.step > 1 => Self { step: self.step - 1, ..self },
                (4, ..) if self.pitch > 1 => Self { pitch: self.pitch - 1, ..self },
                _ => Self { trips: one_more(self.trips), ..self },
            }
        };
        (0..20).map(|_| attempt()).find(|split| split.overlaps()).unwrap_or(self)
    }
}
