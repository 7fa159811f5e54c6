//! Chooses the bundles that are compiled together as one host function.

use std::collections::BTreeSet;

use ipujit_ir::{Condition, MainOp, Operand};

use crate::plan::CountedLoop;
use crate::target::{Target, Treatment};

// These two keep compile time linear in the size of a program.
/// The most bundles in an extent.
const BUDGET: usize = 400;
/// The most of them that other extents have already.
const COPY_BUDGET: usize = 48;

/// How a bundle figures in the extents so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    None,
    Inside,
    Entry,
}

/// Bundles that can be reached from one entry.
#[derive(Default)]
pub(crate) struct Extent {
    /// Where control can arrive other than by falling through. Each is also an entry from outside.
    pub(crate) leaders: BTreeSet<usize>,
    /// All bundles but the bodies of `rpt` loops, which come with their `rpt`.
    pub(crate) members: BTreeSet<usize>,
    /// The leaders that follow calls.
    pub(crate) returns: Vec<usize>,
    /// Bundles in all, bodies included.
    pub(crate) size: usize,
    /// The counted loops that its members open or close.
    pub(crate) loops: Vec<CountedLoop>,
    /// Whether it is only the body of a `rpt`, for a context that is in that loop already.
    pub(crate) is_resumed_loop: bool,
}

impl Extent {
    /// The rest of the `rpt` loop whose body starts at `first`.
    pub(crate) fn resumed_loop(target: &Target, first: usize) -> Self {
        let loops = Vec::from_iter(CountedLoop::of(target, first - 1));
        let size = loops.iter().map(|counted| counted.body.len()).sum();
        Self { leaders: [first].into(), size, loops, is_resumed_loop: true, ..Self::default() }
    }

    /// Follows control from `entry`, over a branch only to what `is_warm`. It stops where other code can be
    /// entered, except within a call: a return needs its caller in the same function.
    pub(crate) fn discover(
        target: &Target,
        entry: usize,
        coverage: impl Fn(usize) -> Coverage,
        is_warm: impl Fn(usize) -> bool,
    ) -> Self {
        let (mut extent, mut copies) = (Self::default(), 0);
        // Each leader, and whether a call leads to it. The nearest go first, so that the budget buys whole loops.
        let mut waiting = BTreeSet::from([(entry, false)]);
        while let Some((leader, is_called)) = waiting.range((entry, false)..).next().or(waiting.last()).copied() {
            waiting.remove(&(leader, is_called));
            let mut next = Some(leader);
            while let Some(index) = next {
                let is_wanted = match coverage(index) {
                    Coverage::None => true,
                    Coverage::Inside => copies < COPY_BUDGET,
                    Coverage::Entry => is_called && copies < COPY_BUDGET,
                };
                if !is_wanted || extent.size >= BUDGET || !extent.members.insert(index) {
                    break;
                }
                copies += usize::from(coverage(index) != Coverage::None);
                let mut leaders = Vec::new();
                next = extent.follow(target, index, &mut leaders, &is_warm);
                let calls = matches!(target.bundle(index).main_op(), MainOp::Call { .. });
                waiting.extend(leaders.into_iter().map(|to| (to, is_called || (calls && to != index + 1))));
            }
            if extent.members.contains(&leader) {
                extent.leaders.insert(leader);
            }
        }
        extent.returns.retain(|index| extent.leaders.contains(index));
        extent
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
        self.loops.extend(CountedLoop::of(target, index));
        let mut branch = |address| leaders.extend(target.index_of(address).filter(|&index| is_warm(index)));
        match *target.bundle(index).main_op() {
            MainOp::Branch { when, target: Operand::Constant(address) } => {
                branch(address);
                // A counted loop is compiled as a whole from its top, and comes out here too.
                leaders.extend(matches!(when, Condition::CountDown(_)).then_some(index + 1));
                (when != Condition::Always).then_some(index + 1)
            }
            MainOp::Branch { .. } | MainOp::Exit { .. } => None,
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
