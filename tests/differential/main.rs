//! Random programs: the engines against each other, and the IR's claims against the interpreter.

mod coverage;
mod effects;
mod engines;
mod families;
mod loops;
mod scripts;
