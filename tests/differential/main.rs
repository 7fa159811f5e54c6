//! Random programs: the engines against each other, and the IR's claims against the interpreter.

#[path = "../common/mod.rs"]
mod common;

mod coverage;
mod effects;
mod engines;
mod families;
mod loops;
mod report;
mod subject;
