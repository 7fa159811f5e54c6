//! Prints the IR: single operations through `Display`, and programs as text, JSON or Graphviz.

mod aux_lane;
mod dot;
mod main_lane;
mod operands;
mod outline;
mod text;

use std::fmt::Display;

use self::outline::Outline;
use crate::{Program, Symbol};

/// How a program is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DumpFormat {
    /// For people: one line for each bundle, indented by loop.
    #[default]
    Text,
    /// For programs.
    Json,
    /// A Graphviz graph of the control flow, with a box around each loop.
    Dot,
}

/// The code that `entries` can reach, with its loops and their streams. What they share appears once.
pub fn dump(program: &Program, entries: &[&Symbol], format: DumpFormat) -> String {
    let outline = Outline::new(program, entries);
    match format {
        DumpFormat::Text => text::Text(&outline).to_string(),
        DumpFormat::Json => serde_json::to_string_pretty(&outline).expect("all keys are strings") + "\n",
        DumpFormat::Dot => dot::Graph(&outline).to_string(),
    }
}

/// A number with its unit, as in "1 byte" and "2 bytes".
pub fn counted(number: impl Display, unit: &str) -> String {
    let number = number.to_string();
    format!("{number} {unit}{}", if number == "1" { "" } else { "s" })
}
