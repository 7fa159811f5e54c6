//! Whether a loop's loads can be moved above the stores of a few earlier trips.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::{Loop, Walk};

use super::{Convoy, Streams, Table, sweep};
use crate::emitter::Emitter;

/// Beyond this many pairs of a store and a load, testing them costs more than fusing trips gains.
const MOST_PAIRS: usize = 12;

impl Streams {
    /// Whether [`Streams::hazards`] and [`Streams::clear_of_stores`] cover every pair of a store and a load.
    pub(in crate::translate) fn can_test_hazards(&self, facts: &Loop) -> bool {
        let all_known = facts.streams.iter().all(|stream| stream.walk != Walk::Irregular);
        let one_way = facts.streams.iter().all(|stream| stream.store == facts.streams[0].store);
        one_way || (all_known && self.pairs().count() <= MOST_PAIRS)
    }

    /// Conditions under which a load may read what a store wrote earlier in the same `trips` trips.
    pub(in crate::translate) fn hazards(&self, emit: &mut Emitter, trips: usize) -> Vec<Value> {
        let mut hazards = Vec::new();
        for (store, load) in self.pairs() {
            let (mut stored, mut loaded) = (store.all_trips, load.all_trips);
            if store.kind.stride == load.kind.stride {
                // They keep their distance, so it is enough to look at the stores of the first trip.
                let nearest = usize::from(store.bundles().min() >= load.bundles().max());
                if nearest == trips {
                    continue;
                }
                let later = [nearest, trips - 1].map(|trip| emit.long(trip as i64));
                loaded = sweep(emit, load.first_trip, load.kind.stride.as_constant(), load.stride, later);
                stored = store.first_trip;
            }
            let reaches_up = emit.ins().icmp(IntCC::SignedGreaterThan, loaded.high, stored.low);
            let reaches_down = emit.ins().icmp(IntCC::SignedLessThan, loaded.low, stored.high);
            hazards.push(emit.ins().band(reaches_up, reaches_down));
        }
        hazards
    }

    /// The same streams, but with each table ending where the loop's stores begin.
    pub(in crate::translate) fn clear_of_stores(&self, emit: &mut Emitter) -> Self {
        let mut streams = self.clone();
        for Table { extent, .. } in &mut streams.tables {
            for stored in self.convoys.iter().filter(|convoy| convoy.kind.store).map(|convoy| convoy.all_trips) {
                let is_below = emit.ins().icmp(IntCC::SignedLessThanOrEqual, stored.high, extent.low);
                let first_stored = emit.ins().smax(stored.low, extent.low);
                let cut = emit.ins().smin(first_stored, extent.high);
                extent.high = emit.ins().select(is_below, extent.high, cut);
            }
        }
        streams
    }

    fn pairs(&self) -> impl Iterator<Item = (&Convoy, &Convoy)> {
        let of_kind = |store| self.convoys.iter().filter(move |convoy| convoy.kind.store == store);
        of_kind(true).flat_map(move |store| of_kind(false).map(move |load| (store, load)))
    }
}

impl Convoy {
    fn bundles(&self) -> impl Iterator<Item = usize> {
        self.families.iter().flat_map(|family| &family.members).map(|member| member.0)
    }
}
