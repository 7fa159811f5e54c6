//! Bounds on jobs, each well above real use. A later release may raise them.

use ipujit_ir::layout::MEMORY_BYTES;

/// The most tiles in one job: four chips of 1,472.
pub const MAX_TILES: usize = 4 * 1472;

/// The most bytes in one tensor, which is the memory of one chip.
pub const MAX_TENSOR_BYTES: usize = 1472 * MEMORY_BYTES;

/// The most axes of one tensor.
pub const MAX_AXES: usize = 32;

/// The most bytes in a job file. Parsed TOML can take 500 times its size.
pub const MAX_JOB_BYTES: usize = 1 << 20;

/// The most findings that the sanitizer lists. It counts the others.
pub const MAX_FINDINGS: usize = 100;

/// The steps that one vertex launch may take, unless the job says otherwise.
pub const DEFAULT_MAX_STEPS: u64 = 100_000_000;

/// The trips that all `while` loops of one run may take together, unless the job says otherwise.
pub const DEFAULT_MAX_TRIPS: u64 = 100_000;

/// How deep steps may lie within other steps.
pub const MAX_NESTING: usize = 32;

/// The most contiguous pieces in all the copies of a job. Planning takes about 60 bytes for each.
pub const MAX_COPY_PIECES: usize = 1 << 24;
