//! How compiled code hands a batch of AMP and SLIC steps to a routine with wider vectors than Cranelift's.

use std::mem::offset_of;

use ipujit_ir::{Format, MatrixStep};

/// Takes the frame, the context, the slots, their number, the engines, and whether the results must fit in f16.
/// It gives 1, having changed nothing but the slots, if they do not or if a sum may be tiny or not finite.
#[cfg(target_arch = "x86_64")]
pub(crate) use super::matrix_avx::routine;

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn routine(_: MatrixStep, _: bool) -> *const () {
    unreachable!("without AVX2, matrix steps go through the tile's meanings")
}

/// Whether two steps can be in one batch.
pub(crate) fn share_a_routine(one: MatrixStep, other: MatrixStep) -> bool {
    let key = |step: MatrixStep| (step.flow, step.input == Format::F32, step.sets, step.engines);
    key(one) == key(other)
}

/// One step of a batch.
#[repr(C)]
pub(crate) struct Slot {
    /// Two f32 for each set. The routine replaces them with the results.
    pub(super) partials: [u64; 2],
    /// Four halves, or an f32.
    pub(super) input: u64,
    pub(super) phase: u32,
    /// The routine's own space for the input, widened.
    pub(super) doubles: [f64; 4],
}

/// Where the fields of one slot lie in a batch.
pub(crate) struct Offsets {
    pub(crate) partials: i32,
    pub(crate) input: i32,
    pub(crate) phase: i32,
}

impl Slot {
    pub(crate) fn offsets(position: usize) -> Offsets {
        let at = |field| (position * size_of::<Self>() + field) as i32;
        Offsets {
            partials: at(offset_of!(Self, partials)),
            input: at(offset_of!(Self, input)),
            phase: at(offset_of!(Self, phase)),
        }
    }
}
