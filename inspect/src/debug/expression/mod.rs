//! The expressions that the debugger prints, watches and tests.

mod evaluate;
mod parse;
mod value;

use ipujit_ir::Registers;

pub(super) use self::evaluate::View;
pub(super) use self::parse::{STATE_NAMES, parse};
pub(super) use self::value::{Array, Scalar, Value};
use crate::values::Lanes;

/// An expression whose names have been looked up.
#[derive(Clone, Debug)]
pub(super) enum Expr {
    Constant(Scalar),
    Registers(Registers, Lanes),
    State(State),
    /// Elements of this shape at this address: a tensor.
    Memory(u32, Lanes, Vec<usize>),
    /// The word that a pointer points to.
    Load(Box<Expr>),
    AddressOf(Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// The same bytes, read as other lanes.
    Cast(Box<Expr>, Lanes),
    Binary(&'static str, Box<Expr>, Box<Expr>),
}

/// What has a `$name` and is no main or auxiliary register.
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Pc,
    Worker,
    Step,
    Cycle,
    TripsLeft,
    Sums,
    Staged,
    Weights,
    Tas,
    FloatStatus,
    FloatControl,
}
