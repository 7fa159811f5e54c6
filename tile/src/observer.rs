//! Lets a tool watch the interpreter, bundle by bundle.

use ipujit_ir::StateSet;

use crate::{ContextId, Core, Event};

/// A watcher of a run.
///
/// `addresses` holds the address of each access of the bundle, in the IR's order. A load of weights has one.
pub trait Observer {
    /// The bundle at `core.context.pc` is about to run. It may still fault, and then `after` is not called.
    fn before(&mut self, _core: &Core, _addresses: &[u32]) {}

    /// The bundle with the index `bundle` has run and been counted.
    fn after(&mut self, _core: &Core, _bundle: u32, _addresses: &[u32]) {}

    /// The host has put arguments in `registers`, for a routine that `context` is about to start.
    fn given(&mut self, _context: ContextId, _registers: StateSet) {}

    /// A context has started, exited or synchronised.
    fn event(&mut self, _event: Event) {}

    /// Asked before each bundle. True ends the launch with [`FaultKind::Interrupted`](crate::FaultKind).
    fn has_seen_enough(&self) -> bool {
        false
    }
}
