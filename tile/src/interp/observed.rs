//! The interpreter with an observer.

use super::{Progress, addresses, advance};
use crate::{Core, Engine, Event, FaultKind, Observer, Stop};

/// The interpreter, telling an observer of all that it does.
#[derive(Debug)]
pub struct Observed<'a, O: ?Sized>(pub &'a mut O);

impl<O: Observer + ?Sized> Engine for Observed<'_, O> {
    fn resume(&mut self, core: &mut Core) -> Stop {
        let (bundles, mut stop) = (core.code.decoded(core.context.id.mode()), None);
        loop {
            if self.0.has_seen_enough() {
                return Stop::Fault(FaultKind::Interrupted);
            }
            if core.context.steps >= core.limit_at {
                return Stop::Fault(FaultKind::StepLimit);
            }
            let index = core.context.pc;
            let addresses = addresses(core);
            self.0.before(core, &addresses);
            let stopped = matches!(advance(core, bundles, &mut stop), Progress::Stopped);
            if !(stopped && matches!(stop, Some(Stop::Fault(_)))) {
                self.0.after(core, index, &addresses);
            }
            if stopped && let Some(stop) = stop {
                return stop;
            }
        }
    }

    fn event(&mut self, event: Event) {
        self.0.event(event);
    }
}
