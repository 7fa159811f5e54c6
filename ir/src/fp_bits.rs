//! The fields of `$FP_CTL`, `$FP_STS` and `$FP_CLR`, as masks.

/// An invalid operation. Each flag has the same bit in all three registers; in `$FP_CTL` it enables the trap.
pub const INVALID: u32 = 1;
/// An exact infinity from finite operands.
pub const DIVIDE_BY_ZERO: u32 = 1 << 1;
/// A result too large for its format.
pub const OVERFLOW: u32 = 1 << 2;
/// In `$FP_CLR`: zeroes the accumulators.
pub const ZERO_ACCUMULATORS: u32 = 1 << 3;
/// In `$FP_CTL`: the rounding direction.
pub const ROUNDING: u32 = 7 << 16;
/// In `$FP_CTL`: narrowing is stochastic.
pub const STOCHASTIC: u32 = 1 << 19;
/// In `$FP_CTL`: f16 and FP8 overflow gives NaN.
pub const NAN_ON_OVERFLOW: u32 = 1 << 20;
