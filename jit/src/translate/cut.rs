//! Cuts a run of bundles into transactions.

use std::ops::Range;

use ipujit_ir::{AuxOp, MainOp, MatrixStep, Resource};

use crate::lanes::Cells;
use crate::runtime::matrix::share_a_routine;
use crate::target::{Target, Treatment};

/// Keeps scheduling cheap, and few values alive at once.
const LONGEST_TRANSACTION: usize = 32;

const MOST_COMPARED_STORES: usize = 7;

/// What a transaction has done so far.
#[derive(Default)]
struct Summary {
    length: usize,
    /// It holds a bundle that changes state before it ends, so that nothing may follow.
    closed: bool,
    stores: usize,
    batch: Option<MatrixStep>,
    uses_accumulators: bool,
    /// Registers that wait for the results of its matrix batch.
    awaited: Cells,
}

/// Splits `bundles` into transactions, as ranges of positions.
pub(super) fn transactions(target: &Target, bundles: &[usize]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut summary = Summary::default();
    for (position, &index) in bundles.iter().enumerate() {
        match ranges.last_mut() {
            Some(last) if summary.admits(target, index) => last.end += 1,
            _ => {
                ranges.push(position..position + 1);
                summary = Summary::default();
            }
        }
        summary.add(target, index);
    }
    ranges
}

fn stands_alone(target: &Target, index: usize) -> bool {
    let writes_shared = matches!(target.bundle(index).main_op(), MainOp::LoadWeights { .. } | MainOp::PutCsr { .. });
    writes_shared || target.treatment(index) == Treatment::Meaning
}

fn batched(target: &Target, index: usize) -> Option<MatrixStep> {
    let AuxOp::Matrix { step, .. } = *target.bundle(index).aux_op() else { return None };
    (target.treatment(index) == Treatment::Matrix).then_some(step)
}

fn uses_accumulators(target: &Target, index: usize) -> bool {
    let effects = target.bundle(index).aux_op().effects();
    Cells::ACCUMULATORS.meets((effects.reads | effects.writes).into())
}

impl Summary {
    fn admits(&self, target: &Target, index: usize) -> bool {
        let bundle = target.bundle(index);
        // A longer batch saves more than it costs to compare each load's address with the waiting stores'.
        let compares = self.batch.is_some() && batched(target, index).is_some() && self.stores <= MOST_COMPARED_STORES;
        let needs_a_store = self.stores > 0 && !compares && bundle.effects().reads.contains(Resource::Memory);
        let needs_a_result = matches!(bundle.main_op(), MainOp::FromAux { .. })
            || self.awaited.meets(bundle.aux_op().effects().reads.into());
        let shares_accumulators = match batched(target, index) {
            Some(step) => self.uses_accumulators || self.batch.is_some_and(|batch| !share_a_routine(batch, step)),
            None => self.batch.is_some() && uses_accumulators(target, index),
        };
        let is_full = self.closed || self.length == LONGEST_TRANSACTION;
        !(is_full || stands_alone(target, index) || needs_a_store || needs_a_result || shares_accumulators)
    }

    fn add(&mut self, target: &Target, index: usize) {
        let bundle = target.bundle(index);
        self.length += 1;
        self.closed = stands_alone(target, index);
        self.stores += usize::from(bundle.effects().writes.contains(Resource::Memory));
        self.awaited = self.awaited.minus(bundle.effects().writes.into());
        if let Some(step) = batched(target, index) {
            self.batch = Some(step);
            let results = Cells::from(bundle.aux_op().effects().writes).minus(Cells::ACCUMULATORS);
            self.awaited = self.awaited.union(results);
        } else {
            self.uses_accumulators |= uses_accumulators(target, index);
        }
    }
}
