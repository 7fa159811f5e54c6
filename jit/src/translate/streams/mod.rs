//! Checks a loop's strided accesses once, before it starts, and turns them into host pointers.
//!
//! The pointers that the loop uses are built from the very values that are checked here. So a mistake in the
//! IR's analysis could give a wrong result, but never an access outside tile memory.

mod check;
mod group;

use std::collections::BTreeMap;

use cranelift_codegen::ir::{InstBuilder, Value};

pub(super) use self::check::Checker;
use self::group::Cluster;
use super::memory::{Pointer, Proof};
use crate::emitter::Emitter;

/// Guest addresses, the high one exclusive.
#[derive(Clone, Copy)]
struct Extent {
    low: Value,
    high: Value,
}

/// Clusters that move together through one buffer. The loop keeps one pointer for them, and reaches each
/// cluster from the one before, since the same few gaps recur.
#[derive(Clone)]
struct Cursor {
    clusters: Vec<Cluster>,
    gaps: Vec<Value>,
    stride: Value,
    /// The host address of the first cluster on the first trip.
    start: Value,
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
    cursors: Vec<Cursor>,
    tables: Vec<Table>,
}

/// By bundle, and position in it.
type Proofs = BTreeMap<(usize, usize), Proof>;

impl Streams {
    /// The pointer of each cursor on the first trip.
    pub(super) fn starts(&self) -> Vec<Value> {
        self.cursors.iter().map(|cursor| cursor.start).collect()
    }

    /// The cursors' pointers, one trip later.
    pub(super) fn advance(&self, emit: &mut Emitter, pointers: &[Value]) -> Vec<Value> {
        self.cursors.iter().zip(pointers).map(|(cursor, &pointer)| emit.ins().iadd(pointer, cursor.stride)).collect()
    }

    /// Where each access is, by bundle and position, when the cursors are at `pointers`.
    pub(super) fn proofs(&self, emit: &mut Emitter, pointers: &[Value]) -> Proofs {
        let mut proofs: Proofs = self.tables.iter().map(|table| (table.access, table.proof(emit))).collect();
        for (cursor, mut base) in self.cursors.iter().zip(pointers.iter().copied()) {
            for (index, cluster) in cursor.clusters.iter().enumerate() {
                if index > 0 {
                    base = emit.ins().iadd(base, cursor.gaps[index - 1]);
                }
                for &(bundle, access, constant) in &cluster.members {
                    let offset = constant.wrapping_sub(cluster.least());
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
