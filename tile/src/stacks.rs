//! The memory that start-up code would set aside: one stack for each context, and scratch for each worker.
//!
//! It lies below the program, so that all memory above the program is free in one piece.

use std::ops::Range;

use ipujit_ir::layout::{CODE_BASE, MEMORY_BASE, SUPERVISOR_STACK_BYTES, WORKER_STACK_BYTES, WORKERS};

use crate::ContextId;

const WORKER_SCRATCH_BYTES: u32 = 256;
/// Left unused after each context's part, so that a stray access belongs to no one.
const GAP_BYTES: u32 = 64;

/// All stacks and scratch.
pub const RESERVED: Range<u32> = MEMORY_BASE..scratch(WORKERS - 1).end + GAP_BYTES;
const _: () = assert!(RESERVED.end <= CODE_BASE);

/// The stack of a context, which grows down from `end`. That is the supervisor's `$sp` at launch, or a worker's
/// `$mworker_base`.
pub const fn stack(context: ContextId) -> Range<u32> {
    match context.as_worker() {
        Some(worker) => worker_base(worker) - WORKER_STACK_BYTES..worker_base(worker),
        None => MEMORY_BASE..MEMORY_BASE + SUPERVISOR_STACK_BYTES,
    }
}

/// The scratch of a worker, from its `$mworker_base` upward.
pub const fn scratch(worker: usize) -> Range<u32> {
    worker_base(worker)..worker_base(worker) + WORKER_SCRATCH_BYTES
}

const fn worker_base(worker: usize) -> u32 {
    let below = worker as u32 * (WORKER_STACK_BYTES + WORKER_SCRATCH_BYTES + GAP_BYTES);
    MEMORY_BASE + SUPERVISOR_STACK_BYTES + GAP_BYTES + below + WORKER_STACK_BYTES
}
