//! Breakpoints and watchpoints. Both stop before their bundle runs, whichever way the search goes.

use std::ops::Range;

use ipujit_ir::{Bundle, MainOp, Registers};
use ipujit_tile::{ContextId, Core, Memory, interp};

use super::Refusal;
use super::expression::{Expr, View};
use super::subject::Subject;
use super::timeline::Probe;
use super::trail::Trail;
use crate::values::Lanes;

/// What a point stops for.
pub(super) enum Trigger {
    Reaching,
    Storing(Range<u32>, Lanes),
    Writing(Registers, Lanes),
}

pub(super) struct Point {
    /// As the user wrote it.
    pub text: String,
    pub trigger: Trigger,
    pub context: Option<ContextId>,
    pub condition: Option<Expr>,
    /// For each bundle, whether it could stop there.
    candidates: Vec<bool>,
}

impl Point {
    pub(super) fn at(bundles: &[u32], subject: &Subject) -> Self {
        let mut candidates = vec![false; subject.program().bundles.len()];
        bundles.iter().for_each(|&bundle| candidates[bundle as usize] = true);
        Self { text: String::new(), trigger: Trigger::Reaching, context: None, condition: None, candidates }
    }

    pub(super) fn watching(trigger: Trigger, subject: &Subject) -> Self {
        let is_candidate = |bundle: &Bundle| match (&trigger, bundle.main_op()) {
            (&Trigger::Writing(registers, _), _) => bundle.effects().writes.overlaps(registers),
            (_, MainOp::Memory(accesses)) => accesses.iter().any(|access| access.transfer.is_store()),
            _ => false,
        };
        let candidates = subject.program().bundles.iter().map(is_candidate).collect();
        Self { text: String::new(), trigger, context: None, condition: None, candidates }
    }

    pub(super) fn bundles(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.candidates).filter_map(|(bundle, &is_candidate)| is_candidate.then_some(bundle))
    }

    /// Whether it stops at the bundle that `core` is about to run. A condition that has no value is an error.
    #[inline]
    pub(super) fn applies(&self, subject: &Subject, core: &Core, step: u64) -> Result<bool, Refusal> {
        if !self.candidates[core.context.pc as usize] || self.context.is_some_and(|only| only != core.context.id) {
            return Ok(false);
        }
        if matches!(&self.trigger, Trigger::Storing(watched, _) if stored_part(core, watched).is_none()) {
            return Ok(false);
        }
        let view = View { subject, context: core.context, shared: core.shared, step };
        self.condition.as_ref().map_or(Ok(true), |condition| Ok(view.scalar(condition)?.is_true()))
    }

    pub(super) fn notices(&self, old: &Memory, new: &Memory) -> bool {
        let Trigger::Storing(watched, _) = &self.trigger else { return false };
        old.get(watched.start, watched.len()) != new.get(watched.start, watched.len())
    }
}

/// The bytes of `watched` that the bundle at `pc` is about to store to.
pub(super) fn stored_part(core: &Core, watched: &Range<u32>) -> Option<Range<u32>> {
    let MainOp::Memory(accesses) = core.code.program().bundles[core.context.pc as usize].main_op() else { return None };
    let (store, address) =
        accesses.iter().zip(interp::addresses(core)).find(|(access, _)| access.transfer.is_store())?;
    let part = address.max(watched.start)..address.saturating_add(store.width.into()).min(watched.end);
    Some(part).filter(|part| !part.is_empty())
}

/// A motion that keeps to one context.
#[derive(Clone, Copy)]
pub(super) struct Pursuit {
    pub context: ContextId,
    /// It stops at a bundle of that context that lies in fewer calls than this.
    pub below_depth: usize,
    pub is_forward: bool,
    /// Going forward, whether the context has yet to run the bundle at which it stood.
    pub is_waiting: bool,
}

/// Stops at points, and at the end of a pursuit. A pursuit passes the points that other contexts meet.
pub(super) struct Lookout<'a> {
    pub subject: &'a Subject,
    pub points: Vec<&'a Point>,
    pub pursuit: Option<Pursuit>,
    /// The step at which it stands already.
    pub passed: Option<u64>,
}

impl Probe for Lookout<'_> {
    #[inline]
    fn stops_at(&mut self, core: &Core, step: u64, trail: &Trail) -> bool {
        if let Some(pursuit) = &mut self.pursuit {
            if core.context.id != pursuit.context {
                let has_exited = pursuit.context.as_worker().is_some_and(|worker| !core.shared.active[worker]);
                return pursuit.is_forward && !pursuit.is_waiting && has_exited;
            }
            if std::mem::take(&mut pursuit.is_waiting) {
                return false;
            }
            if trail.of(pursuit.context).calls.depth() < pursuit.below_depth {
                return true;
            }
        }
        self.passed != Some(step)
            && self.points.iter().any(|point| point.applies(self.subject, core, step).unwrap_or(true))
    }

    fn notices(&mut self, old: &Memory, new: &Memory) -> bool {
        self.points.iter().any(|point| point.notices(old, new))
    }
}
