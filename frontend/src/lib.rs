//! The preprocessor, assembler and linker of ipujit.
//!
//! Each source goes through the C preprocessor and the macro assembler to become an object, unless it is compiled code
//! and holds objects already. The linker places the objects in tile memory and lowers their instructions to a
//! [`Program`].

mod assemble;
mod compiled;
mod conditionals;
mod diagnostic;
mod errors;
mod files;
mod folder;
mod isa;
mod library;
mod limits;
mod lines;
mod link;
mod linker;
mod object;
mod options;
mod preprocess;
mod relocation;
mod runtime;
mod scan;
mod sdk;
mod section;

use std::path::{Path, PathBuf};

use ipujit_ir::Program;

pub use compiled::{ObjectFile, object_file};
pub use diagnostic::{Diagnostic, nearest};
pub use isa::{Form, instruction_reference};
pub use linker::Linker;
pub use options::{Options, Source};

/// The instruction table, for tools that write programs.
pub mod table {
    pub use crate::isa::{Class, Immediate, Instruction, Kind, Lane, MatrixFlags, Op, Spread, csr_operands};
}

/// Assembles and links `sources`.
///
/// [`Options::library`] is searched for the `wanted` symbols and for those that the code uses but
/// does not define. One that is still missing is no error until a context reaches it.
///
/// ```
/// use ipujit_frontend::{Options, Source, assemble};
///
/// let source = Source::text("stop.S", ".globl stop\nstop: exitz $mzero");
/// let program = assemble(&[source], &Options::default(), &[])?;
/// assert_eq!(program.entries().next().unwrap().name, "stop");
/// # Ok::<(), ipujit_frontend::Diagnostic>(())
/// ```
pub fn assemble(sources: &[Source], options: &Options, wanted: &[String]) -> Result<Program, Diagnostic> {
    assemble_with_warnings(sources, options, wanted).map(|(program, _)| program)
}

/// Like [`assemble()`], and also gives the warnings.
pub fn assemble_with_warnings(
    sources: &[Source],
    options: &Options,
    wanted: &[String],
) -> Result<(Program, Vec<Diagnostic>), Diagnostic> {
    Linker::gather(sources, options, wanted)?.link(&[])
}

/// The text of `source` after the C preprocessor, without comments or blank lines.
pub fn preprocess(source: &Source, options: &Options) -> Result<String, Diagnostic> {
    let arena = bumpalo::Bump::new();
    let lines = preprocess::run(&arena, &mut files::Files::default(), source, options)?.lines;
    Ok(lines.iter().filter(|line| !line.text.is_empty()).flat_map(|line| [line.text, "\n"]).collect())
}

/// The text of the stand-in for the SDK's header `name`, if there is one.
pub fn built_in_header(name: &str, arch: ipujit_ir::Arch) -> Option<String> {
    sdk::header(name, arch)
}

/// The sources and compiled files under `folder` that stand alone, in order of path. Files that exist to be
/// included by others are left out.
pub fn find_units(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    Ok(folder::scan(folder)?.into_iter().filter(|file| !file.fragment).map(|file| file.path).collect())
}
