//! Registers as they are written: names, groups and suffixes.

use std::fmt;
use std::ops::Range;

use ipujit_ir::{ARegs, MReg};

use super::Error;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Main,
    Aux,
}

/// What follows a register to say how the instruction uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suffix {
    None,
    Step,
    Increment,
    Reload,
    Shift,
    /// `:B` and `:BL` are one code; the instruction fixes the width.
    BroadcastLow,
    BroadcastHigh,
}

const SUFFIXES: [(&str, Suffix); 7] = [
    ("+=", Suffix::Step),
    ("++", Suffix::Increment),
    ("@", Suffix::Reload),
    (">>", Suffix::Shift),
    (":BL", Suffix::BroadcastLow),
    (":B", Suffix::BroadcastLow),
    (":BU", Suffix::BroadcastHigh),
];

impl Suffix {
    pub(super) fn text(self) -> &'static str {
        SUFFIXES.iter().find(|(_, suffix)| *suffix == self).map_or("", |(text, _)| text)
    }
}

const REGISTERS_PER_FILE: u8 = 16;

/// Consecutive registers of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    pub(super) file: File,
    pub(super) first: u8,
    pub(super) count: u8,
}

pub(super) const AZERO: Group = Group::aux(ARegs::ZERO);

pub(super) const NAMES: [(&str, Group); 10] = [
    ("$bp", Group::main(MReg(8))),
    ("$fp", Group::main(MReg(9))),
    ("$lr", Group::main(MReg::LINK)),
    ("$sp", Group::main(MReg::STACK)),
    ("$mworker_base", Group::main(MReg::WORKER_BASE)),
    ("$mvertex_base", Group::main(MReg::VERTEX_BASE)),
    ("$mzero", Group::main(MReg::ZERO)),
    ("$azero", AZERO),
    ("$azeros", Group::aux(ARegs::ZEROS)),
    ("$apzero", Group::aux(ARegs::ZEROS)),
];

/// Prefixes that take a number, with the size of the group that each counts in.
const NUMBERED: [(&str, File, u8); 4] =
    [("$m", File::Main, 1), ("$a", File::Aux, 1), ("$ap", File::Aux, 2), ("$aq", File::Aux, 4)];

impl Group {
    pub(super) const fn new(file: File, first: u8, count: u8) -> Self {
        Self { file, first, count }
    }

    const fn main(register: MReg) -> Self {
        Self::new(File::Main, register.0, 1)
    }

    const fn aux(registers: ARegs) -> Self {
        Self::new(File::Aux, registers.first, registers.count)
    }

    /// The group by number, whatever its name.
    pub(super) fn numbered(self) -> String {
        let (prefix, first) = (self.file.prefix(), self.first);
        match self.count {
            1 => format!("{prefix}{first}"),
            count => format!("{prefix}{first}:{}", first + count - 1),
        }
    }

    pub(super) fn is_aligned(self) -> bool {
        self.first.is_multiple_of(self.count)
    }

    /// The registers that lie in both groups.
    pub(super) fn overlap(self, other: Self) -> Option<Self> {
        let (ours, theirs) = (self.numbers(), other.numbers());
        let (first, end) = (ours.start.max(theirs.start), ours.end.min(theirs.end));
        (self.file == other.file && first < end).then(|| Self::new(self.file, first, end - first))
    }

    fn numbers(self) -> Range<u8> {
        self.first..self.first + self.count
    }

    fn named(name: &str) -> Option<Self> {
        // As in LLVM, every pair or quad past the end of the file is the last one.
        let numbered = NUMBERED.iter().find_map(|&(prefix, file, count)| {
            let first = number(name.strip_prefix(prefix)?)? * count;
            Some(Self::new(file, first.min(REGISTERS_PER_FILE - count), count))
        });
        let named = || NAMES.iter().find(|(known, _)| *known == name).map(|&(_, group)| group);
        numbered.or_else(named)
    }

    /// The group that `:last` makes of a single register.
    fn through(self, last: &str) -> Option<Self> {
        let last = number(last.strip_prefix(':')?).filter(|&last| last > self.first && self.count == 1)?;
        Some(Self { count: last - self.first + 1, ..self })
    }
}

fn number(digits: &str) -> Option<u8> {
    let plain = digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|&number| plain && number < REGISTERS_PER_FILE)
}

/// The register operand that `text` spells, or `None` if it does not start with a register's name.
pub(super) fn parse(text: &str) -> Option<Result<(Group, Suffix), Error>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '$' | '_' | '.');
    let (name, rest) = text.split_at(text.find(|c| !is_name(c)).unwrap_or(text.len()));
    let group = Group::named(name)?;
    let rest: String = rest.split_whitespace().collect();
    let (last, suffix) = SUFFIXES
        .iter()
        .find_map(|&(spelling, suffix)| Some((rest.strip_suffix(spelling)?, suffix)))
        .unwrap_or((&rest, Suffix::None));
    let group = if last.is_empty() { Some(group) } else { group.through(last) };
    Some(group.map(|group| (group, suffix)).ok_or_else(|| {
        let help = if rest.starts_with(':') {
            "a group is written `$a0:1` or `$a0:3`, and a broadcast `$a0:B`, `$a0:BL` or `$a0:BU`"
        } else {
            "is a comma missing? Only `+=`, `++`, `@` or `>>` can follow a register"
        };
        Error::new(format!("`{text}` is not a register operand")).help(help)
    }))
}

/// The register operand that `text` would be, if its `$` was forgotten.
pub(crate) fn with_sigil(text: &str) -> Option<String> {
    Some(format!("${text}")).filter(|operand| matches!(parse(operand), Some(Ok(_))))
}

/// The usual spelling of every single register, for suggestions.
pub(super) fn names() -> Vec<String> {
    let numbered = (0..REGISTERS_PER_FILE).flat_map(|number| [format!("$m{number}"), format!("$a{number}")]);
    numbered.chain(NAMES.iter().map(|(name, _)| name.to_string())).collect()
}

impl File {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Main => "$m",
            Self::Aux => "$a",
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file, self.count) {
            (File::Aux, count) => ARegs::new(self.first, count).fmt(f),
            (File::Main, 1) => MReg(self.first).fmt(f),
            (File::Main, _) => f.write_str(&self.numbered()),
        }
    }
}
