//! Single values that no public source settles. `docs/silicon.md` lists these and the guessed rules.

/// The bits of every f64 NaN result of the runtime library.
pub(crate) const NAN_F64: u64 = 0x7ff8 << 48;
/// The bits of every f32 NaN result.
pub const NAN_F32: u32 = 0x7fd9_c07e;
/// The bits of every f16 NaN result.
pub const NAN_F16: u16 = 0x7ece;
/// The bits of a shift amount that count.
pub const SHIFT_MASK: u32 = 31;
/// What `abs` gives for the least integer, going by a comment in Graphcore's compiler.
pub const ABS_OF_MINIMUM: u32 = 0;
/// How many top bits of its random word a lane is rounded with, under stochastic rounding.
pub const NOISE_BITS: u32 = 24;
