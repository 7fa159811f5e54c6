//! The JIT's own shortcuts, each driven to the edge of where it applies.

mod cache;
mod conversions;
mod loops;
mod rounding;
