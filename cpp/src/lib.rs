//! Vertices written in C++: their classes, and running them on a tile.
//!
//! No compiler for the tile is public. But wasm32 has its pointer size, alignments and byte order, so a class compiled
//! for wasm32 has the tile's layout, and tile memory can be its linear memory. A [`Unit`] is a source whose classes
//! are known. A [`Module`] is some of those classes, compiled for the host and ready to launch.

mod cache;
mod compile;
mod describe;
mod headers;
mod run;
mod source;
mod toolchain;

pub use describe::{Dialect, Unit};
pub use run::{Call, Ending, Fault, Module, Place, Problem, Stray, Watch};

type Result<T, E = ipujit_frontend::Diagnostic> = std::result::Result<T, E>;
