//! The host's floating-point mode: the tile's, in which subnormals are zero, while compiled code runs, and Rust's otherwise.
//!
//! Rust may not run in any mode but its own, so each change is in the same piece of assembly as the call that it serves.

use ipujit_tile::Context;

use crate::runtime::{Entry, Frame};

/// Round to nearest, with all exceptions masked.
pub(crate) static STANDARD: u32 = 0x1f80;
/// The same, with flush-to-zero and denormals-are-zero.
pub(crate) static FLUSHING: u32 = 0x1f80 | 0x8040;

/// Calls compiled code in the tile's mode, and gives the fuel that it leaves.
///
/// # Safety
/// As for calling the entry's function with these arguments.
#[cfg(all(target_arch = "x86_64", unix))]
#[inline]
pub(crate) unsafe fn enter(entry: Entry, context: &mut Context, memory: *mut u8, frame: &mut Frame, fuel: i64) -> i64 {
    let unused;
    // SAFETY: the caller vouches for the call. The standard mode is back before any Rust runs.
    unsafe {
        std::arch::asm!(
            "ldmxcsr [rip + {flushing}]",
            "call rax",
            "ldmxcsr [rip + {standard}]",
            flushing = sym FLUSHING,
            standard = sym STANDARD,
            inlateout("rax") entry.function => unused,
            in("rdi") context,
            in("rsi") memory,
            in("rdx") frame,
            in("ecx") entry.number,
            in("r8") fuel,
            clobber_abi("sysv64"),
        );
    }
    unused
}

/// What compiled code calls to reach `routine`, which it must first put in the frame.
#[cfg(all(target_arch = "x86_64", unix))]
pub(crate) fn way_to(_routine: *const ()) -> *const () {
    /// Passes its arguments on to the routine that the first, a frame, names.
    #[unsafe(naked)]
    unsafe extern "C" fn in_standard_mode() {
        std::arch::naked_asm!(
            "sub rsp, 8",
            "ldmxcsr [rip + {standard}]",
            "call [rdi + {routine}]",
            "ldmxcsr [rip + {flushing}]",
            "add rsp, 8",
            "ret",
            standard = sym STANDARD,
            flushing = sym FLUSHING,
            routine = const std::mem::offset_of!(Frame, routine),
        )
    }
    in_standard_mode as *const ()
}

/// Other hosts do no floating-point arithmetic in compiled code, so their mode is left alone.
///
/// # Safety
/// As for calling the entry's function with these arguments.
#[cfg(not(all(target_arch = "x86_64", unix)))]
pub(crate) unsafe fn enter(entry: Entry, context: &mut Context, memory: *mut u8, frame: &mut Frame, fuel: i64) -> i64 {
    // SAFETY: the caller vouches for the call.
    unsafe { (entry.function)(context, memory, frame, entry.number, fuel) }
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
pub(crate) fn way_to(routine: *const ()) -> *const () {
    routine
}
