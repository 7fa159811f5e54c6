//! What to assemble, and how.

use std::path::PathBuf;

use ipujit_ir::Arch;

/// Settings shared by all the sources of a program. Start from [`Options::default`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The architecture to assemble for.
    pub arch: Arch,
    /// Folders searched by `#include` and `.include`, before the built-in headers.
    pub include: Vec<PathBuf>,
    /// Preprocessor definitions, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Folders searched, with all below them, for files that define missing symbols.
    pub library: Vec<PathBuf>,
    /// Symbols that code outside the program defines, as if every source declared them with `.extern`.
    pub declared: Vec<String>,
}

impl Options {
    /// The defaults for `arch`.
    pub fn for_arch(arch: Arch) -> Self {
        Self { arch, ..Self::default() }
    }
}

/// One translation unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A file on disk: assembly, an ELF object, or a `.gp` file.
    File(PathBuf),
    /// The contents of such a file, in memory.
    Bytes {
        /// The path that messages show. A `.gp` file is known by it.
        name: String,
        /// The contents.
        bytes: Vec<u8>,
    },
    /// Text in memory.
    Text {
        /// The path that messages show, and beside which `#include "…"` looks first.
        name: String,
        /// The assembly.
        text: String,
    },
}

impl Source {
    /// Text in memory, which messages call `name`.
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::Text { name: name.into(), text: text.into() }
    }
}
