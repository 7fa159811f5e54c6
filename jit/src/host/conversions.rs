//! Conversions between f16 and f32, which Cranelift lacks.

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I32X4;

use super::markers;
use crate::emitter::Emitter;

/// How compiled code reaches the host's F16C instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversions {
    /// Through markers, which are patched afterwards.
    Patched,
    /// Through calls.
    Called,
}

impl Conversions {
    /// Four f32 from the lowest four halves.
    pub(crate) fn widen(self, emit: &mut Emitter, halves: Value) -> Value {
        match self {
            Self::Patched => markers::widen(emit, halves),
            Self::Called => call(emit, f16c::widen as *const (), halves),
        }
    }

    /// Four f32 rounded to nearest, in the lowest four halves.
    pub(crate) fn narrow(self, emit: &mut Emitter, singles: Value) -> Value {
        match self {
            Self::Patched => markers::narrow(emit, singles),
            Self::Called => call(emit, f16c::narrow as *const (), singles),
        }
    }
}

fn call(emit: &mut Emitter, helper: *const (), vector: Value) -> Value {
    let vector = emit.cast(I32X4, vector);
    emit.call(helper, &[vector], Some(I32X4)).expect("the signature has a result")
}

#[cfg(target_arch = "x86_64")]
#[allow(improper_ctypes_definitions, reason = "Cranelift passes vectors as the System V convention says")]
mod f16c {
    use std::arch::x86_64::{__m128, __m128i, _MM_FROUND_TO_NEAREST_INT, _mm_cvtph_ps, _mm_cvtps_ph};

    #[target_feature(enable = "f16c")]
    pub(super) extern "C" fn widen(halves: __m128i) -> __m128 {
        _mm_cvtph_ps(halves)
    }

    #[target_feature(enable = "f16c")]
    pub(super) extern "C" fn narrow(singles: __m128) -> __m128i {
        _mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(singles)
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod f16c {
    pub(super) use unavailable as widen;
    pub(super) use unavailable as narrow;

    pub(super) extern "C" fn unavailable() {
        unreachable!("without F16C, halves go through the tile's meanings")
    }
}
