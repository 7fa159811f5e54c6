//! Register operands.

use serde::Serialize;

/// A main register, `$m0` to `$m15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct MReg(pub u8);

impl MReg {
    /// How many main registers keep what is written to them.
    pub const WRITABLE: usize = 12;
    /// `$lr`.
    pub const LINK: Self = Self(10);
    /// `$sp`.
    pub const STACK: Self = Self(11);
    /// `$mworker_base`.
    pub const WORKER_BASE: Self = Self(12);
    /// `$mvertex_base`.
    pub const VERTEX_BASE: Self = Self(13);
    /// `$mzero`.
    pub const ZERO: Self = Self(15);

    /// The position in a 16-entry register file.
    pub const fn index(self) -> usize {
        (self.0 & 15) as usize
    }

    /// Whether a write is kept.
    pub const fn is_writable(self) -> bool {
        self.index() < Self::WRITABLE
    }

    /// Whether every read gives zero.
    pub const fn is_zero(self) -> bool {
        self.index() >= 14
    }
}

/// An even main register and its successor, holding three packed addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct MPair(pub MReg);

impl MPair {
    /// The register with address 0 and the low 11 bits of address 2.
    pub const fn low(self) -> MReg {
        self.0
    }

    /// The register with address 1 and the high 10 bits of address 2.
    pub const fn high(self) -> MReg {
        MReg(self.0.0 | 1)
    }
}

/// A naturally aligned group of 1, 2 or 4 auxiliary registers. Lane 0 is in the low bits of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ARegs {
    /// The number of the lowest register.
    pub first: u8,
    /// How many registers the group holds.
    pub count: u8,
}

impl ARegs {
    /// How many auxiliary registers keep what is written to them. The others read as zero.
    pub const WRITABLE: usize = 8;
    /// `$azero`.
    pub const ZERO: Self = Self::new(15, 1);
    /// `$azeros`.
    pub const ZEROS: Self = Self::new(14, 2);

    /// The group of `count` registers from `first`.
    pub const fn new(first: u8, count: u8) -> Self {
        Self { first, count }
    }

    /// The positions in a 16-entry register file.
    pub const fn indices(self) -> std::ops::Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }

    /// Whether a write is kept. If not, a read gives zero.
    pub const fn is_writable(self) -> bool {
        (self.first as usize) < Self::WRITABLE
    }
}

/// A 32-bit source in the main lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    /// A main register.
    Register(MReg),
    /// A constant, already extended to 32 bits.
    Constant(u32),
}

impl Operand {
    /// Whether it is the constant zero or a zero register.
    pub const fn is_zero(self) -> bool {
        match self {
            Self::Register(register) => register.is_zero(),
            Self::Constant(value) => value == 0,
        }
    }
}
