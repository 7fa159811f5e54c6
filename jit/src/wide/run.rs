//! Calls routines, many for one change of the host's floating-point mode.

use ipujit_tile::{Context, Weights};

use super::code::VECTOR_BYTES;
use crate::plan::MOST_POINTERS;

/// Where on its stack a routine finds the way to call a function.
pub(super) const WAY_OUT_OFFSET: i64 = 8;

/// One call of a routine.
#[repr(C)]
pub(crate) struct Task<T> {
    pub(crate) code: usize,
    pub(crate) context: *mut Context,
    /// At least one.
    pub(crate) passes: u64,
    pub(crate) streams: [*mut u8; MOST_POINTERS],
    /// For the caller.
    pub(crate) routine: T,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Slot([u8; VECTOR_BYTES]);

/// Where routines keep what has no register.
#[derive(Default)]
pub(crate) struct Scratch(Vec<Slot>);

impl Scratch {
    #[inline]
    pub(crate) fn reserve(&mut self, bytes: usize) {
        if self.0.len() * VECTOR_BYTES < bytes {
            self.0.resize(bytes.div_ceil(VECTOR_BYTES), Slot([0; VECTOR_BYTES]));
        }
    }
}

/// Runs `tasks` in order, and gives those that are left. If any are, the first has given up, and now holds the rest of its work.
///
/// # Safety
/// Each routine must be installed code from [`assemble`](super::assemble), for which `scratch` has been reserved. All
/// that it reaches through its context and streams in so many passes must be valid, and not otherwise borrowed.
#[cfg(target_arch = "x86_64")]
pub(crate) unsafe fn run<'t, T>(
    tasks: &'t mut [Task<T>],
    scratch: &mut Scratch,
    weights: &Weights,
) -> &'t mut [Task<T>] {
    use std::mem::offset_of;

    use crate::host::float_mode::{FLUSHING, STANDARD};
    if tasks.is_empty() {
        return tasks;
    }
    let std::ops::Range { start, end } = tasks.as_mut_ptr_range();
    let next: *mut Task<T>;
    // SAFETY: the caller vouches for the routines. They keep `rbx`, `rcx` and the stack, and the two registers that cannot
    // be named as clobbered are saved here. The standard mode is back before any Rust runs.
    unsafe {
        std::arch::asm!(
            "push rbx", "push rbp", "push rdx", "push rsi",
            "lea rdi, [rip + {way_out}]", "push rdi", "push rdi",
            "mov rbx, rax",
            "ldmxcsr [rip + {flushing}]",
            "2:",
            "mov rdi, [rsi + {context}]",
            "mov rdx, [rsi + {passes}]",
            "mov r8, [rsi + {streams}]", "mov r9, [rsi + {streams} + 8]",
            "mov r10, [rsi + {streams} + 16]", "mov r11, [rsi + {streams} + 24]",
            "mov r12, [rsi + {streams} + 32]", "mov r13, [rsi + {streams} + 40]",
            "mov r14, [rsi + {streams} + 48]", "mov r15, [rsi + {streams} + 56]",
            "call [rsi + {code}]",
            "mov rsi, [rsp + 16]",
            "test rdx, rdx", "jnz 3f",
            "add rsi, {size}", "mov [rsp + 16], rsi",
            "cmp rsi, [rsp + 24]", "jne 2b",
            "jmp 4f",
            "3:",
            "mov [rsi + {passes}], rdx",
            "mov [rsi + {streams}], r8", "mov [rsi + {streams} + 8], r9",
            "mov [rsi + {streams} + 16], r10", "mov [rsi + {streams} + 24], r11",
            "mov [rsi + {streams} + 32], r12", "mov [rsi + {streams} + 40], r13",
            "mov [rsi + {streams} + 48], r14", "mov [rsi + {streams} + 56], r15",
            "4:",
            "vzeroupper",
            "ldmxcsr [rip + {standard}]",
            "add rsp, 32", "pop rbp", "pop rbx",
            way_out = sym way_out,
            flushing = sym FLUSHING,
            standard = sym STANDARD,
            code = const offset_of!(Task<T>, code),
            context = const offset_of!(Task<T>, context),
            passes = const offset_of!(Task<T>, passes),
            streams = const offset_of!(Task<T>, streams),
            size = const size_of::<Task<T>>(),
            inout("rsi") start => next,
            in("rdx") end,
            in("rax") scratch.0.as_mut_ptr(),
            in("rcx") weights,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    &mut tasks[(next.addr() - start.addr()) / size_of::<Task<T>>()..]
}

/// Calls the function in `rax` on the scratch area and `rsi`, in the standard mode, and keeps a routine's pointers.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn way_out() {
    std::arch::naked_asm!(
        "push rdi", "push rcx", "push rdx", "push r8", "push r9", "push r10", "push r11", "push r11",
        "mov rdi, rbx",
        "ldmxcsr [rip + {standard}]",
        "call rax",
        "ldmxcsr [rip + {flushing}]",
        "pop r11", "pop r11", "pop r10", "pop r9", "pop r8", "pop rdx", "pop rcx", "pop rdi",
        "ret",
        standard = sym crate::host::float_mode::STANDARD,
        flushing = sym crate::host::float_mode::FLUSHING,
    )
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) unsafe fn run<'t, T>(_: &'t mut [Task<T>], _: &mut Scratch, _: &Weights) -> &'t mut [Task<T>] {
    unreachable!("other hosts make no plans")
}
