//! The sanitizer, profiler and tracer of ipujit.

mod finding;
mod map;
mod sanitize;

pub use finding::{Allow, Finding, FindingKind, SanitizeOptions, merge_findings};
pub use map::{Region, RegionKind};
pub use sanitize::Sanitizer;
