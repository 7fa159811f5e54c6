//! The tile as a whole, on every engine: faults, the supervisor, scheduling, number modes and cycles.

mod bundles;
mod cycles;
mod faults;
mod flags;
mod host_calls;
mod machine_code;
mod numbers;
mod random;
mod runtime;
mod scheduling;
mod slots;
mod supervisor;
mod watching;
