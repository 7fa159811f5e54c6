//! The intermediate representation that both of ipujit's engines execute.
//!
//! A [`Program`] is a list of [`Bundle`]s, each with up to one [`MainOp`] and one [`AuxOp`]. The two
//! read all their sources and then write. This crate knows neither assembly syntax nor Cranelift.

mod alias;
mod analysis;
mod aux_op;
pub mod class;
mod csr;
mod effects;
mod expr;
mod flow;
pub mod fp_bits;
mod host_call;
pub mod layout;
mod loops;
mod main_op;
mod precedence;
mod print;
mod printable;
mod program;
mod register;
mod source;
mod verify;

pub use alias::{Alias, Registers};
pub use analysis::{find_loops, loop_at};
pub use aux_op::{
    AuxOp, AuxOperand, BitOp, Broadcast, Chain, FloatOp, FloatUnaryOp, Format, MatrixFlow, MatrixStep, PairwiseOp,
    Relation, Rounding, Shape, Term,
};
pub use csr::Csr;
pub use effects::{Effects, LaneFormats, Resource, StateSet};
pub use expr::{Atom, Expr};
pub use flow::{Successor, reachable, reachable_from, repeat_body, successors};
pub use host_call::{CType, HostCall, Math, Passed};
pub use loops::{Induction, Loop, LoopKind, Place, Progression, Stream, Walk};
pub use main_op::{Access, Address, Condition, Failure, IntOp, IntUnaryOp, MainOp, Pattern, Stride, Transfer};
pub use precedence::C_OPERATORS;
pub use print::{DumpFormat, counted, dump};
pub use printable::printable;
pub use program::{Arch, Bundle, Data, Instruction, Mode, Program, Symbol, SymbolKind};
pub use register::{ARegs, MPair, MReg, Operand};
pub use source::{Origin, OriginId, SourceFile, SourceKind, SourceMap};
pub use verify::{Violation, verify};
