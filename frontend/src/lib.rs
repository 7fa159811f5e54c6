//! The preprocessor, assembler and linker of ipujit.
//!
//! Each source goes through the C preprocessor and the macro assembler to become an object. The
//! linker places the objects in tile memory and lowers their instructions to a [`Program`].

mod diagnostic;
mod isa;
mod options;

use ipujit_ir::Program;

pub use diagnostic::{Diagnostic, nearest};
pub use isa::{Form, instruction_reference};
pub use options::{Options, Source};

/// Assembles and links `sources`.
///
/// [`Options::library`] is searched for the `wanted` symbols and for those that the code uses but
/// does not define. One that is still missing is no error until a context reaches it.
pub fn assemble(_sources: &[Source], _options: &Options, _wanted: &[String]) -> Result<Program, Diagnostic> {
    Err(Diagnostic::error("the assembler is not available in this build"))
}

/// The text of `source` after the C preprocessor.
pub fn preprocess(_source: &Source, _options: &Options) -> Result<String, Diagnostic> {
    Err(Diagnostic::error("the preprocessor is not available in this build"))
}

/// The linked program as assembly, with addresses and source lines.
pub fn listing(_program: &Program) -> String {
    String::new()
}

/// The assembly files under `folder` that stand alone, in order of path. Files that exist to be
/// included by others are left out.
pub fn find_units(_folder: &std::path::Path) -> Result<Vec<std::path::PathBuf>, Diagnostic> {
    Err(Diagnostic::error("the assembler is not available in this build"))
}
