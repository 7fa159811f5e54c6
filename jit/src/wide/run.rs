//! Calls routines, many for one change of the host's floating-point mode.

use ipujit_tile::{Context, Weights};

use super::scratch::Scratch;
use crate::plan::MOST_POINTERS;

/// Where on its stack a routine finds the way to call a function.
pub(super) const WAY_OUT_OFFSET: i64 = 8;

/// One call of a routine. It holds no host address of a tile, and so serves for any.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Task<T> {
    pub(crate) code: usize,
    /// In bytes from the first context.
    pub(crate) context: u32,
    /// At least one.
    pub(crate) passes: u32,
    /// In bytes from the start of tile memory.
    pub(crate) streams: [i32; MOST_POINTERS],
    /// Whether the last of those counts from the start of the dice instead.
    pub(crate) draws: bool,
    /// For the caller.
    pub(crate) routine: T,
}

/// What a task's offsets count from.
#[repr(C)]
pub(crate) struct Bases {
    pub(crate) memory: *mut u8,
    pub(crate) dice: *const u8,
    pub(crate) contexts: *mut Context,
}

/// Runs `tasks` in order. If one gives up, this stops, and gives its position and the passes that it has not made.
///
/// # Safety
/// Each routine must be installed code from [`assemble`](super::assemble), for which `scratch` has been reserved. All
/// that it reaches through its context and streams in so many passes must be valid, and not otherwise borrowed.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) unsafe fn run<T>(
    tasks: &[Task<T>],
    bases: &Bases,
    scratch: &mut Scratch,
    weights: &Weights,
) -> Option<(usize, u32)> {
    use std::mem::offset_of;

    use crate::host::float_mode::{FLUSHING, STANDARD};
    const { assert!(offset_of!(Bases, memory) == 0 && offset_of!(Bases, dice) == 8) };
    if tasks.is_empty() {
        return None;
    }
    let std::ops::Range { start, end } = tasks.as_ptr_range();
    let (last, left): (*const Task<T>, u64);
    // SAFETY: the caller vouches for the routines. They keep `rbx`, `rcx` and the stack, and the two registers that cannot
    // be named as clobbered are saved here. The standard mode is back before any Rust runs.
    unsafe {
        std::arch::asm!(
            "push rbx", "push rbp", "push rdx", "push rsi", "push rdi",
            "lea rdi, [rip + {way_out}]", "push rdi",
            "mov rbx, rax",
            "ldmxcsr [rip + {flushing}]",
            "2:",
            "mov rax, [rsp + 8]", "mov rbp, [rax]",
            "mov edi, [rsi + {context}]", "add rdi, [rax + {contexts}]",
            "movsxd r8, dword ptr [rsi + {streams}]", "add r8, rbp",
            "movsxd r9, dword ptr [rsi + {streams} + 4]", "add r9, rbp",
            "movsxd r10, dword ptr [rsi + {streams} + 8]", "add r10, rbp",
            "movsxd r11, dword ptr [rsi + {streams} + 12]", "add r11, rbp",
            "movsxd r12, dword ptr [rsi + {streams} + 16]", "add r12, rbp",
            "movsxd r13, dword ptr [rsi + {streams} + 20]", "add r13, rbp",
            "movsxd r14, dword ptr [rsi + {streams} + 24]", "add r14, rbp",
            "movzx edx, byte ptr [rsi + {draws}]",
            "movsxd r15, dword ptr [rsi + {streams} + 28]", "add r15, [rax + 8 * rdx]",
            "mov edx, [rsi + {passes}]",
            "call [rsi + {code}]",
            "mov rsi, [rsp + 16]",
            "test rdx, rdx", "jnz 3f",
            "add rsi, {size}", "mov [rsp + 16], rsi",
            "cmp rsi, [rsp + 24]", "jne 2b",
            "3:",
            "vzeroupper",
            "ldmxcsr [rip + {standard}]",
            "add rsp, 32", "pop rbp", "pop rbx",
            way_out = sym way_out,
            flushing = sym FLUSHING,
            standard = sym STANDARD,
            contexts = const offset_of!(Bases, contexts),
            code = const offset_of!(Task<T>, code),
            context = const offset_of!(Task<T>, context),
            passes = const offset_of!(Task<T>, passes),
            streams = const offset_of!(Task<T>, streams),
            draws = const offset_of!(Task<T>, draws),
            size = const size_of::<Task<T>>(),
            inout("rsi") start => last,
            inout("rdx") end => left,
            in("rdi") bases,
            in("rax") scratch.start(),
            in("rcx") weights,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    (left != 0).then(|| ((last.addr() - start.addr()) / size_of::<Task<T>>(), left as u32))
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
pub(crate) unsafe fn run<T>(_: &[Task<T>], _: &Bases, _: &mut Scratch, _: &Weights) -> Option<(usize, u32)> {
    unreachable!("other hosts make no plans")
}
