//! The auxiliary lane, broken into single lanes for either back end to pack.
//!
//! Guest vectors are one to four words wide and host vectors four or eight, so operations are not translated one by one.
//! [`lower`] turns them into a [`graph`] of single lanes, in which a move or a shuffle is only a new name.

mod accumulators;
mod extremes;
mod file;
mod fp8;
mod graph;
mod integers;
mod lower;
mod need;
mod op;
pub(crate) mod tables;

pub(crate) use file::{AuxFile, Cells};
pub(crate) use graph::{Graph, Half, Handle, Load, Node, Uses, Word, constant};
pub(crate) use lower::Lowering;
pub(crate) use need::{Need, draws, need};
pub(crate) use op::{LaneOp, NanTest, ROUNDS_TO_LARGEST_HALF};
