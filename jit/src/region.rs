//! Chooses the bundles that are compiled together as one host function.

use std::collections::BTreeSet;

use ipujit_ir::{Condition, MainOp, Operand};

use crate::target::{Target, Treatment};

/// The most bundles in a region, so that compile time is linear in the size of a program.
const BUDGET: usize = 400;

/// More steps than compiled code can take without passing a backward branch or a loop, where it checks.
pub(crate) const UNCHECKED_STEPS: i64 = BUDGET as i64 + 1;

/// Bundles that can be reached from one entry.
#[derive(Default)]
pub(crate) struct Region {
    /// Where control can arrive other than by falling through. Each is also an entry from outside.
    pub(crate) leaders: BTreeSet<usize>,
    /// All bundles but the bodies of `rpt` loops, which come with their `rpt`.
    pub(crate) members: BTreeSet<usize>,
    /// The leaders that follow calls.
    pub(crate) returns: Vec<usize>,
    /// Bundles in all, bodies included.
    pub(crate) size: usize,
}

impl Region {
    /// Follows control from `entry`, never into what `is_compiled`, and over a branch only to what `is_warm`.
    pub(crate) fn discover(
        target: &Target,
        entry: usize,
        is_compiled: impl Fn(usize) -> bool,
        is_warm: impl Fn(usize) -> bool,
    ) -> Self {
        let mut region = Self::default();
        // The nearest first, so that the budget goes on whole loops.
        let mut waiting = BTreeSet::from([entry]);
        while let Some(leader) = waiting.range(entry..).next().or(waiting.last()).copied() {
            waiting.remove(&leader);
            let mut next = Some(leader);
            while let Some(index) = next.filter(|&index| region.size < BUDGET && !is_compiled(index)) {
                if !region.members.insert(index) {
                    break;
                }
                let mut leaders = Vec::new();
                next = region.follow(target, index, &mut leaders, &is_warm);
                waiting.extend(leaders);
            }
            if region.members.contains(&leader) {
                region.leaders.insert(leader);
            }
        }
        region.returns.retain(|index| region.leaders.contains(index));
        region
    }

    /// Notes the leaders that bundle `index` leads to, and returns the bundle that it falls into.
    fn follow(
        &mut self,
        target: &Target,
        index: usize,
        leaders: &mut Vec<usize>,
        is_warm: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        self.size += 1;
        if target.treatment(index) == Treatment::Interpret {
            return None;
        }
        let mut branch = |address| leaders.extend(target.index_of(address).filter(|&index| is_warm(index)));
        match *target.bundle(index).main_op() {
            MainOp::Branch { when, target: Operand::Constant(address) } => {
                branch(address);
                // A counted loop is compiled as a whole from its top, and comes out here too.
                leaders.extend(matches!(when, Condition::CountDown(_)).then_some(index + 1));
                (when != Condition::Always).then_some(index + 1)
            }
            MainOp::Branch { .. } => None,
            MainOp::Call { target: address, .. } => {
                branch(address);
                leaders.push(index + 1);
                self.returns.push(index + 1);
                None
            }
            MainOp::Repeat { bundles, .. } => {
                self.size += usize::from(bundles);
                leaders.push(index + 1 + usize::from(bundles));
                None
            }
            _ => Some(index + 1),
        }
    }
}
