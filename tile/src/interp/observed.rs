//! The interpreter with an observer.

use super::{addresses, step};
use crate::{Core, Engine, Event, Fault, FaultKind, Observer, Run, Stop};

/// An observer makes steps slow, so a launch gets its chances to be interrupted after fewer of them.
const SLICE: u64 = 1 << 18;

/// The interpreter, telling an observer of all that it does.
#[derive(Debug)]
pub struct Observed<'a, O: ?Sized>(pub &'a mut O);

impl<O: Observer + ?Sized> Engine for Observed<'_, O> {
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        if self.0.has_seen_enough() {
            return Some(Stop::Fault(FaultKind::Interrupted));
        }
        let (index, addresses) = (core.context.pc, addresses(core));
        self.0.before(core, &addresses);
        let stop = step(core);
        if !matches!(stop, Some(Stop::Fault(_))) {
            self.0.after(core, index, &addresses);
        }
        stop
    }

    fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
        run.step(self, steps.min(SLICE))
    }

    fn event(&mut self, event: Event) {
        self.0.event(event);
    }
}
