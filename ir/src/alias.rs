//! The names that sources give to registers.

use std::fmt;

use crate::{ARegs, MPair, MReg, StateSet};

/// What one register operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Registers {
    /// One main register.
    Main(MReg),
    /// A pair of them.
    Pair(MPair),
    /// A group of auxiliary registers.
    Aux(ARegs),
}

impl Registers {
    /// Reads a name such as `m3`, `$a0:1` or `$lr`. The `$` may be left out.
    pub fn parse(name: &str) -> Option<Self> {
        let name = match name.strip_prefix('$').unwrap_or(name) {
            "bp" => "m8",
            "fp" => "m9",
            "lr" => "m10",
            "sp" => "m11",
            "mworker_base" => "m12",
            "mvertex_base" => "m13",
            "mzero" => "m15",
            "azero" => "a15",
            "azeros" => "a14:15",
            numbered => numbered,
        };
        let (file, range) = name.split_at_checked(1)?;
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let number = |digits: &str| digits.parse::<u8>().ok().filter(|&number| number < 16 && !digits.starts_with('+'));
        let first = number(first)?;
        match (file, number(last)?.checked_sub(first)? + 1) {
            (_, count) if !first.is_multiple_of(count) => None,
            ("m", 1) => Some(Self::Main(MReg(first))),
            ("m", 2) => Some(Self::Pair(MPair(MReg(first)))),
            ("a", count @ (1 | 2 | 4 | 8)) => Some(Self::Aux(ARegs::new(first, count))),
            _ => None,
        }
    }
}

impl From<Registers> for StateSet {
    fn from(registers: Registers) -> Self {
        match registers {
            Registers::Main(register) => register.into(),
            Registers::Pair(pair) => pair.into(),
            Registers::Aux(group) => group.into(),
        }
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main(register) => register.fmt(f),
            Self::Pair(pair) => pair.fmt(f),
            Self::Aux(group) => group.fmt(f),
        }
    }
}

/// One line's use of a preprocessor macro that stands for registers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    /// An index into [`SourceMap::files`](crate::SourceMap::files).
    pub file: u32,
    /// The line that uses it.
    pub line: u32,
    /// The macro's name.
    pub name: String,
    /// What it stands for there.
    pub registers: Registers,
}
