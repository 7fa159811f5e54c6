//! The kinds of operand: what each is for, how it is written, and which values it takes.

use std::ops::RangeInclusive;

use ipujit_ir::layout::{PACKED_ADDRESS_MASK, WEIGHTS};

use super::flags::MatrixFlags;
use super::register::{File, Group, Suffix};

/// The role of one operand. `M` kinds are main registers and `A` kinds are auxiliary registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Written, and for `movz` possibly kept.
    MDst,
    /// Read as plain data.
    MSrc,
    /// The counter of `brnzdec`, read and written.
    MCounter,
    /// The trip count of `rpt`.
    MCount,
    /// Holds a code address.
    MCode,
    /// Holds the address of a vertex's state.
    MState,
    /// Holds a byte address.
    MBase,
    /// Bytes added to the base.
    MDelta,
    /// Elements added to the base.
    MIndex,
    /// `+=`: bytes added to the base, if there is one, then stepped.
    MPointer,
    /// Elements by which the pointer steps.
    MStep,
    /// `++`: a byte address that moves past what is loaded from it.
    MCursor,
    /// Holds two 16-bit byte offsets from the base.
    MOffsets,
    /// `@`: holds such offsets, and receives the next ones.
    MNextOffsets,
    /// `>>`: 4-bit steps, shifted out one at a time.
    MMiniSteps,
    /// Holds three signed 10-bit strides.
    MStrides,
    /// A pair that receives three packed addresses.
    MPackedDst,
    /// `+=`: a pair whose packed addresses are used and stepped.
    MPacked,
    /// This many registers, written.
    ADst(u8),
    /// This many registers, read.
    ASrc(u8),
    /// One register, of which a part is repeated in every lane.
    ABroadcast(Spread),
    /// An expression.
    Imm(Immediate),
}

/// The part of a register that a broadcast repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// All 32 bits.
    Word,
    /// The lower 16.
    LowHalf,
    /// The upper 16.
    HighHalf,
}

impl Spread {
    /// What it adds to the opcode of the form without a broadcast.
    pub(super) fn bits(self) -> u32 {
        if self == Self::HighHalf { 0xc_0000 } else { 0x8_0000 }
    }
}

/// The role of an operand that is an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// Plain data, from a minimum to a maximum.
    Value(i64, i64),
    /// A mask with bits only in the lowest twelve or only in the highest twelve.
    LowOrHigh12,
    /// Elements added to the base.
    Index,
    /// Elements by which the pointer steps.
    Step,
    /// This many bits, of which each two select the stride of a packed address.
    Selectors(u8),
    /// The byte address of an instruction.
    Target,
    /// The trip count of `rpt`.
    Count,
    /// The bundles in the body of `rpt`, less one.
    BodyLength,
    /// Words from one vertex state to another.
    StateOffset,
    /// The number of a control and status register.
    Csr,
    /// The first of this many 64-bit weights.
    Weight(u8),
    /// One of this many variants of the instruction.
    Choice(u8),
    /// The configuration of the matrix unit.
    Matrix(MatrixFlags),
}

/// What can be told of an operand without evaluating it. It selects the form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Registers { file: File, count: u8, suffix: Suffix },
    Expression,
}

/// The bits that `setzi` can set. The immediates of `or` supply the others.
pub(super) const LOW_20: i64 = (1 << 20) - 1;

impl Syntax {
    pub(super) fn of(group: Group, suffix: Suffix) -> Self {
        Self::Registers { file: group.file, count: group.count, suffix }
    }
}

impl Kind {
    pub(super) fn syntax(self) -> Syntax {
        let main = |count, suffix| Syntax::Registers { file: File::Main, count, suffix };
        let aux = |count, suffix| Syntax::Registers { file: File::Aux, count, suffix };
        match self {
            Self::MDst | Self::MSrc | Self::MCounter | Self::MCount | Self::MCode | Self::MState => {
                main(1, Suffix::None)
            }
            Self::MBase | Self::MDelta | Self::MIndex | Self::MStep | Self::MOffsets | Self::MStrides => {
                main(1, Suffix::None)
            }
            Self::MPointer => main(1, Suffix::Step),
            Self::MCursor => main(1, Suffix::Increment),
            Self::MNextOffsets => main(1, Suffix::Reload),
            Self::MMiniSteps => main(1, Suffix::Shift),
            Self::MPackedDst => main(2, Suffix::None),
            Self::MPacked => main(2, Suffix::Step),
            Self::ADst(count) | Self::ASrc(count) => aux(count, Suffix::None),
            Self::ABroadcast(Spread::Word | Spread::LowHalf) => aux(1, Suffix::BroadcastLow),
            Self::ABroadcast(Spread::HighHalf) => aux(1, Suffix::BroadcastHigh),
            Self::Imm(_) => Syntax::Expression,
        }
    }

    /// The registers that the operand names if the first is number `first`.
    pub(super) fn group(self, first: i64) -> Option<Group> {
        match self.syntax() {
            Syntax::Registers { file, count, .. } => Some(Group::new(file, first as u8, count)),
            Syntax::Expression => None,
        }
    }

    pub(super) fn suffix(self) -> &'static str {
        match (self, self.syntax()) {
            (Self::ABroadcast(Spread::Word), _) => ":B",
            (_, Syntax::Registers { suffix, .. }) => suffix.text(),
            (_, Syntax::Expression) => "",
        }
    }

    /// The names that operands of this kind have in the reference. Each takes the first that is free.
    pub(super) fn names(self) -> &'static [&'static str] {
        use Immediate::*;
        match self {
            Self::MDst | Self::MPackedDst | Self::ADst(_) => &["D", "E"],
            Self::MSrc | Self::ASrc(_) | Self::ABroadcast(_) | Self::Imm(Value(..) | LowOrHigh12) => &["X", "Y", "Z"],
            Self::MCounter | Self::MCount | Self::Imm(Count) => &["COUNT"],
            Self::MCode | Self::Imm(Target) => &["TARGET"],
            Self::MState => &["STATE"],
            Self::MBase => &["BASE"],
            Self::MDelta => &["DELTA"],
            Self::MIndex | Self::Imm(Index) => &["INDEX"],
            Self::MPointer | Self::MCursor | Self::MPacked => &["P"],
            Self::MStep | Self::MMiniSteps | Self::Imm(Step) => &["STEP"],
            Self::MOffsets | Self::MNextOffsets => &["OFFSETS"],
            Self::MStrides => &["STRIDES"],
            Self::Imm(Selectors(_)) => &["SELECT"],
            Self::Imm(BodyLength) => &["LAST"],
            Self::Imm(StateOffset) => &["WORDS"],
            Self::Imm(Csr) => &["CSR"],
            Self::Imm(Weight(_)) => &["WEIGHT"],
            Self::Imm(Choice(_)) => &["K"],
            Self::Imm(Matrix(_)) => &["FLAGS"],
        }
    }

    /// The operand as the reference shows it, such as `$apX` or `STEP[-128..127]`.
    pub(super) fn placeholder(self, name: &str) -> String {
        match (self, self.syntax()) {
            (_, Syntax::Registers { file, count, .. }) => {
                let size = match count {
                    1 => "",
                    2 => "p",
                    _ => "q",
                };
                format!("{}{size}{name}{}", file.prefix(), self.suffix())
            }
            (Self::Imm(Immediate::LowOrHigh12), _) => format!("{name}[mask]"),
            (Self::Imm(immediate), _) if immediate.is_dense() => {
                format!("{name}[{}..{}]", immediate.range().start(), immediate.range().end())
            }
            _ => name.to_owned(),
        }
    }
}

impl Immediate {
    /// The least and greatest values. Some between may be refused.
    pub fn range(self) -> RangeInclusive<i64> {
        match self {
            Self::Value(least, greatest) => least..=greatest,
            Self::LowOrHigh12 => i32::MIN.into()..=u32::MAX.into(),
            Self::Index | Self::Count => 0..=4095,
            Self::Step => -128..=127,
            Self::Selectors(bits) => 0..=(1 << bits) - 1,
            Self::Target => 0..=i64::from(PACKED_ADDRESS_MASK & !3),
            Self::BodyLength | Self::Csr => 0..=255,
            Self::StateOffset => 0..=65535,
            Self::Weight(count) => 0..=WEIGHTS as i64 - i64::from(count),
            Self::Choice(count) => 0..=i64::from(count) - 1,
            Self::Matrix(_) => 0..=63,
        }
    }

    /// Whether every value in the range is accepted.
    fn is_dense(self) -> bool {
        !matches!(self, Self::LowOrHigh12 | Self::Target | Self::Matrix(_))
    }

    /// Whether the operand can have `value`.
    pub fn accepts(self, value: i64) -> bool {
        self.range().contains(&value)
            && match self {
                Self::LowOrHigh12 => (0..4096).contains(&value) || value & LOW_20 == 0,
                Self::Target => value % 4 == 0,
                Self::Matrix(flags) => flags.decode(value).is_some(),
                _ => true,
            }
    }

    /// What it accepts, to follow "must be".
    pub(super) fn requirement(self) -> String {
        let (least, greatest) = self.range().into_inner();
        match self {
            Self::LowOrHigh12 => "a mask within the lowest 12 bits or within the highest 12".to_owned(),
            Self::Target => format!("a multiple of 4 from 0 to {greatest:#x}"),
            Self::Matrix(flags) => format!("one of the constants `{}`", flags.pattern()),
            Self::Choice(_) => format!("from 0 to {greatest}, as other values are unsupported"),
            _ => format!("from {least} to {greatest}"),
        }
    }
}
