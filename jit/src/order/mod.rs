//! Keeps the hardware's order without stepping through it.
//!
//! In a [`window`] of time each context runs by itself, at full speed, and notes its accesses in a [`journal`]. If no two
//! that touch the same word were taken in the wrong order, the result is that of stepping. Otherwise the window is rolled
//! back. A planned loop needs no journal: its [`footprint`]s are compared before it runs, in [`loops`]. The [`pace`] only
//! decides how long windows are and when to step instead, never whether a result is right.

mod conflict;
mod dice;
mod footprint;
mod journal;
mod loops;
mod meetings;
mod pace;
mod tasks;
mod window;

pub(crate) use dice::Dice;
pub(crate) use footprint::Footprint;
pub(crate) use journal::{Access, Journal, Overwritten};
pub(crate) use loops::{AtLoop, is_valid, prove};
pub(crate) use meetings::Meetings;
pub(crate) use pace::{LONGEST_WINDOW, Pace};
