//! The intermediate representation that both of ipujit's engines execute.
//!
//! A [`Program`] is a list of [`Bundle`]s, each with up to one [`MainOp`] and one [`AuxOp`]. The two
//! read all their sources and then write. This crate knows neither assembly syntax nor Cranelift.

mod aux_op;
mod expr;
pub mod layout;
mod loops;
mod main_op;
mod program;
mod register;
mod source;

pub use aux_op::*;
pub use expr::*;
pub use loops::*;
pub use main_op::*;
pub use program::*;
pub use register::*;
pub use source::*;
