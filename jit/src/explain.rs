//! Tells a kernel's author what becomes of each loop.

use std::fmt::Write;

use ipujit_ir::layout::INTERLEAVED_BASE;
use ipujit_ir::{MReg, reachable};
use ipujit_tile::{Context, ContextId, FpMode, Memory};

use crate::plan::print::{self, Place};
use crate::plan::{CountedLoop, Counter, Plan};
use crate::site::Version;
use crate::target::{Target, Variant};
use crate::{Error, Jit};

impl Jit {
    /// Describes each counted loop that can be reached from the code at `address`.
    pub(crate) fn explain(&self, address: u32) -> Result<String, Error> {
        let program = self.code.program();
        let entry = program.bundle_at(address).ok_or(Error::NoCode(address))?;
        let mut loops = Vec::new();
        for index in reachable(program, entry) {
            let target = self.target(Variant::new(&self.code, program.bundles[index].mode, FpMode::default(), false));
            loops.extend(CountedLoop::of(&target, index).map(|counted| (target, counted)));
        }
        loops.sort_by_key(|(_, counted)| (counted.body.start, counted.counter == Counter::Repeat));
        let (mut text, all): (_, Vec<_>) = (String::new(), loops.iter().map(|(_, counted)| counted).collect());
        for (target, counted) in &loops {
            self.explain_loop(&mut text, target, counted, &all).expect("a string takes any text");
        }
        if loops.is_empty() {
            text += "there is no loop\n";
        }
        self.library.explain(&mut text, program, address).expect("a string takes any text");
        Ok(text)
    }

    fn explain_loop(
        &self,
        text: &mut String,
        target: &Target,
        counted: &CountedLoop,
        loops: &[&CountedLoop],
    ) -> std::fmt::Result {
        let kind = match counted.counter {
            Counter::Repeat => "rpt".to_owned(),
            Counter::Register(counter) => format!("brnzdec {counter}"),
            Counter::Tests => format!("back from {}", Place(self.code.program(), counted.body.end - 1)),
        };
        writeln!(text, "loop {kind} at {}", Place(self.code.program(), counted.body.start))?;
        if let Some(obstacle) = Plan::certain_obstacle(target, counted) {
            return print::obstacle(text, target, obstacle);
        }
        let mut versions: Vec<&Version> = self.versions(counted).collect();
        let example = example(target, counted);
        if versions.is_empty() {
            let encloses =
                |outer: &CountedLoop| outer.body.start < counted.body.start && counted.body.end <= outer.body.end;
            if loops
                .iter()
                .filter(|outer| encloses(outer))
                .flat_map(|outer| self.versions(outer))
                .any(|version| version.outcome.is_ok())
            {
                return writeln!(text, "  flattened into the plan of a loop around it");
            }
            if !example.guards.is_empty() {
                writeln!(text, "  an example, since no run has needed a plan for it")?;
            }
            versions.push(&example);
        }
        versions.into_iter().try_for_each(|Version { variant, guards, outcome }| {
            print::mode(text, *variant)?;
            print::guards(text, guards)?;
            match outcome {
                Ok(planned) => print::plan(text, target, &planned.plan, planned.spacing()),
                Err(obstacle) => print::obstacle(text, target, *obstacle),
            }
        })
    }

    /// Those that runs have made.
    fn versions(&self, counted: &CountedLoop) -> impl Iterator<Item = &Version> {
        self.cache
            .sites_at(counted.body.start)
            .filter(move |site| site.counted == *counted)
            .flat_map(|site| site.versions())
    }
}

/// A version for made-up registers. Those that the plan takes as constant hold one, and the others point far apart.
fn example(target: &Target, counted: &CountedLoop) -> Version {
    let (mut context, memory) = (Context::new(ContextId::worker(0), 0), Memory::default());
    context.m[..MReg::WRITABLE].fill(1);
    let guards = Version::new(target, counted, &context, &memory).guards;
    for register in
        (0..MReg::WRITABLE as u8).map(MReg).filter(|&register| !guards.iter().any(|guard| guard.fixes(register)))
    {
        context.set(register, INTERLEAVED_BASE + 0x4000 * u32::from(register.0));
    }
    Version::new(target, counted, &context, &memory)
}
