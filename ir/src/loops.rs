//! Loops, and how their accesses move through memory.

use std::ops::Range;

use crate::{Expr, MPair, MReg, Operand};

/// A `rpt` loop, or a loop closed by a `brnzdec` whose counter nothing else in it writes.
///
/// Its facts describe an execution that enters at the top of the body, for as long as it stays inside.
/// Where it holds other loops, they also assume those loops' `carry_free`, and that no `rpt` among them
/// has a count too large for the counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// What counts the trips.
    pub kind: LoopKind,
    /// The indices of the body's bundles: without the `rpt`, but with the `brnzdec`.
    pub body: Range<usize>,
    /// Whether every trip runs each bundle of the body once, in order.
    pub straight: bool,
    /// The loops directly inside.
    pub inner: Vec<Loop>,
    /// One stream for each access of the body outside inner loops, in program order.
    pub streams: Vec<Stream>,
    /// The strided streams of the loops inside, at any depth. Each gives the address with which it begins on a trip of
    /// this loop.
    pub nested: Vec<Stream>,
    /// The registers and packed addresses that the body writes, and that move by the same amount on
    /// every trip. A pair appears as all three slots or not at all. The `brnzdec` counter is left out.
    pub inductions: Vec<Induction>,
    /// Packed addresses that plain arithmetic moves. The facts above hold only if each of these stays
    /// within 21 bits on every trip, since a carry would change its neighbour.
    pub carry_free: Vec<Progression>,
}

impl Loop {
    /// The indices of the body's bundles and of the `rpt`, if there is one.
    pub fn span(&self) -> Range<usize> {
        self.body.start - usize::from(matches!(self.kind, LoopKind::Repeat(_)))..self.body.end
    }
}

/// What counts the trips of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// The operand of the `rpt` before the body.
    Repeat(Operand),
    /// One more than this register holds at the top of the body.
    CountDown(MReg),
}

/// The value `start + trip * stride`, wrapping at 32 bits, with trips counted from 0. Both
/// expressions are over the registers as they stand when the body is first entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progression {
    /// The value on the first trip.
    pub start: Expr,
    /// The change from one trip to the next.
    pub stride: Expr,
}

/// One load or store in a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The index of its bundle.
    pub bundle: usize,
    /// Its position among that bundle's accesses.
    pub access: usize,
    /// Bytes moved by each access.
    pub width: u8,
    /// Whether it writes memory.
    pub store: bool,
    /// The addresses that it visits.
    pub walk: Walk,
}

/// The addresses that a stream visits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Walk {
    /// Evenly spaced. For a packed address this holds while the value lies within 21 bits.
    Strided(Progression),
    /// An invariant base plus a 16-bit offset that changes.
    Gather(Expr),
    /// Nothing is known.
    Irregular,
}

/// Something that a loop moves by a fixed amount on each trip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Induction {
    /// What moves.
    pub place: Place,
    /// By how much.
    pub stride: Expr,
}

/// A holder of an address or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A whole register, which wraps at 32 bits.
    Register(MReg),
    /// One of a pair's three addresses, which wraps at 21 bits.
    Slot(MPair, u8),
}
