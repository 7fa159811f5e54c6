//! Keeps the host's floating-point mode out of results.
//!
//! Rust assumes that the host rounds to nearest, keeps subnormals and never traps. A C library or a Python extension in
//! the same process may have chosen otherwise, and new threads inherit its choice.

#![allow(unsafe_code, reason = "only assembly reaches the host's control register")]

/// Runs `body` in the floating-point mode that Rust assumes, and then puts the thread's own mode back.
///
/// Every way into the product that computes with floats, or parses them, goes through here.
pub fn with_standard_floats<T>(body: impl FnOnce() -> T) -> T {
    /// The compiler does not know that arithmetic depends on the mode, and could move it out of an inlined body.
    #[inline(never)]
    fn apart<T>(body: impl FnOnce() -> T) -> T {
        std::hint::black_box(body)()
    }
    let _restore = Restore::after_reset();
    std::hint::black_box(apart(body))
}

/// Holds the mode that a thread had, until it is dropped.
struct Restore(register::Bits);

impl Restore {
    /// Changes nothing if the mode is standard already, which it nearly always is.
    fn after_reset() -> Option<Self> {
        let own = register::read();
        (own & register::MODE != register::STANDARD).then(|| {
            // SAFETY: this is the mode for which all Rust code is compiled.
            unsafe { register::write(register::STANDARD) };
            Self(own)
        })
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: this thread was running under the value when it called us.
        unsafe { register::write(self.0) };
    }
}

/// `MXCSR`.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) type Bits = u32;
    /// All but the six sticky flags.
    pub(super) const MODE: Bits = !0x3f;
    pub(super) const STANDARD: Bits = 0x1f80;

    pub(super) fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: it writes four bytes, to a `u32` of ours.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack)) };
        bits
    }

    pub(super) unsafe fn write(bits: Bits) {
        // SAFETY: it reads four bytes, from a `u32` of ours. The caller answers for the value.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// `FPCR`.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) type Bits = u64;
    pub(super) const MODE: Bits = !0;
    pub(super) const STANDARD: Bits = 0;

    pub(super) fn read() -> Bits {
        let bits;
        // SAFETY: any code may read the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack)) };
        bits
    }

    pub(super) unsafe fn write(bits: Bits) {
        // SAFETY: any code may write the register. The caller answers for the value.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

/// The mode of any other host is taken on trust.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) type Bits = u32;
    pub(super) const MODE: Bits = 0;
    pub(super) const STANDARD: Bits = 0;

    pub(super) fn read() -> Bits {
        STANDARD
    }

    pub(super) unsafe fn write(_: Bits) {}
}
