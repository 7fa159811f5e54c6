//! Control and status registers: their numbers and names.

use serde::Serialize;

use crate::Mode::{self, Supervisor, Worker};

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

impl Csr {
    /// The first register of the auxiliary lane. `uget` and `uput` count from it.
    const UPPER_SPACE: u16 = Self::FP_STS.0;

    /// Each name, with the only mode in which it holds if both do not have it.
    pub const NAMES: &[(&str, Self, Option<Mode>)] = &[
        ("$PC", Self::PC, None),
        ("$DBG_DATA", Self::DBG_DATA, None),
        ("$DBG_BRK_ID", Self::DBG_BRK_ID, None),
        ("$WSR", Self::WSR, Some(Worker)),
        ("$VERTEX_BASE", Self::VERTEX_BASE, Some(Worker)),
        ("$WORKER_BASE", Self::WORKER_BASE, Some(Worker)),
        ("$REPEAT_COUNT", Self::REPEAT_COUNT, Some(Worker)),
        ("$REPEAT_FIRST", Self::REPEAT_FIRST, Some(Worker)),
        ("$REPEAT_END", Self::REPEAT_END, Some(Worker)),
        ("$COUNT_L", Self::COUNT_L, Some(Worker)),
        ("$COUNT_U", Self::COUNT_U, Some(Worker)),
        ("$FP_STS", Self::FP_STS, Some(Worker)),
        ("$FP_CLR", Self::FP_CLR, Some(Worker)),
        ("$FP_CTL", Self::FP_CTL, Some(Worker)),
        ("$PRNG_0_0", Self::PRNG_0_0, Some(Worker)),
        ("$PRNG_0_1", Self::PRNG_0_1, Some(Worker)),
        ("$PRNG_1_0", Self::PRNG_1_0, Some(Worker)),
        ("$PRNG_1_1", Self::PRNG_1_1, Some(Worker)),
        ("$PRNG_SEED", Self::PRNG_SEED, Some(Worker)),
        ("$TAS", Self::TAS, Some(Worker)),
        ("$FP_NFMT", Self::FP_NFMT, Some(Worker)),
        ("$FP_SCL", Self::FP_SCL, Some(Worker)),
        ("$SSR", Self::SSR, Some(Supervisor)),
        ("$CR", Self::CR, Some(Supervisor)),
        ("$TILE_ID", Self::TILE_ID, Some(Supervisor)),
        ("$FP_ICTL", Self::FP_ICTL, Some(Supervisor)),
        ("$FP_INFMT", Self::FP_INFMT, Some(Supervisor)),
        ("$FP_ISCL", Self::FP_ISCL, Some(Supervisor)),
        ("$CCCSLOAD", Self::CCCSLOAD, Some(Supervisor)),
        ("$CTXT_STS", Self::CTXT_STS, Some(Supervisor)),
        ("$SCOUNT_L", Self::COUNT_L, Some(Supervisor)),
        ("$SCOUNT_U", Self::COUNT_U, Some(Supervisor)),
    ];

    /// The register that `operand` selects in the auxiliary lane or the main one.
    pub const fn from_operand(operand: u8, auxiliary: bool) -> Self {
        Self(operand as u16 + if auxiliary { Self::UPPER_SPACE } else { 0 })
    }

    /// Its number within its lane.
    pub const fn operand(self) -> u16 {
        self.0 % Self::UPPER_SPACE
    }

    /// Whether the auxiliary lane reads and writes it.
    pub const fn is_auxiliary(self) -> bool {
        self.0 >= Self::UPPER_SPACE
    }

    /// Its name in code for `mode`.
    pub fn name(self, mode: Mode) -> Option<&'static str> {
        let row = Self::NAMES.iter().find(|&&(_, csr, only)| csr == self && only.is_none_or(|only| only == mode));
        row.map(|&(name, ..)| name)
    }

    /// Its name in code for `mode`, or failing that its number.
    pub fn text(self, mode: Mode) -> String {
        self.name(mode).map_or_else(|| self.to_string(), str::to_owned)
    }
}
