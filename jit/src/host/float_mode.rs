//! Switches the host between Rust's floating-point mode and the tile's, in which subnormals are zero.

/// Flush-to-zero and denormals-are-zero.
const FLUSH_BITS: u32 = 0x8040;
/// Round to nearest, with all exceptions masked: what Rust assumes.
const DEFAULT_MXCSR: u32 = 0x1f80;

/// Makes the host flush subnormals, or stop doing so.
///
/// # Safety
/// While it flushes, Rust code may do floating-point arithmetic only through intrinsics on values that the
/// compiler cannot know.
#[inline(always)]
pub(crate) unsafe fn set_flushing(flushing: bool) {
    // SAFETY: the value sets no reserved bit, and the caller answers for the code that runs under it.
    unsafe { write(if flushing { DEFAULT_MXCSR | FLUSH_BITS } else { DEFAULT_MXCSR }) }
}

/// Runs `body`, and then puts back the mode that the thread had. A program that embeds us may have its own.
pub(crate) fn preserving<T>(body: impl FnOnce() -> T) -> T {
    let saved = read();
    let result = body();
    // SAFETY: the thread was running under this value when it called us.
    unsafe { write(saved) };
    result
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn read() -> u32 {
    let mut control = 0;
    // SAFETY: it writes four bytes, to a `u32` of ours.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &mut control, options(nostack)) };
    control
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn write(control: u32) {
    // SAFETY: it reads four bytes, from a `u32` of ours. The caller answers for the value.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &control, options(nostack)) };
}

// Other hosts do no arithmetic in compiled code, so their mode is left alone.
#[cfg(not(target_arch = "x86_64"))]
fn read() -> u32 {
    0
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn write(_: u32) {}
