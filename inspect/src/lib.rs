//! The sanitizer, profiler, tracer and [debugger](debug) of ipujit.
//!
//! Each of the first three is an [`Observer`](ipujit_tile::Observer) of the reference interpreter, so a plain run pays nothing for them.
//! Make one for a tile from its program and the [`NamedRegion`]s that were loaded into it, run the
//! vertices under [`Observed`](ipujit_tile::Observed), and call `finish`.

mod aliases;
mod allow;
mod calls;
pub mod debug;
mod finding;
mod lines;
mod map;
mod profile;
mod region;
mod sanitize;
mod trace;
mod values;

pub use allow::{Allow, Comment, allowing_comments};
pub use finding::{Finding, FindingKind, SanitizeOptions, merge_findings};
pub use lines::Lines;
pub use profile::{
    BankProfile, ChipProfile, ContextProfile, LineProfile, LoopProfile, Profile, Profiler, RegionProfile, StepKind,
    StepProfile, Traffic,
};
pub use region::{NamedRegion, Number, RegionKind};
pub use sanitize::{Sanitizer, Sender};
pub use trace::{TraceFilter, Tracer};
