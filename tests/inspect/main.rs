//! The sanitizer, the profiler and the tracer.

#[path = "../common/mod.rs"]
mod common;

mod bounds;
mod case;
mod conventions;
mod dropped;
mod profile;
mod races;
mod random;
mod strays;
mod trace;
mod undefined;
