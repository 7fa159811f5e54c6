//! Shows that each family of random programs shares memory in the way that it says.

use std::collections::HashMap;

use ipujit_generator::Family;
use ipujit_ir::MainOp;
use ipujit_testkit::subject;
use ipujit_tile::{ContextId, Core, Observed, Observer};

const CASES: u64 = 200;

/// For each word, the sets of contexts that read it and that wrote it.
#[derive(Default)]
struct Footprints(HashMap<u32, (u8, u8)>);

impl Observer for Footprints {
    fn after(&mut self, core: &Core, bundle: u32, addresses: &[u32]) {
        let MainOp::Memory(accesses) = core.code.program().bundles[bundle as usize].main_op() else { return };
        for (access, &address) in accesses.iter().zip(addresses) {
            for word in address / 4..(address + u32::from(access.width)).div_ceil(4) {
                let (readers, writers) = self.0.entry(word).or_default();
                *if access.transfer.is_store() { writers } else { readers } |= 1 << core.context.id.index();
            }
        }
    }
}

/// How many cases of a family do each thing.
#[derive(Debug, Default)]
struct Census {
    end_well: u64,
    /// One context touches a word that another writes.
    share: u64,
    /// Two contexts write one word.
    share_stores: u64,
    /// The supervisor is one of those that share a word.
    share_with_supervisor: u64,
}

fn census(family: Family) -> Census {
    let mut census = Census::default();
    for seed in 0..CASES {
        let mut footprints = Footprints::default();
        let outcome = subject::run(&subject::guest(&family.case(seed)), &mut Observed(&mut footprints));
        let is_shared = |&(readers, writers): &(u8, u8)| writers != 0 && (readers | writers).count_ones() > 1;
        let shared: Vec<_> = footprints.0.into_values().filter(is_shared).collect();
        let supervisor = 1 << ContextId::SUPERVISOR.index();
        census.end_well += u64::from(outcome.result.is_ok());
        census.share += u64::from(!shared.is_empty());
        census.share_stores += u64::from(shared.iter().any(|(_, writers)| writers.count_ones() > 1));
        census.share_with_supervisor +=
            u64::from(shared.iter().any(|(readers, writers)| (readers | writers) & supervisor != 0));
    }
    println!("{family:?}: {census:?}");
    assert!(census.end_well > CASES * 7 / 10 && census.end_well < CASES, "{census:?}");
    census
}

#[test]
fn disjoint_workers_share_nothing_that_is_written() {
    assert_eq!(census(Family::Disjoint).share, 0);
}

#[test]
fn over_reads_reach_what_neighbours_write() {
    let census = census(Family::OverReads);
    assert!(census.share > CASES / 2 && census.share_stores + census.share_with_supervisor == 0, "{census:?}");
}

#[test]
fn near_misses_share_loads_or_stores() {
    let census = census(Family::NearMiss);
    assert!(census.share > CASES * 7 / 10, "{census:?}");
    assert!(census.share_stores > CASES / 5 && census.share - census.share_stores > CASES / 5, "{census:?}");
}
