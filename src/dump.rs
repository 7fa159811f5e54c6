//! Shows a program at each stage on its way to host code.

use ipujit_ir::{DumpFormat, Symbol};
use ipujit_jit::{Listing, Policy};
use ipujit_tile::with_standard_floats;

use crate::named::named_enum;
use crate::{Engine, Error, Job, Machine, Program, Result};

named_enum! {
    /// A form that code takes after preprocessing.
    Stage as "stage" {
        /// A disassembly of the linked program, which assembles again.
        Asm = "asm",
        /// Bundles, loops and strided accesses.
        Ir = "ir",
        /// Cranelift's IR.
        Clif = "clif",
        /// Host machine code.
        Host = "host",
        /// The JIT's plan for each counted loop, or why it has none. Plans and scripts that runs have made are shown too.
        Plan = "plan",
    }
}

named_enum! {
    /// A way to print the IR.
    Format as "format" {
        /// For reading.
        Text = "text",
        /// For programs.
        Json = "json",
        /// The flow graph, for Graphviz.
        Dot = "dot",
    }
}

impl Program {
    /// Prints `entry`, or every entry, at `stage`. Only the IR has formats other than text, and the
    /// assembly is always listed whole.
    pub fn dump(&self, entry: Option<&str>, stage: Stage, format: Format) -> Result<String> {
        let entries: Vec<&Symbol> = match entry {
            Some(name) => vec![self.entry(name)?],
            None => self.ir().entries().collect(),
        };
        match (stage, format) {
            (Stage::Ir, Format::Text) => Ok(ipujit_ir::dump(self.ir(), &entries, DumpFormat::Text)),
            (Stage::Ir, Format::Json) => Ok(ipujit_ir::dump(self.ir(), &entries, DumpFormat::Json)),
            (Stage::Ir, Format::Dot) => Ok(ipujit_ir::dump(self.ir(), &entries, DumpFormat::Dot)),
            (Stage::Asm, Format::Text) => self.linker.listing().map_err(Error::assembly),
            (Stage::Plan, Format::Text) => self.compiled(&entries, Listing::Plan),
            (Stage::Clif, Format::Text) => self.compiled(&entries, Listing::Clif),
            (Stage::Host, Format::Text) => self.compiled(&entries, Listing::Host),
            _ => Err(Error::input(format!("only the `ir` stage can be printed as {format}"))),
        }
    }

    fn compiled(&self, entries: &[&Symbol], listing: Listing) -> Result<String> {
        let jit = self.jit()?;
        let one = |entry: &&Symbol| {
            Ok(format!("; {}\n{}\n", entry.name, jit.listing(entry.address, listing).map_err(Error::host)?))
        };
        with_standard_floats(|| entries.iter().map(one).collect())
    }
}

impl Job {
    /// Runs the job on the JIT, so that its program's [`Stage::Plan`] shows the plans and scripts that its values lead to.
    /// A fault only ends the run, since what came before it is still worth seeing.
    pub fn rehearse(&self) -> Result<()> {
        let mut machine = Machine::new(self.clone().engine(Engine::Jit))?;
        if machine.run().is_ok() {
            machine.setup.job.program.jit_policy = Policy::Scripting;
            _ = machine.run();
        }
        Ok(())
    }
}
