//! Tells a kernel's author what becomes of each loop.

use std::fmt::Write;

use ipujit_ir::reachable;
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
        let mut text = String::new();
        for (target, counted) in &loops {
            self.explain_loop(&mut text, target, counted).expect("a string takes any text");
        }
        Ok(if loops.is_empty() { "there is no loop\n".to_owned() } else { text })
    }

    fn explain_loop(&self, text: &mut String, target: &Target, counted: &CountedLoop) -> std::fmt::Result {
        let kind = match counted.counter {
            Counter::Repeat => "rpt".to_owned(),
            Counter::Register(counter) => format!("brnzdec {counter}"),
            Counter::Tests => format!("back from {}", Place(target, counted.body.end - 1)),
        };
        writeln!(text, "loop {kind} at {}", Place(target, counted.body.start))?;
        if let Some(obstacle) = Plan::certain_obstacle(target, counted) {
            return print::obstacle(text, target, obstacle);
        }
        let sites = self.cache.sites_at(counted.body.start).filter(|site| site.counted == *counted);
        let mut versions: Vec<&Version> = sites.flat_map(|site| site.versions()).collect();
        // Where no run has shown the registers, ones stand in for them: every stride and inner count is then one.
        let mut context = Context::new(ContextId::worker(0), 0);
        context.m[..ipujit_ir::MReg::WRITABLE].fill(1);
        let example = Version::new(target, counted, &context, &Memory::default());
        if versions.is_empty() {
            if !example.guards.is_empty() {
                writeln!(text, "  an example: dump a job that runs this loop to see its own values")?;
            }
            versions.push(&example);
        }
        versions.into_iter().try_for_each(|Version { guards, outcome }| {
            print::guards(text, guards)?;
            match outcome {
                Ok(planned) => print::plan(text, target, &planned.plan, planned.spacing()),
                Err(obstacle) => print::obstacle(text, target, *obstacle),
            }
        })
    }
}
