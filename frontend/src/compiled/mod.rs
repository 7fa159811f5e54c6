//! Compiled code: ELF objects for the tile, and the `.gp` files that hold them.
//!
//! Tables in these files can overlap and point into each other, so a small file can describe any amount of work.
//! Every reader therefore pays a [`Budget`] for what it visits.

mod classes;
mod debug_lines;
mod graph_program;
mod node;
mod origins;
mod read;
mod symbols;
mod write;
mod write_lines;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use object::elf::ELFMAG;

use crate::limits::OBJECT_BYTES;
use crate::object::Object;
use crate::{Diagnostic, Options, Source, assemble, files};

/// `e_machine` for a tile.
const MACHINE: u16 = 0xf8;
/// `e_flags` for Mk1 and for Mk2. The oldest compilers write 0.
const FLAGS_MK1: u32 = 1;
const FLAGS_MK2: u32 = 2;
/// The relocation that holds a whole address.
const WORD: u32 = 4;
/// LLVM's section of addresses, each with the bytes of stack that the function there takes.
const OWN_STACKS: &str = ".stack_sizes";
/// Ours, in the same format, for sizes that include callees.
const WHOLE_STACKS: &str = ".ipujit.stack_usage";
// ELF does not say what is data or which mode code is for, so in our objects local symbols mark where each begins.
const MARK_DATA: &str = "$d";
const MARK_WORKER: &str = "$w";
const MARK_SUPERVISOR: &str = "$s";

/// The objects that `source` holds, or that it assembles to.
pub(crate) fn objects(source: &Source, options: &Options) -> Result<Vec<Object>, Diagnostic> {
    let read;
    let (path, bytes) = match source {
        Source::Text { .. } => return Ok(vec![assemble::unit(source, options)?]),
        Source::Bytes { name, bytes } => (&PathBuf::from(name), bytes),
        // A pipe can be read only once, and is left to the assembler.
        Source::File(path) if !path.is_file() || !is_compiled(path, &files::read_bytes(path, ELFMAG.len())?) => {
            return Ok(vec![assemble::unit(source, options)?]);
        }
        Source::File(path) => {
            read = files::read_bytes(path, OBJECT_BYTES)?;
            (path, &read)
        }
    };
    if !is_compiled(path, bytes) {
        return Ok(vec![assemble::unit(source, options)?]);
    }
    let mut input = Input { path, options, budget: Budget::default(), lines_budget: Budget::default() };
    let objects = match bytes {
        _ if bytes.len() > OBJECT_BYTES => Err(too_large()),
        _ if bytes.starts_with(&ELFMAG) => read::object(bytes, &mut input).map(|object| vec![object]),
        _ if has_extension(path, "gp") => graph_program::objects(bytes, &mut input),
        _ => Err(Problem::new("is not an ELF object")),
    };
    objects.map_err(|problem| problem.into_error(path))
}

/// A relocatable ELF object.
#[derive(Clone, Debug)]
pub struct ObjectFile {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// The files that were read to make it.
    pub sources: Vec<PathBuf>,
    /// The assembler's warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Assembles `source` without linking it.
pub fn object_file(source: &Source, options: &Options) -> Result<ObjectFile, Diagnostic> {
    let object = assemble::unit(source, options)?;
    let mut warnings = object.files.warnings.clone();
    let sources = (0..object.files.map.files.len() as u32).filter_map(|file| object.files.path(file));
    Ok(ObjectFile {
        bytes: write::elf(&object, &mut warnings)?,
        sources: sources.map(Path::to_path_buf).collect(),
        warnings,
    })
}

/// Whether the file at `path`, which begins with `start`, is meant as compiled code.
pub(crate) fn is_compiled(path: &Path, start: &[u8]) -> bool {
    start.starts_with(&ELFMAG) || has_extension(path, "gp") || has_extension(path, "o")
}

/// Whether a file that was found in a folder is compiled code. The host's objects often lie beside the tile's.
pub(crate) fn is_for_tile(path: &Path) -> bool {
    const MACHINE_AT: usize = 18;
    let has_machine = |start: Vec<u8>| start.get(MACHINE_AT..MACHINE_AT + 2) == Some(&MACHINE.to_le_bytes());
    has_extension(path, "gp")
        || has_extension(path, "o") && files::read_bytes(path, MACHINE_AT + 2).is_ok_and(has_machine)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file that is being read.
struct Input<'a> {
    path: &'a Path,
    options: &'a Options,
    budget: Budget,
    /// Line numbers have their own, since code can do without them.
    lines_budget: Budget,
}

/// How much of [`OBJECT_BYTES`] has been used.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    /// What a table entry costs beside its text.
    const ENTRY: usize = 64;

    fn spend(&mut self, bytes: usize) -> Result<(), Problem> {
        self.0 = self.0.saturating_add(bytes).saturating_add(Self::ENTRY);
        if self.0 <= OBJECT_BYTES { Ok(()) } else { Err(too_large()) }
    }

    /// Pays for a name, and makes it safe to print and to quote.
    fn name(&mut self, bytes: &[u8]) -> Result<String, Problem> {
        self.spend(2 * bytes.len())?;
        Ok(ipujit_ir::printable(&String::from_utf8_lossy(bytes)).replace('"', "\\x22"))
    }
}

/// What is wrong with a file, in words that follow its name.
struct Problem {
    complaint: String,
    help: Option<String>,
}

impl Problem {
    fn new(complaint: impl Into<String>) -> Self {
        Self { complaint: complaint.into(), help: None }
    }

    fn damaged(cause: impl Display) -> Self {
        Self::new(format!("is damaged or cut short: {cause}"))
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn into_error(self, path: &Path) -> Diagnostic {
        let error = Diagnostic::error(format!("`{}` {}", path.display(), self.complaint));
        self.help.into_iter().fold(error, Diagnostic::help)
    }

    /// For a part of the file that its code can do without.
    fn into_warning(self, path: &Path, part: &str) -> Diagnostic {
        Diagnostic::warning(format!("the {part} of `{}` cannot be read", path.display()))
            .note(format!("the file {}", self.complaint))
    }
}

fn too_large() -> Problem {
    Problem::new(format!("is, or unpacks to, more than the limit of {} MiB for compiled code", OBJECT_BYTES >> 20))
}

impl From<object::Error> for Problem {
    fn from(cause: object::Error) -> Self {
        Self::damaged(cause)
    }
}

impl From<gimli::Error> for Problem {
    fn from(cause: gimli::Error) -> Self {
        Self::damaged(cause)
    }
}

impl From<capnp::Error> for Problem {
    fn from(cause: capnp::Error) -> Self {
        Self::damaged(cause)
    }
}
