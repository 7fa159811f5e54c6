//! Finds vertices of one compute set that store to the same word of a tensor.
//!
//! Poplar may run them in any order or side by side, so it does not matter how they ran here, or what they stored.

use std::collections::HashMap;

use ipujit_ir::MainOp;
use ipujit_tile::Core;

use super::report::Detail;
use super::{Sanitizer, Site};
use crate::{FindingKind, RegionKind};

/// The stores of a compute set with several vertices on the tile.
#[derive(Default)]
pub(super) struct Overlaps {
    /// For each word, the number of the vertex that first stored to it, and where.
    stores: HashMap<u32, (usize, Site)>,
    /// The numbers of the vertices that are running.
    first: usize,
    count: usize,
}

impl Sanitizer<'_> {
    /// The launches that follow belong to one compute set, which `is_crowded` if the tile has several of its vertices.
    pub fn begin_compute_set(&mut self, is_crowded: bool) {
        self.overlaps = is_crowded.then(Box::default);
    }

    /// The next launch is of so many vertices. If there are several, each has one worker.
    pub fn begin_launch(&mut self, vertices: usize) {
        self.is_one_vertex = vertices == 1;
        if let Some(overlaps) = &mut self.overlaps {
            (overlaps.first, overlaps.count) = (overlaps.first + overlaps.count, vertices);
        }
    }

    #[inline(never)]
    pub(super) fn check_overlaps(&mut self, core: &Core, addresses: &[u32]) {
        let (bundle, who) = (&self.program.bundles[core.context.pc as usize], core.context.id);
        let (Some(overlaps), MainOp::Memory(accesses)) = (&mut self.overlaps, bundle.main_op()) else { return };
        let site = Site { origin: bundle.origin(), who };
        let vertex = overlaps.first + if overlaps.count > 1 { who.index() } else { 0 };
        let stores = accesses.iter().zip(addresses).filter(|(access, _)| access.transfer.is_store());
        for word in
            stores.flat_map(|(access, &address)| (address..address.saturating_add(access.width.into())).step_by(4))
        {
            let (rival, there) = *overlaps.stores.entry(word).or_insert((vertex, site));
            let map = &self.checker.memory.map;
            if rival != vertex && map.position_of(word).is_some_and(|at| map.regions()[at].kind == RegionKind::Tensor) {
                self.checker.begin(site);
                return self.checker.report(FindingKind::Race, |names| {
                    let place = names.map.describe(word);
                    Detail::new(format!("two vertices of one compute set store to the word that holds {place}"))
                        .at(word)
                        .note(format!("nothing orders this store against the one at {}", names.line(there.origin)))
                });
            }
        }
    }
}
