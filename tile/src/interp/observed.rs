//! The interpreter with an observer.

use super::{addresses, step};
use crate::{Core, Engine, Event, FaultKind, Observer, Stop};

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

    fn event(&mut self, event: Event) {
        self.0.event(event);
    }
}
