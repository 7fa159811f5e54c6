//! Bundles, and the linked program that holds them.

use serde::Serialize;

use crate::class::Class;
use crate::{AuxOp, MainOp, OriginId, SourceKind, SourceMap};

/// A tile architecture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Arch {
    /// Mk2.
    #[default]
    Ipu2,
    /// Mk2 with FP8.
    Ipu21,
}

/// The two kinds of context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// One of the six contexts that compute.
    Worker,
    /// The context that launches them.
    Supervisor,
}

/// An operation with its place in the guest's memory and sources.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<Op> {
    /// What it does.
    pub op: Op,
    /// Its guest address.
    pub address: u32,
    /// Its source line.
    pub origin: OriginId,
    /// The instruction as the assembler prints it.
    pub text: Box<str>,
}

/// One step of a context. It fills either lane or both, and neither lane sees what the other writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    /// The mode it was assembled for. A context of the other mode may still run what both have.
    pub mode: Mode,
    /// The main lane.
    pub main: Option<Instruction<MainOp>>,
    /// The auxiliary lane.
    pub aux: Option<Instruction<AuxOp>>,
}

impl Bundle {
    /// The main operation; an empty lane does nothing.
    #[inline]
    pub fn main_op(&self) -> &MainOp {
        self.main.as_ref().map_or(&MainOp::Nop, |main| &main.op)
    }

    /// The auxiliary operation; an empty lane does nothing.
    pub fn aux_op(&self) -> &AuxOp {
        self.aux.as_ref().map_or(&AuxOp::Nop, |aux| &aux.op)
    }

    /// The guest address of the first operation.
    pub fn address(&self) -> u32 {
        self.first().0
    }

    /// The source line of the first operation.
    pub fn origin(&self) -> OriginId {
        self.first().1
    }

    /// The guest address that follows the bundle.
    pub fn end(&self) -> u32 {
        self.address() + 4 * (u32::from(self.main.is_some()) + u32::from(self.aux.is_some()))
    }

    fn first(&self) -> (u32, OriginId) {
        let main = self.main.as_ref().map(|main| (main.address, main.origin));
        let aux = self.aux.as_ref().map(|aux| (aux.address, aux.origin));
        main.or(aux).expect("the verifier refuses empty bundles")
    }
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    /// A place in a code section.
    Code,
    /// A place in a data section.
    Data,
    /// Nothing that was linked. Its address lies below memory, so that reaching it faults.
    Missing,
}

/// A named address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Symbol {
    /// The name as written.
    pub name: String,
    /// The guest address.
    pub address: u32,
    /// What lies there.
    pub kind: SymbolKind,
    /// Whether other files and jobs can name it.
    pub global: bool,
    /// The bytes of stack that it declares for itself and all that it calls, if known.
    pub stack_bytes: Option<u32>,
}

/// Initialised memory: a section, or data within a code section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    /// The name of the section.
    pub section: String,
    /// The guest address of the first byte.
    pub address: u32,
    /// The contents.
    pub bytes: Vec<u8>,
}

/// A linked program.
///
/// Bundles are in address order, and each run of them ends in a [`MainOp::Fail`], so the bundle after
/// one that falls through is always the next in the list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The architecture it was assembled for.
    pub arch: Arch,
    /// The code.
    pub bundles: Vec<Bundle>,
    /// Each code section as machine code, which a load can read. A store there does not change the bundles.
    pub code: Vec<Data>,
    /// The data.
    pub data: Vec<Data>,
    /// Global symbols and named labels.
    pub symbols: Vec<Symbol>,
    /// The vertices that its sources describe.
    pub classes: Vec<Class>,
    /// The first address after all code and data.
    pub end: u32,
    /// The sources.
    pub sources: SourceMap,
}

impl Program {
    /// The index of the bundle that starts at `address`.
    pub fn bundle_at(&self, address: u32) -> Option<usize> {
        self.bundles.binary_search_by_key(&address, Bundle::address).ok()
    }

    /// The named place in code at or before `address`, passing over the assembler's `.L` labels.
    pub fn function_at(&self, address: u32) -> Option<&Symbol> {
        let before = &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        before.iter().rev().find(|symbol| symbol.kind == SymbolKind::Code && !symbol.name.starts_with(".L"))
    }

    /// Whether the bundle at `address` belongs to a routine that stands in for one of the SDK's.
    pub fn is_stand_in(&self, address: u32) -> bool {
        let file = |index: usize| self.sources.file(self.sources.origin(self.bundles[index].origin()));
        self.bundle_at(address).is_some_and(|index| file(index).kind == SourceKind::Runtime)
    }

    /// The global code symbols, at which a vertex can start.
    pub fn entries(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.global && symbol.kind == SymbolKind::Code)
    }
}
