//! The JIT's own shortcuts, each driven to the edge of where it applies.

mod cache;
mod conversions;
mod loops;
mod order;
mod passes;
mod planned;
mod proofs;
mod rounding;
mod scripts;
