//! Adds to a fault or a wrong result what only a second run can tell.

use std::ops::Range;

use ipujit_inspect::debug::LastStore;
use ipujit_tile::{ContextId, FaultKind};

use super::Debugger;
use super::copies::{Arrival, Past, Spot};
use crate::finding::TRIP_LIMIT;
use crate::{Error, Finding, Job, Mismatch, Result};

/// Each costs two more runs of the job.
const MOST_COPIES_FOLLOWED: usize = 2;

impl Job {
    /// Runs the job again to say more of an error that a fresh [`Machine`](crate::Machine) met in one run of it.
    ///
    /// A fault gains the registers that its instruction read, where they were set, and the chain of calls. A wrong result
    /// gains the last store to its first wrong element. Any other error comes back as it is, and so does one that the
    /// second run does not meet. [`Job::run`] and the tools do this themselves.
    pub fn explain(&self, error: Error) -> Error {
        if error.fault().is_some_and(|fault| fault.kind == TRIP_LIMIT) {
            return error;
        }
        let explained = match (error.fault(), error.mismatch()) {
            (Some(fault), _) if !fault.is_in_cpp => self.explain_fault(&error, fault),
            (_, Some(wrong)) => self.explain_mismatch(error.clone(), wrong),
            _ => None,
        };
        explained.unwrap_or(error)
    }

    fn explain_fault(&self, error: &Error, fault: &Finding) -> Option<Error> {
        let mut debugger = self.debug(fault.tile).ok()?;
        debugger.ending()?.fault().filter(|&again| again == fault)?;
        Some(debugger.fault_notes(fault).ok()?.into_iter().fold(error.clone(), Error::note_on_fault))
    }

    /// Follows the first wrong element back through copies, to the instruction that stored it.
    fn explain_mismatch(&self, mut error: Error, wrong: &Mismatch) -> Option<Error> {
        let (mut name, bytes) = wrong.place.clone()?;
        let mut spot = Spot { tile: wrong.tile?, address: bytes.start, exchanges: u64::MAX };
        for copies in 0..=MOST_COPIES_FOLLOWED {
            // A tile that launches nothing has no debugger.
            let mut debugger = self.debug(spot.tile);
            if copies == 0 {
                let again = debugger.as_ref().map_or_else(Some, Debugger::ending)?;
                again.mismatch().filter(|again| again.is_like(wrong))?;
            }
            let bytes = spot.address..spot.address + bytes.len() as u32;
            let Past { steps, arrival } = self.past_of(spot).ok()?;
            let last = match &mut debugger {
                Ok(debugger) if steps != 0 => {
                    debugger.ask(|inner| inner.last_store(bytes.clone(), steps, false)).ok()?
                }
                _ => LastStore::Never,
            };
            let has_cpp = !self.program.classes.is_empty();
            let is_last = |arrival: &Arrival| match last {
                LastStore::At { step, .. } => step < arrival.step,
                _ if has_cpp => false,
                LastStore::Never => true,
                // The change that was seen may be that of an exchange after `spot`, which would hide a store.
                LastStore::Outside => copies == 0 || arrival.step == steps,
                _ => arrival.step == steps,
            };
            let Some(arrival) = arrival.filter(is_last) else {
                return match (last, debugger) {
                    (last @ LastStore::At { .. }, Ok(mut debugger)) => {
                        debugger.blame(error, &last, &name, bytes, steps).ok()
                    }
                    (LastStore::Never, _) => Some(error.note(format!("no instruction stored to {name}"))),
                    (LastStore::Outside, _) if copies > 0 => Some(error),
                    (LastStore::Outside, _) => Some(error.note(format!(
                        "{name} was last written between launches, by a copy, the host or a C++ vertex"
                    ))),
                    _ => Some(error.note(format!(
                        "the run is too long to search for the last store to {name}; a debugger's `watch` finds it"
                    ))),
                };
            };
            let source = match self.tiles {
                1 => arrival.name,
                _ => format!("tile {}'s {}", arrival.from.tile, arrival.name),
            };
            error = error.note(format!("{name} was last written by a copy from {source}"));
            (name, spot) = (source, arrival.from);
        }
        Some(error)
    }
}

impl Debugger {
    fn fault_notes(&mut self, fault: &Finding) -> Result<Vec<String>> {
        let context = fault.worker.map_or(ContextId::SUPERVISOR, |worker| ContextId::worker(worker.into()));
        let is_auxiliary = fault.kind == FaultKind::FloatingPoint { flags: 0 }.name();
        self.ask(|inner| inner.fault_notes(context, is_auxiliary))
    }

    /// Shows the `last` store to `bytes` in the first `steps` of the run.
    fn blame(&mut self, error: Error, last: &LastStore, name: &str, bytes: Range<u32>, steps: u64) -> Result<Error> {
        let LastStore::At { origin, context, step, callers } = last else { return Ok(error) };
        let program = self.program.clone();
        let sources = &program.ir().sources;
        let mut error =
            error.stored_at(sources, *origin, *context, format!("{context} last stored {name} here, at step {step}"));
        error = callers.iter().fold(error, |error, place| error.note(format!("that store was called from {place}")));
        // The smallest store is a word, so a neighbour's store may only have put the element back.
        if bytes.len() < 4
            && let LastStore::At { origin, context, step: earlier, .. } =
                self.ask(|inner| inner.last_store(bytes, steps, true))?
            && earlier != *step
        {
            let at = sources.origin(origin);
            error = error.note(format!(
                "that left it as it was; {context} last changed it at {}:{}",
                sources.file(at).name,
                at.line
            ));
        }
        Ok(error)
    }
}
