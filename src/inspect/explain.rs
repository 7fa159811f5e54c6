//! Adds to a fault or a wrong result what only a second run can tell.

use ipujit_inspect::debug::LastStore;
use ipujit_tile::{ContextId, FaultKind};

use super::Debugger;
use crate::finding::TRIP_LIMIT;
use crate::{Error, Finding, Job, Mismatch, Result};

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
        let tile = error
            .fault()
            .filter(|fault| !fault.is_in_cpp)
            .map(|fault| fault.tile)
            .or(error.mismatch().and_then(|mismatch| mismatch.tile));
        let Some(mut debugger) = tile.and_then(|tile| self.debug(tile).ok()) else { return error };
        let again = debugger.ending().cloned();
        let explained = match (error.fault(), error.mismatch()) {
            (Some(fault), _) if again.as_ref().and_then(Error::fault) == Some(fault) => {
                debugger.fault_notes(fault).map(|notes| notes.into_iter().fold(error.clone(), Error::note_on_fault))
            }
            (_, Some(wrong)) if again.as_ref().and_then(Error::mismatch).is_some_and(|again| again.is_like(wrong)) => {
                debugger.blame(error.clone(), wrong)
            }
            _ => return error,
        };
        explained.unwrap_or(error)
    }
}

impl Debugger {
    fn fault_notes(&mut self, fault: &Finding) -> Result<Vec<String>> {
        let context = fault.worker.map_or(ContextId::SUPERVISOR, |worker| ContextId::worker(worker.into()));
        let is_auxiliary = fault.kind == FaultKind::FloatingPoint { flags: 0 }.name();
        self.ask(|inner| inner.fault_notes(context, is_auxiliary))
    }

    fn blame(&mut self, error: Error, wrong: &Mismatch) -> Result<Error> {
        let (Some((name, bytes)), sources) = (wrong.place.clone(), self.program.clone()) else { return Ok(error) };
        let sources = &sources.ir().sources;
        let last = self.ask(|inner| inner.last_store(bytes.clone(), false))?;
        let LastStore::At { origin, context, step, callers } = &last else {
            return Ok(error.note(match last {
                LastStore::Never => format!("no instruction stored to {name}"),
                LastStore::Outside => format!("{name} was last written between launches, by a copy or a C++ vertex"),
                _ => {
                    format!("the run is too long to search for the last store to {name}; a debugger's `watch` finds it")
                }
            }));
        };
        let mut error =
            error.stored_at(sources, *origin, *context, format!("{context} last stored {name} here, at step {step}"));
        error = callers.iter().fold(error, |error, place| error.note(format!("that store was called from {place}")));
        // The smallest store is a word, so a neighbour's store may only have put the element back.
        if bytes.len() < 4
            && let LastStore::At { origin, context, step: earlier, .. } =
                self.ask(|inner| inner.last_store(bytes, true))?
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
