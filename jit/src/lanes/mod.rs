//! The auxiliary lane, compiled lane by lane.
//!
//! Guest vectors are one to four words wide and host vectors four, so operations are not translated one
//! by one. [`lower`] breaks them into a [`graph`] of single lanes, in which a move or a shuffle is only a
//! new name. [`schedule`] packs the lanes into host vectors, [`gather`] moves operands into place, and
//! [`arithmetic`] emits each packed operation.

mod accumulators;
mod arithmetic;
mod file;
mod gather;
mod graph;
mod lower;
mod need;
mod schedule;
mod tables;

pub(crate) use arithmetic::{Arithmetic, Specials};
pub(crate) use file::{AuxFile, Cells};
pub(crate) use gather::Gatherer;
pub(crate) use graph::{Graph, Half, Load, Word};
pub(crate) use lower::Lowering;
pub(crate) use need::{Need, draws, need};
pub(crate) use schedule::Schedule;
