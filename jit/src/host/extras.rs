//! Vector instructions that Cranelift lacks: f16 conversions, and loads of less than a whole vector.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I16, I16X8, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_tile::number::LEAST_NORMAL_HALF;

use crate::emitter::{CHECKED, Emitter};

impl Emitter<'_> {
    /// Four f32 from the lowest four halves. A call would spill the sums that most such loops carry.
    pub(crate) fn widen(&mut self, halves: Value) -> Value {
        let [magnitudes, signs, least_normal, bias, greatest, quiet_nan, infinite, infinity] =
            [0x7fff, 1 << 31, LEAST_NORMAL_HALF, 112 << 23, 0x7bff, 0x7fc0_0000, 0x7c00, 0x7f80_0000]
                .map(|bits| self.words([bits; 4]));
        let halves = self.cast(I16X8, halves);
        let bits = self.ins().swiden_low(halves);
        let (magnitude, sign) = (self.ins().band(bits, magnitudes), self.ins().band(bits, signs));
        let fields = self.ins().ishl_imm_u(magnitude, 13);
        // A subnormal is read with the least exponent and a leading one, which is then taken off. That reading is the
        // lesser just where it is the right one.
        let (normal, with_one) = (self.ins().iadd(fields, bias), self.ins().iadd(fields, least_normal));
        let [with_one, one] = [with_one, least_normal].map(|vector| self.cast(F32X4, vector));
        let subnormal = self.ins().fsub(with_one, one);
        let subnormal = self.cast(I32X4, subnormal);
        let mut value = self.ins().smin(normal, subnormal);
        for (limit, top) in [(greatest, infinity), (infinite, quiet_nan)] {
            let is_beyond = self.ins().icmp(IntCC::SignedGreaterThan, magnitude, limit);
            let top = self.ins().band(is_beyond, top);
            value = self.ins().bor(value, top);
        }
        self.ins().bor(value, sign)
    }

    /// Four f32 rounded to nearest, in the lowest four halves.
    pub(crate) fn narrow(&mut self, singles: Value) -> Value {
        let singles = self.cast(I32X4, singles);
        self.call(narrow as *const (), &[singles], I32X4)
    }

    /// A vector with 2, 4, 8 or 16 bytes of memory in its lowest lanes.
    pub(crate) fn load_lanes(&mut self, pointer: Value, offset: i32, width: u8) -> Value {
        let (scalar, vector) = match width {
            16 => return self.ins().load(F32X4, CHECKED, pointer, offset),
            2 => (I16, I16X8),
            4 => (F32, F32X4),
            _ => (F64, F64X2),
        };
        let scalar = self.ins().load(scalar, CHECKED, pointer, offset);
        self.ins().splat(vector, scalar)
    }
}

/// It runs in the tile's floating-point mode, so it holds no Rust. It takes and gives a vector in `xmm0`.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
extern "C" fn narrow() {
    std::arch::naked_asm!("vcvtps2ph xmm0, xmm0, 0", "ret")
}

#[cfg(not(target_arch = "x86_64"))]
extern "C" fn narrow() {
    unreachable!("without F16C, halves go through the tile's meanings")
}
