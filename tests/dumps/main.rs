//! What the IR says about a program: its loops, its dumps and its invariants.

mod facts;
mod formats;
mod invariants;

use ipujit_frontend::{Options, Source, assemble};
use ipujit_ir::{Arch, DumpFormat, Program, dump};

fn program(name: &str, text: &str) -> Program {
    let assembled = assemble(&[Source::text(name, text)], &Options::for_arch(Arch::Ipu21), &[]);
    assembled.unwrap_or_else(|error| panic!("{}", error.render(false)))
}

/// `body` as the entry `main`, at an 8-byte boundary.
fn worker(body: &str) -> Program {
    program("test.S", &format!(".globl main\n.align 8\nmain:\n{body}\nexitz $mzero\n"))
}

fn dump_all(program: &Program, format: DumpFormat) -> String {
    dump(program, &program.entries().collect::<Vec<_>>(), format)
}
