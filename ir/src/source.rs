//! Where each operation came from.

use std::sync::Arc;

use serde::Serialize;

/// A source file, as it was read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// The path as users should see it.
    pub name: String,
    /// The text before preprocessing.
    pub text: Arc<str>,
    /// How its lines relate to instructions.
    pub kind: SourceKind,
}

/// What a [`SourceFile`] is to the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SourceKind {
    /// Its lines show the instructions themselves.
    #[default]
    Plain,
    /// An object's debugging information names it. Each instruction has an origin of its own.
    Compiled,
    /// It stands in for code of the SDK that is not public, so its cycles are estimates.
    Runtime,
}

/// An index into [`SourceMap::origins`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct OriginId(pub u32);

/// The line on which a statement is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// An index into [`SourceMap::files`].
    pub file: u32,
    /// Counted from 1.
    pub line: u32,
    /// The statement that invoked the assembler macro in which this one is written.
    pub invoked_from: Option<OriginId>,
}

/// The sources of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceMap {
    /// Every file that was read.
    pub files: Vec<SourceFile>,
    /// Every origin that an instruction names, directly or through a macro.
    pub origins: Vec<Origin>,
    /// Every use of a macro that stands for registers.
    pub aliases: Vec<crate::Alias>,
}

impl SourceMap {
    /// The origin with this id.
    pub fn origin(&self, id: OriginId) -> Origin {
        self.origins[id.0 as usize]
    }

    /// The file in which `origin` lies.
    pub fn file(&self, origin: Origin) -> &SourceFile {
        &self.files[origin.file as usize]
    }

    /// The origin `id`, then each macro invocation that led to it.
    pub fn chain(&self, id: OriginId) -> impl Iterator<Item = Origin> + '_ {
        std::iter::successors(Some(self.origin(id)), |inner| inner.invoked_from.map(|outer| self.origin(outer)))
    }
}
