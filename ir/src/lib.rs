//! The intermediate representation that both of ipujit's engines execute.
//!
//! A [`Program`] is a list of [`Bundle`]s, each with up to one [`MainOp`] and one [`AuxOp`]. The two
//! read all their sources and then write. This crate knows neither assembly syntax nor Cranelift.

mod analysis;
mod aux_op;
mod effects;
mod expr;
mod flow;
pub mod layout;
mod loops;
mod main_op;
mod print;
mod program;
mod register;
mod source;
mod verify;

pub use analysis::{find_loops, loop_at};
pub use aux_op::*;
pub use effects::*;
pub use expr::*;
pub use flow::*;
pub use loops::*;
pub use main_op::*;
pub use print::{DumpFormat, dump};
pub use program::*;
pub use register::*;
pub use source::*;
pub use verify::{Violation, verify};
