//! The tile as a whole, on every engine: faults, the supervisor, scheduling, number modes and cycles.

#[path = "../common/mod.rs"]
mod common;

mod bundles;
mod copy_routine;
mod cycles;
mod faults;
mod flags;
mod numbers;
mod random;
mod scheduling;
mod supervisor;
mod watching;
