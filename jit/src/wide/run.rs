//! Calls routines, many for one change of the host's floating-point mode.

use ipujit_tile::{Context, Weights};

use super::code::VECTOR_BYTES;
use crate::plan::MOST_POINTERS;

/// One call of a routine.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Task {
    pub(crate) routine: usize,
    pub(crate) context: *mut Context,
    /// At least one.
    pub(crate) passes: u64,
    pub(crate) streams: [*mut u8; MOST_POINTERS],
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

/// Runs `tasks` in order.
///
/// # Safety
/// Each routine must be installed code from [`assemble`](super::assemble), for which `scratch` has been reserved. All
/// that it reaches through its context and streams in so many passes must be valid, and not otherwise borrowed.
#[cfg(target_arch = "x86_64")]
pub(crate) unsafe fn run(tasks: &[Task], scratch: &mut Scratch, weights: &Weights) {
    use std::mem::offset_of;

    use crate::host::float_mode::{FLUSHING, STANDARD};
    if tasks.is_empty() {
        return;
    }
    let tasks = tasks.as_ptr_range();
    // SAFETY: the caller vouches for the routines. They keep `rbx`, `rcx` and the stack, and the two registers that cannot
    // be named as clobbered are saved here. The standard mode is back before any Rust runs.
    unsafe {
        std::arch::asm!(
            "push rbx", "push rbp", "push rdx", "push rsi",
            "mov rbx, rax",
            "ldmxcsr [rip + {flushing}]",
            "2:",
            "mov rdi, [rsi + {context}]",
            "mov rdx, [rsi + {passes}]",
            "mov r8, [rsi + {streams}]", "mov r9, [rsi + {streams} + 8]",
            "mov r10, [rsi + {streams} + 16]", "mov r11, [rsi + {streams} + 24]",
            "mov r12, [rsi + {streams} + 32]", "mov r13, [rsi + {streams} + 40]",
            "mov r14, [rsi + {streams} + 48]", "mov r15, [rsi + {streams} + 56]",
            "call [rsi + {routine}]",
            "mov rsi, [rsp]", "add rsi, {size}", "mov [rsp], rsi",
            "cmp rsi, [rsp + 8]",
            "jne 2b",
            "vzeroupper",
            "ldmxcsr [rip + {standard}]",
            "add rsp, 16", "pop rbp", "pop rbx",
            flushing = sym FLUSHING,
            standard = sym STANDARD,
            routine = const offset_of!(Task, routine),
            context = const offset_of!(Task, context),
            passes = const offset_of!(Task, passes),
            streams = const offset_of!(Task, streams),
            size = const size_of::<Task>(),
            in("rsi") tasks.start,
            in("rdx") tasks.end,
            in("rax") scratch.0.as_mut_ptr(),
            in("rcx") weights,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) unsafe fn run(_: &[Task], _: &mut Scratch, _: &Weights) {
    unreachable!("other hosts make no plans")
}
