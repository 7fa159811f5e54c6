//! The example kernels at many sizes, and the `demo` command.

mod command;
#[path = "../../src/demo/examples/mod.rs"]
mod examples;
mod sweeps;
