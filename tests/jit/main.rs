//! The JIT's own shortcuts, each driven to the edge of where it applies.

#[path = "../common/mod.rs"]
mod common;

mod cache;
mod conversions;
mod loops;
mod rounding;
