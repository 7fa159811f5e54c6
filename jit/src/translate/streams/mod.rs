//! Checks a loop's strided accesses once, before it starts, and turns them into host pointers.
//!
//! The pointers that the loop uses are built from the very values that are checked here. So a mistake in the
//! IR's analysis could give a wrong result, but never an access outside tile memory.

mod check;
mod group;
mod hazards;

use std::collections::BTreeMap;

use cranelift_codegen::ir::{InstBuilder, Value};

pub(super) use self::check::Checker;
use self::group::{Family, Kind};
use super::memory::{Pointer, Proof};
use crate::emitter::Emitter;

/// Guest addresses, the high one exclusive.
#[derive(Clone, Copy)]
struct Extent {
    low: Value,
    high: Value,
}

/// Families that move together through one buffer. The loop keeps one pointer for them, and reaches each
/// family from the one before, since the same few hops recur.
#[derive(Clone)]
struct Convoy {
    kind: Kind,
    families: Vec<Family>,
    hops: Vec<Value>,
    stride: Value,
    /// The host address of the first family on the first trip.
    start: Value,
    first_trip: Extent,
    all_trips: Extent,
}

/// The memory that a gather may read.
#[derive(Clone)]
struct Table {
    access: (usize, usize),
    width: u8,
    /// The host address of its base.
    start: Value,
    extent: Extent,
}

impl Table {
    fn proof(&self, emit: &mut Emitter) -> Proof {
        let bytes = emit.ins().isub(self.extent.high, self.extent.low);
        Proof::Table { base: self.start, elements: emit.ins().ushr_imm_u(bytes, i64::from(self.width.ilog2())) }
    }
}

/// The checked streams of one loop.
#[derive(Clone)]
pub(super) struct Streams {
    convoys: Vec<Convoy>,
    tables: Vec<Table>,
}

/// By bundle, and position in it.
type Proofs = BTreeMap<(usize, usize), Proof>;

impl Streams {
    /// The pointer of each convoy on the first trip.
    pub(super) fn starts(&self) -> Vec<Value> {
        self.convoys.iter().map(|convoy| convoy.start).collect()
    }

    /// The convoys' pointers, `trips` later.
    pub(super) fn advance(&self, emit: &mut Emitter, pointers: &[Value], trips: usize) -> Vec<Value> {
        let advance = |(convoy, &pointer): (&Convoy, &Value)| {
            let distance = emit.ins().imul_imm_s(convoy.stride, trips as i64);
            emit.ins().iadd(pointer, distance)
        };
        self.convoys.iter().zip(pointers).map(advance).collect()
    }

    /// Where each access, by bundle and position, is `trip` trips after the convoys were at `pointers`.
    pub(super) fn proofs(&self, emit: &mut Emitter, pointers: &[Value], trip: usize) -> Proofs {
        let mut proofs: Proofs = self.tables.iter().map(|table| (table.access, table.proof(emit))).collect();
        for (convoy, &pointer) in self.convoys.iter().zip(pointers) {
            // A constant stride goes in the offset, which shows which accesses are neighbours.
            let (mut base, ahead) = match convoy.kind.stride.as_constant() {
                Some(stride) => (pointer, stride.wrapping_mul(trip as i32)),
                None => ((0..trip).fold(pointer, |pointer, _| emit.ins().iadd(pointer, convoy.stride)), 0),
            };
            for (index, family) in convoy.families.iter().enumerate() {
                if index > 0 {
                    base = emit.ins().iadd(base, convoy.hops[index - 1]);
                }
                for &(bundle, access, constant) in &family.members {
                    let offset = constant.wrapping_sub(family.least()).wrapping_add(ahead);
                    proofs.insert((bundle, access), Proof::Known(Pointer { base, offset }));
                }
            }
        }
        proofs
    }
}

/// All that `extent` covers on the trips from `first` to `last`.
fn sweep(emit: &mut Emitter, extent: Extent, constant: Option<i32>, stride: Value, trips: [Value; 2]) -> Extent {
    let [near, far] = trips.map(|trip| emit.ins().imul(trip, stride));
    let (down, up) = match constant {
        Some(0..) => (near, far),
        Some(_) => (far, near),
        None => (emit.ins().smin(near, far), emit.ins().smax(near, far)),
    };
    Extent { low: emit.ins().iadd(extent.low, down), high: emit.ins().iadd(extent.high, up) }
}
