//! Operations of the main lane: integers, memory and control.

use arrayvec::ArrayVec;
use serde::Serialize;

use crate::{ARegs, Csr, HostCall, MPair, MReg, Operand, StateSet};

/// What the main lane does in one bundle.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum MainOp {
    /// Nothing.
    Nop,
    /// `dst = op(x, y)`. A move or a constant is an `Or` with constant zero for `y`.
    Int { op: IntOp, dst: MReg, x: Operand, y: Operand },
    /// `dst = op(x)`.
    IntUnary { op: IntUnaryOp, dst: MReg, x: MReg },
    /// `dst` = lanes picked from `x` and `y`.
    Permute { pattern: Pattern, dst: MReg, x: MReg, y: MReg },
    /// `if test != 0 { dst = x }`.
    MoveIf { dst: MReg, test: MReg, x: MReg },
    /// `dst = x`, the one path between the register files.
    FromAux { dst: MReg, x: ARegs },
    /// Packs three 21-bit addresses into `dst`.
    Pack { dst: MPair, addresses: [MReg; 3] },
    /// One to three accesses. All addresses and stored values are read first, then all loads see
    /// memory as it was, then pointers step, and last the loaded values are written in order.
    /// At most one is a store.
    Memory(ArrayVec<Access, 3>),
    /// Loads `count` 64-bit weights from `$CCCSLOAD` into `first` onward, and steps `$CCCSLOAD`.
    LoadWeights { first: u8, count: u8 },
    /// `dst = csr`.
    GetCsr { dst: MReg, csr: Csr },
    /// `csr = x`.
    PutCsr { csr: Csr, x: MReg },
    /// Goes to the byte address `target` if `when` holds.
    Branch { when: Condition, target: Operand },
    /// Goes to `target`, and leaves the address of the next bundle in `link`.
    Call { link: MReg, target: u32 },
    /// Runs the next `bundles` bundles `count` times.
    Repeat { count: Operand, bundles: u16 },
    /// Ends the worker. `status` is only its Boolean result.
    Exit { status: Condition },
    /// Starts one worker at `entry` with its state at `MEMORY_BASE + state + offset`.
    Run { entry: MReg, state: MReg, offset: u32 },
    /// Starts all workers at `entry`; worker `n` has its state at `state + n * stride`.
    RunAll { entry: MReg, state: MReg, stride: u32 },
    /// Waits for the contexts of `zone`.
    Sync { zone: u32 },
    /// A function of the C library, which only the runtime library can hold.
    Host(HostCall),
    /// Always faults.
    Fail(Failure),
}

/// Why a bundle cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The guest's own breakpoint, with its number.
    Trap(u8),
    /// The instruction exists, but its meaning is not public.
    Unsupported,
    /// A word in a code section that is no instruction.
    Data,
    /// The guard after the last instruction of a section.
    EndOfSection,
    /// Something that only an `.allow_invalid_*` directive lets through.
    Invalid,
}

/// A two-operand integer operation. Results wrap, and comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    MinSigned,
    MaxSigned,
    And,
    AndNot,
    Or,
    Xor,
    Xnor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    NotEqual,
    LessSigned,
    LessUnsigned,
}

/// A one-operand integer operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum IntUnaryOp {
    Abs,
    LeadingZeros,
    LeadingSignBits,
    CountOnes,
    ReverseBitsInBytes,
}

/// Which source lane fills each lane of a result, lowest first. The lanes of `x` are numbered
/// first, and those of `y` follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    /// Four bytes from two registers.
    Bytes([u8; 4]),
    /// Two halves from two registers.
    Halves([u8; 2]),
    /// Two words from two register pairs.
    Words([u8; 2]),
}

/// A test of a main register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// No test.
    Always,
    /// `== 0`.
    Zero(MReg),
    /// `!= 0`.
    NonZero(MReg),
    /// `< 0`.
    Negative(MReg),
    /// `>= 0`.
    NonNegative(MReg),
    /// `!= 0`; when it holds, the register is also decremented.
    CountDown(MReg),
}

/// One load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Access {
    /// What moves, and which way.
    pub transfer: Transfer,
    /// Bytes moved: 1, 2, 4, 8 or 16. The address must be a multiple of it.
    pub width: u8,
    /// Where.
    pub address: Address,
    /// Whether the address must lie in the interleaved region.
    pub interleaved_only: bool,
}

/// The register side of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Transfer {
    /// Loads and zero-extends.
    LoadMain(MReg),
    /// Loads and sign-extends.
    LoadMainSigned(MReg),
    /// Loads. A value narrower than a register is repeated to fill it.
    LoadAux(ARegs),
    /// Stores a main register.
    StoreMain(MReg),
    /// Stores auxiliary registers.
    StoreAux(ARegs),
}

impl Transfer {
    /// Whether memory is written.
    pub const fn is_store(self) -> bool {
        matches!(self, Self::StoreMain(_) | Self::StoreAux(_))
    }

    /// The registers that it writes.
    pub fn loads_into(self) -> StateSet {
        match self {
            _ if self.is_discarded() => StateSet::NONE,
            Self::LoadMain(dst) | Self::LoadMainSigned(dst) => dst.into(),
            Self::LoadAux(dst) => dst.into(),
            Self::StoreMain(_) | Self::StoreAux(_) => StateSet::NONE,
        }
    }

    /// The registers that it stores, leaving out those that read as zero.
    pub fn stores_from(self) -> StateSet {
        match self {
            Self::StoreMain(x) if !x.is_zero() => x.into(),
            Self::StoreAux(x) if x.is_writable() => x.into(),
            _ => StateSet::NONE,
        }
    }

    /// Whether it is a load into registers that cannot be written.
    pub const fn is_discarded(self) -> bool {
        match self {
            Self::LoadMain(dst) | Self::LoadMainSigned(dst) => !dst.is_writable(),
            Self::LoadAux(dst) => !dst.is_writable(),
            Self::StoreMain(_) | Self::StoreAux(_) => false,
        }
    }
}

/// How an access finds its address, and what it steps afterwards. Sums wrap at 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Address {
    /// `base + delta + index * width`.
    Indexed { base: MReg, delta: MReg, index: Operand },
    /// `base + pointer`; then `pointer += step * width`.
    Stepped { base: MReg, pointer: MReg, step: Operand },
    /// Address `slot` (0 to 2) of `pair`, which then moves by `stride * width`, wrapping at 21 bits.
    Packed { pair: MPair, slot: u8, stride: Stride },
    /// `base` plus one unsigned 16-bit half of `deltas`.
    Gather { base: MReg, deltas: MReg, high: bool },
}

/// The step of a packed address, in units of the access width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stride {
    /// One.
    Unit,
    /// The signed 10-bit field 0, 1 or 2 of a register.
    Field(MReg, u8),
}
