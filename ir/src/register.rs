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

/// The number of a control and status register. Its meaning depends on the mode of the running context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Csr(pub u16);

#[expect(missing_docs, reason = "each constant bears the register's architectural name")]
impl Csr {
    // Either mode.
    pub const PC: Self = Self(0x00);
    pub const COUNT_L: Self = Self(0x60);
    pub const COUNT_U: Self = Self(0x61);
    pub const DBG_DATA: Self = Self(0x70);
    pub const DBG_BRK_ID: Self = Self(0x71);
    // Workers, main lane.
    pub const WSR: Self = Self(0x01);
    pub const VERTEX_BASE: Self = Self(0x02);
    pub const WORKER_BASE: Self = Self(0x03);
    pub const REPEAT_COUNT: Self = Self(0x04);
    pub const REPEAT_FIRST: Self = Self(0x05);
    pub const REPEAT_END: Self = Self(0x06);
    // Workers, auxiliary lane.
    pub const FP_STS: Self = Self(0x100);
    pub const FP_CLR: Self = Self(0x101);
    pub const FP_CTL: Self = Self(0x102);
    pub const PRNG_0_0: Self = Self(0x103);
    pub const PRNG_0_1: Self = Self(0x104);
    pub const PRNG_1_0: Self = Self(0x105);
    pub const PRNG_1_1: Self = Self(0x106);
    pub const PRNG_SEED: Self = Self(0x107);
    pub const TAS: Self = Self(0x108);
    pub const FP_NFMT: Self = Self(0x109);
    pub const FP_SCL: Self = Self(0x10a);
    // Supervisor.
    pub const SSR: Self = Self(0x01);
    pub const CR: Self = Self(0x02);
    pub const TILE_ID: Self = Self(0x03);
    pub const FP_ICTL: Self = Self(0x20);
    pub const WORKER0_BASE: Self = Self(0x21);
    pub const FP_INFMT: Self = Self(0x31);
    pub const FP_ISCL: Self = Self(0x33);
    pub const CCCSLOAD: Self = Self(0x50);
    pub const CTXT_STS: Self = Self(0x72);
}
