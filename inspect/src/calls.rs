//! The calls that a context is inside.

use ipujit_ir::{Bundle, Condition, MReg, MainOp, Operand};
use ipujit_tile::Context;

/// Code that calls and never returns would fill any stack.
const MOST_KEPT: usize = 256;

/// The indices of the calling bundles, outermost first.
///
/// The tile has no stack of calls. A call is a `call`, or a jump with the address after it in `$lr`, and it ends when
/// a branch through a register goes back there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calls {
    sites: Vec<u32>,
    forgotten: usize,
}

impl Calls {
    /// Whether `bundle` can call or return.
    pub(crate) fn may_change_at(bundle: &Bundle) -> bool {
        matches!(bundle.main_op(), MainOp::Call { .. } | MainOp::Branch { when: Condition::Always, .. })
    }

    /// Follows such a bundle, which has the index `site` and has left `context` as it is.
    pub(crate) fn follow(&mut self, bundle: &Bundle, site: u32, context: &Context) {
        let op = bundle.main_op();
        if matches!(op, MainOp::Branch { target: Operand::Register(_), .. })
            && let Some(depth) = self.sites.iter().rposition(|&call| call + 1 == context.pc)
        {
            self.sites.truncate(depth);
        } else if matches!(op, MainOp::Call { .. }) || context.get(MReg::LINK) == bundle.end() {
            if self.sites.len() == MOST_KEPT {
                self.forgotten += self.sites.drain(..MOST_KEPT / 2).count();
            }
            self.sites.push(site);
        }
    }

    pub(crate) fn depth(&self) -> usize {
        self.forgotten + self.sites.len()
    }

    pub(crate) fn innermost_first(&self) -> impl Iterator<Item = u32> {
        self.sites.iter().rev().copied()
    }
}
