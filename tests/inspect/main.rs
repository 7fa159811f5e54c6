//! The sanitizer, the profiler and the tracer.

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
