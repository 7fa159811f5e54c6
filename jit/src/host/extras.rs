//! Vector instructions that Cranelift lacks: f16 conversions, and loads of less than a whole vector.

use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I16, I16X8, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::markers;
use crate::emitter::{CHECKED, Emitter};

/// How compiled code gets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extras {
    /// Through markers, which are patched afterwards.
    Patched,
    /// Through calls to F16C helpers, and through scalar loads.
    Unpatched,
}

impl Emitter<'_> {
    /// Four f32 from the lowest four halves.
    pub(crate) fn widen(&mut self, halves: Value) -> Value {
        match self.extras {
            Extras::Patched => markers::widen(self, halves),
            Extras::Unpatched => self.convert(f16c::widen as *const (), halves),
        }
    }

    /// Four f32 rounded to nearest, in the lowest four halves.
    pub(crate) fn narrow(&mut self, singles: Value) -> Value {
        match self.extras {
            Extras::Patched => markers::narrow(self, singles),
            Extras::Unpatched => self.convert(f16c::narrow as *const (), singles),
        }
    }

    /// A vector with 2, 4, 8 or 16 bytes of memory in its lowest lanes.
    pub(crate) fn load_lanes(&mut self, pointer: Value, offset: i32, width: u8) -> Value {
        let (scalar, vector) = match (width, self.extras) {
            (16, _) => return self.ins().load(F32X4, CHECKED, pointer, offset),
            (_, Extras::Patched) => return markers::load(self, pointer, offset, width),
            (2, _) => (I16, I16X8),
            (4, _) => (F32, F32X4),
            _ => (F64, F64X2),
        };
        let scalar = self.ins().load(scalar, CHECKED, pointer, offset);
        self.ins().splat(vector, scalar)
    }

    fn convert(&mut self, helper: *const (), vector: Value) -> Value {
        let vector = self.cast(I32X4, vector);
        self.call(helper, &[vector], I32X4)
    }
}

#[cfg(target_arch = "x86_64")]
/// These run in the tile's floating-point mode, so they hold no Rust. Each takes and gives a vector in `xmm0`.
mod f16c {
    #[unsafe(naked)]
    pub(super) extern "C" fn widen() {
        std::arch::naked_asm!("vcvtph2ps xmm0, xmm0", "ret")
    }

    #[unsafe(naked)]
    pub(super) extern "C" fn narrow() {
        std::arch::naked_asm!("vcvtps2ph xmm0, xmm0, 0", "ret")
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
