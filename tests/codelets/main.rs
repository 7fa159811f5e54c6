//! The example kernels at many sizes, and the `demo` command.

mod command;
mod sweeps;
