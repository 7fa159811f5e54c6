//! Runs the JIT beside the interpreter, and finds the first bundle at which they part.

use ipujit_frontend::Diagnostic;
use ipujit_tile::{Engine as Executor, Fault, FaultKind, Interpreter, Launch, Tile};

use super::{Launches, Machine, Runner, Setup, Share, Tool};
use crate::layout::Call;
use crate::{Engine, Error, Mismatch, Result};

/// How a launch ended in the interpreter, and how the JIT differed.
struct Comparison {
    ending: Result<(), Fault>,
    difference: Option<String>,
}

impl Machine {
    /// Like [`Machine::run`], but runs each vertex on both the interpreter and the JIT and compares
    /// all state. If they differ, the error is a mismatch that names the first bundle at which they do.
    pub fn verify(&mut self) -> Result<()> {
        self.record_run(1);
        let Self { setup, plan, tiles, totals, .. } = self;
        let mut tools = vec![Verifier; tiles.len()];
        Runner::new(setup, Engine::Jit, plan, tiles, totals, &mut tools)?.run(1)
    }
}

#[derive(Clone)]
struct Verifier;

impl Tool for Verifier {
    fn execute(
        &mut self,
        Share { setup, id, launches, .. }: Share,
        tile: &mut Tile,
        jit: &mut dyn Executor,
    ) -> Result<()> {
        setup.verify(id, tile, launches, jit)
    }
}

impl Setup {
    fn verify(&self, id: usize, tile: &mut Tile, launches: &[Vec<Call>], jit: &mut dyn Executor) -> Result<()> {
        for calls in launches {
            if calls[0].runs_cpp {
                self.call_cpp(id, tile, calls[0])?;
                continue;
            }
            let launch = self.prepare(tile, calls);
            let start = tile.clone();
            let Comparison { ending, difference } = self.compare(tile, &launch, jit)?;
            if let Some(difference) = difference {
                return Err(self.parting(id, &start, launch, tile.steps() - start.steps(), difference, jit)?);
            }
            ending.map_err(|fault| self.error(fault, calls, id))?;
        }
        Ok(())
    }

    /// Runs `launch` on `tile` in the interpreter, and on a copy of it in the JIT.
    fn compare(&self, tile: &mut Tile, launch: &[Launch], jit: &mut dyn Executor) -> Result<Comparison> {
        let mut copy = tile.clone();
        let run = |tile, engine: &mut dyn Executor| match self.launch(tile, launch, engine) {
            Err(Fault { kind: FaultKind::Interrupted, .. }) => Err(Error::cancelled()),
            ending => Ok(ending),
        };
        let (ending, other) = (run(tile, &mut Interpreter)?, run(&mut copy, jit)?);
        let told = |ending: Result<(), Fault>| ending.map_or_else(|fault| format!("\"{fault}\""), |()| "normal".into());
        let difference = match tile.first_difference(&copy, &self.job.program.code) {
            Some(found) => {
                Some((found.location.to_string(), format!("{:#x}", found.left), format!("{:#x}", found.right)))
            }
            None => (ending != other).then(|| ("the ending".into(), told(ending), told(other))),
        };
        let describe = |(what, left, right)| format!("{what} is {left} in the interpreter and {right} in the JIT");
        Ok(Comparison { ending, difference: difference.map(describe) })
    }

    /// Both engines stop exactly at a step limit, so bisecting on it finds a step before which they
    /// agree and after which they do not.
    fn parting(
        &self,
        id: usize,
        start: &Tile,
        mut launch: Launches,
        taken: u64,
        mut difference: String,
        jit: &mut dyn Executor,
    ) -> Result<Error> {
        let mut stop_after = |max_steps| {
            launch[0].max_steps = max_steps;
            self.compare(&mut start.clone(), &launch, jit)
        };
        let (mut agree, mut differ) = (0, taken + 1);
        while differ - agree > 1 {
            let middle = agree.midpoint(differ);
            match stop_after(middle)?.difference {
                Some(found) => (differ, difference) = (middle, found),
                None => agree = middle,
            }
        }
        let program = self.job.program.ir();
        let tile = if self.job.tiles > 1 { format!(" on tile {id}") } else { String::new() };
        let mut report =
            Diagnostic::error(format!("the engines part at step {differ} of a launch{tile}")).code("mismatch");
        if let Err(next) = stop_after(agree)?.ending
            && let Some(origin) = next.origin(program)
        {
            report = report.labelled(&program.sources, origin, next.context.to_string());
        }
        let mismatch = Mismatch { message: report.title().to_owned(), ..Mismatch::default() };
        Ok(Error::mismatched(mismatch, report.note(difference).note("this is a bug in ipujit, not in the kernel")))
    }
}

#[cfg(test)]
mod tests {
    use ipujit_ir::MReg;
    use ipujit_tile::Run;

    use super::*;
    use crate::plan::Node;
    use crate::{Buffer, DType, ErrorKind, Field, Job, Program, Vertex};

    const COUNT_UP: &str = "\
.globl kernel
kernel:
  ld32 $m0, $mvertex_base, 0
  setzi $m1, 99
1:
  add $m2, $m2, 3
  add $m3, $m3, $m2
  brnzdec $m1, 1b
  st32 $m3, $m0, 0
  exitz $mzero
";

    /// The JIT, except that one step of the first worker leaves a wrong bit in `$m3`.
    struct Saboteur<'a> {
        jit: Box<dyn Executor + 'a>,
        step: u64,
    }

    impl Executor for Saboteur<'_> {
        fn advance(&mut self, run: &mut Run, steps: u64) -> Result<(), Fault> {
            let before = self.step.checked_sub(run.tile.steps()).filter(|&before| before > 0);
            self.jit.advance(run, steps.min(before.unwrap_or(steps)))?;
            if before.is_some() && run.tile.steps() == self.step {
                let worker = &mut run.tile.contexts[0];
                worker.set(MReg(3), worker.get(MReg(3)) ^ 1 << 20);
            }
            Ok(())
        }
    }

    #[test]
    fn names_the_bundle_that_gave_a_wrong_result() -> Result<()> {
        let program = Program::from_text(COUNT_UP)?;
        let job = Job::new(&program)
            .tensor("out", Buffer::blank(DType::U32, &[1]))
            .vertex(Vertex::worker("kernel", [Field::ptr("out")]));
        Machine::new(job.clone())?.verify()?;
        // Two steps come before the loop, whose three lines start at line 6.
        for (step, line) in [(1, 3), (4, 7), (2 + 3 * 57 + 2, 7), (2 + 3 * 99 + 3, 8)] {
            let Machine { setup, plan, mut tiles, .. } = Machine::new(job.clone())?;
            let Node::Execute(_, set) = &*plan.nodes[0] else { unreachable!() };
            let error = setup
                .verify(
                    0,
                    &mut tiles[0],
                    set.launches(0, &setup.chip),
                    &mut Saboteur { jit: program.executor(Engine::Jit)?, step },
                )
                .unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Mismatch);
            assert_eq!(error.message(), format!("the engines part at step {step} of a launch"));
            assert_eq!(error.location(), Some(("kernel.S", line)));
            assert!(error.to_string().contains("$m3 of worker 0"), "{error}");
        }
        Ok(())
    }
}
