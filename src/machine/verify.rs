//! Runs the JIT beside the interpreter, and finds the first bundle at which they part.

use ipujit_frontend::Diagnostic;
use ipujit_tile::{Engine as Executor, Fault, FaultKind, Interpreter, Launch, Tile};

use super::{Machine, Setup};
use crate::{Engine, Error, ErrorKind, Result};

/// Where one engine got to.
struct Outcome {
    tile: Tile,
    result: Result<(), Fault>,
}

impl Machine {
    /// Like [`Machine::run`], but runs each vertex on both the interpreter and the JIT and compares
    /// all state. If they differ, the error is a mismatch that names the first bundle at which they do.
    pub fn verify(&mut self) -> Result<()> {
        self.on_each_tile(|setup, id, tile| setup.verify(id, tile, &mut setup.job.program.executor(Engine::Jit)?))
    }
}

impl Setup {
    fn verify(&self, id: usize, tile: &mut Tile, jit: &mut dyn Executor) -> Result<()> {
        for &call in &self.layout.calls {
            let launch = self.launch_of(call);
            let (reference, difference) = self.compare(tile, &launch, jit);
            let parting = difference.map(|difference| self.parting(id, tile, launch, &reference, difference, jit));
            *tile = reference.tile;
            if self.is_cancelled() {
                return Err(Error::cancelled());
            }
            parting.map_or(Ok(()), Err)?;
            reference.result.map_err(|fault| self.error(fault, id))?;
        }
        Ok(())
    }

    /// Runs `launch` from `start` on both engines. Gives the interpreter's outcome, and how the JIT's differs.
    fn compare(&self, start: &Tile, launch: &Launch, jit: &mut dyn Executor) -> (Outcome, Option<String>) {
        let run = |engine: &mut dyn Executor| {
            let mut tile = start.clone();
            Outcome { result: self.launch(&mut tile, launch, engine), tile }
        };
        let (reference, other) = (run(&mut Interpreter), run(jit));
        let ending =
            |outcome: &Outcome| outcome.result.map_or_else(|fault| format!("\"{fault}\""), |()| "normal".to_owned());
        let difference = match reference.tile.first_difference(&other.tile, &self.job.program.code) {
            Some(found) => Some(format!(
                "{} is {:#x} in the interpreter and {:#x} in the JIT",
                found.location, found.left, found.right
            )),
            None => (reference.result != other.result).then(|| {
                format!("the ending is {} in the interpreter and {} in the JIT", ending(&reference), ending(&other))
            }),
        };
        (reference, difference)
    }

    /// Both engines stop exactly at a step limit, so bisecting on it finds a step before which they
    /// agree and after which they do not.
    fn parting(
        &self,
        id: usize,
        start: &Tile,
        launch: Launch,
        end: &Outcome,
        mut difference: String,
        jit: &mut dyn Executor,
    ) -> Error {
        let mut stop_after = |max_steps| self.compare(start, &Launch { max_steps, ..launch }, jit);
        let (mut agree, mut differ) = (0, end.tile.steps() - start.steps() + 1);
        while differ - agree > 1 {
            let middle = agree.midpoint(differ);
            match stop_after(middle).1 {
                Some(found) => (differ, difference) = (middle, found),
                None => agree = middle,
            }
        }
        let program = self.job.program.ir();
        let tile = if self.job.tiles > 1 { format!(" on tile {id}") } else { String::new() };
        let mut report =
            Diagnostic::error(format!("the engines part at step {differ} of a launch{tile}")).code("mismatch");
        if let Err(next) = stop_after(agree).0.result
            && next.kind != FaultKind::Interrupted
            && let Some(origin) = next.origin(program)
        {
            report = report.labelled(&program.sources, origin, next.context.to_string());
        }
        Error::new(ErrorKind::Mismatch, report.note(difference).note("this is a bug in ipujit, not in the kernel"))
    }
}
