//! Switches the host between Rust's floating-point mode and the tile's, in which subnormals are zero.

/// Flush-to-zero and denormals-are-zero.
#[cfg(target_arch = "x86_64")]
const FLUSH_BITS: u32 = 0x8040;
/// Round to nearest, with all exceptions masked: what Rust assumes.
#[cfg(target_arch = "x86_64")]
const DEFAULT_MXCSR: u32 = 0x1f80;

/// Makes the host flush subnormals, or stop doing so.
///
/// # Safety
/// While it flushes, no Rust code may do floating-point arithmetic unless it is written for that mode.
#[inline(always)]
pub(crate) unsafe fn set_flushing(flushing: bool) {
    #[cfg(target_arch = "x86_64")]
    {
        let control = if flushing { DEFAULT_MXCSR | FLUSH_BITS } else { DEFAULT_MXCSR };
        // SAFETY: the value sets no reserved bit, and the caller answers for the code that runs under it.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &control, options(nostack)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = flushing;
}
