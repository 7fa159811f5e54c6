//! The state on which floating-point results depend, and the flags that they raise.

use ipujit_ir::fp_bits;

use crate::Prng;

/// The registers that set how a worker computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct FpMode {
    /// `$FP_CTL`. Bits 0 to 2 enable the trap for the flag of the same bit.
    pub control: u32,
    /// `$FP_NFMT`: the FP8 format of weights (bit 0) and of registers (bit 1). A set bit selects F143.
    pub format: u32,
    /// `$FP_SCL`: a signed six-bit exponent, applied by every FP8 operation.
    pub scale: u32,
}

impl FpMode {
    /// The rounding direction in `control`. It is kept, but every value rounds to nearest.
    const ROUNDING: u32 = fp_bits::ROUNDING;
    /// `ESR` in `control`: narrowing is stochastic.
    pub const STOCHASTIC: u32 = fp_bits::STOCHASTIC;
    /// `NANOO` in `control`: f16 and FP8 overflow gives NaN, and does not saturate.
    pub const NAN_ON_OVERFLOW: u32 = fp_bits::NAN_ON_OVERFLOW;
    /// The bits of `control` that exist.
    pub const CONTROL_MASK: u32 = Fpu::ALL_FLAGS | Self::ROUNDING | Self::STOCHASTIC | Self::NAN_ON_OVERFLOW;
    /// The bits of `format` that exist.
    pub const FORMAT_MASK: u32 = 3;
    /// The bits of `scale` that exist.
    pub const SCALE_MASK: u32 = 63;

    /// The flags that trap.
    #[inline]
    pub const fn traps(self) -> u32 {
        self.control & Fpu::ALL_FLAGS
    }

    /// Without the bits that the registers lack.
    pub const fn masked(self) -> Self {
        Self {
            control: self.control & Self::CONTROL_MASK,
            format: self.format & Self::FORMAT_MASK,
            scale: self.scale & Self::SCALE_MASK,
        }
    }
}

/// A worker's floating-point unit. Its methods are the operations that can raise a flag or draw random bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Fpu {
    /// How it computes.
    pub mode: FpMode,
    /// `$FP_STS`: the sticky flags.
    pub status: u32,
    /// The source of random numbers and of stochastic rounding.
    pub prng: Prng,
}

impl Fpu {
    /// The flag for an invalid operation.
    pub const INVALID: u32 = fp_bits::INVALID;
    /// The flag for an exact infinity from finite operands.
    pub const DIVIDE_BY_ZERO: u32 = fp_bits::DIVIDE_BY_ZERO;
    /// The flag for a result too large for its format.
    pub const OVERFLOW: u32 = fp_bits::OVERFLOW;
    /// All three flags.
    pub const ALL_FLAGS: u32 = Self::INVALID | Self::DIVIDE_BY_ZERO | Self::OVERFLOW;
    /// In `$FP_CLR`, beside the flags: zeroes the accumulators.
    pub const ZERO_ACCUMULATORS: u32 = fp_bits::ZERO_ACCUMULATORS;

    pub(crate) fn flag_names(flags: u8) -> String {
        let names = [
            (Self::INVALID, "invalid operation"),
            (Self::DIVIDE_BY_ZERO, "division by zero"),
            (Self::OVERFLOW, "overflow"),
        ];
        let raised = names.into_iter().filter(|(flag, _)| u32::from(flags) & flag != 0);
        raised.map(|(_, name)| name).collect::<Vec<_>>().join(" and ")
    }
}
