//! Vector instructions that Cranelift lacks: f16 conversions, and loads of less than a whole vector.

use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I16, I16X8, I32X4, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, Value};
use cranelift_codegen::isa::CallConv;

use crate::emitter::{CHECKED, Emitter};

impl Emitter<'_> {
    /// Four f32 from the lowest four halves.
    pub(crate) fn widen(&mut self, halves: Value) -> Value {
        self.convert(widen as *const (), halves)
    }

    /// Four f32 rounded to nearest, in the lowest four halves.
    pub(crate) fn narrow(&mut self, singles: Value) -> Value {
        self.convert(narrow as *const (), singles)
    }

    /// An ordinary call would spill every vector around it. One that keeps all registers must answer through memory.
    fn convert(&mut self, routine: *const (), x: Value) -> Value {
        let new_slot = || self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4));
        let slot = *self.answer.get_or_insert_with(new_slot);
        let params = [I64, I32X4].map(AbiParam::new).into();
        let signature = self.builder.import_signature(Signature { params, ..Signature::new(CallConv::PreserveAll) });
        let (callee, answer, x) = (self.long(routine as i64), self.ins().stack_addr(I64, slot, 0), self.cast(I32X4, x));
        self.ins().call_indirect(signature, callee, &[answer, x]);
        self.ins().load(I32X4, CHECKED, answer, 0)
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

/// Defines a routine that applies `instruction` to `xmm0`, stores the result at `rdi`, and changes no register. It runs
/// in the tile's floating-point mode, so it holds no Rust.
macro_rules! conversion {
    ($name:ident, $instruction:literal) => {
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        extern "C" fn $name() {
            std::arch::naked_asm!(
                "vmovups [rsp - 24], xmm0",
                $instruction,
                "vmovups [rdi], xmm0",
                "vmovups xmm0, [rsp - 24]",
                "ret"
            )
        }

        #[cfg(not(target_arch = "x86_64"))]
        extern "C" fn $name() {
            unreachable!("without F16C, halves go through the tile's meanings")
        }
    };
}

conversion!(widen, "vcvtph2ps xmm0, xmm0");
conversion!(narrow, "vcvtps2ph xmm0, xmm0, 0");
