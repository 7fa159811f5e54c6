//! How compiled code hands a batch of AMP and SLIC steps to a routine with wider vectors than Cranelift's.

use std::mem::offset_of;

use ipujit_ir::{Format, MatrixFlow, MatrixStep};

use crate::target::Target;

/// A [`MatrixStep`] without its formats: compiled code does the conversions.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Recipe {
    pub(super) kind: u8,
    pub(super) sets: u8,
    pub(super) engines: u8,
    pub(super) phase: u8,
}

impl Recipe {
    /// In `kind`: the sums shift, and not the staged words.
    pub(super) const SLIC: u8 = 1;
    /// In `kind`: the input is one f32, and not four halves.
    pub(super) const SINGLE: u8 = 2;

    pub(crate) fn new(MatrixStep { flow, input, sets, engines, phase, .. }: MatrixStep) -> Self {
        let kind = (u8::from(flow == MatrixFlow::Slic) * Self::SLIC) | (u8::from(input == Format::F32) * Self::SINGLE);
        Self { kind, sets, engines, phase }
    }

    pub(crate) fn bits(self) -> u32 {
        u32::from_le_bytes([self.kind, self.sets, self.engines, self.phase])
    }
}

/// One step of a batch.
#[repr(C, align(16))]
pub(crate) struct Slot {
    pub(super) input: [f32; 4],
    /// Two words for each set. The routine replaces them with the results.
    pub(super) partials: [f32; 4],
    pub(super) recipe: Recipe,
}

/// Where the fields of one slot lie in a batch.
pub(crate) struct Offsets {
    pub(crate) input: i32,
    pub(crate) partials: i32,
    pub(crate) recipe: i32,
}

impl Slot {
    pub(crate) fn offsets(position: usize) -> Offsets {
        let at = |field| (position * size_of::<Self>() + field) as i32;
        Offsets {
            input: at(offset_of!(Self, input)),
            partials: at(offset_of!(Self, partials)),
            recipe: at(offset_of!(Self, recipe)),
        }
    }
}

/// The routine for this host. It takes the frame, the context, the slots and their number.
#[cfg(target_arch = "x86_64")]
pub(crate) fn routine(target: &Target) -> *const () {
    let is_wide = target.features.wide_vectors && target.options.has(crate::Optimisation::WideVectors);
    if is_wide { super::matrix_avx::run_avx512 as *const () } else { super::matrix_avx::run_avx2 as *const () }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn routine(_: &Target) -> *const () {
    unreachable!("without AVX2, matrix steps go through the tile's meanings")
}
