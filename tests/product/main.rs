//! The library's API, job files and the command line, as users meet them.

mod api;
mod commands;
mod compiled;
mod debugger;
#[cfg(target_arch = "x86_64")]
mod host_mode;
mod hostile;
mod job_errors;
mod job_files;
#[cfg(unix)]
mod manual;
mod mapping;
mod outputs;
mod placement;
mod routines;
mod sanitizer;
mod sizes;
mod state;
mod step_tools;
mod steps;
mod support;
mod tensors;
mod tiles;
mod tools;
