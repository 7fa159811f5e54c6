//! The sanitizer, profiler and tracer of ipujit.
