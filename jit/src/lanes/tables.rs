//! Functions of one half, looked up instead of computed.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use cranelift_codegen::ir::types::{I16, I16X8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use half::f16;
use ipujit_ir::FloatUnaryOp;
use ipujit_tile::{FpMode, Fpu};

use crate::emitter::{CHECKED, Emitter};

/// A result for every input.
type Table = [f16; 1 << 16];

/// The function of the lowest `lanes` halves of `x`.
pub(super) fn look_up(emit: &mut Emitter, op: FloatUnaryOp, nan_on_overflow: bool, x: Value, lanes: usize) -> Value {
    let table = emit.long(table(op, nan_on_overflow).as_ptr() as i64);
    let x = emit.cast(I16X8, x);
    (0..lanes as u8).fold(x, |results, lane| {
        let input = emit.ins().extractlane(x, lane);
        let index = emit.ins().uextend(I64, input);
        let offset = emit.ins().ishl_imm_u(index, 1);
        let address = emit.ins().iadd(table, offset);
        let result = emit.ins().load(I16, CHECKED, address, 0);
        emit.ins().insertlane(results, result, lane)
    })
}

/// Filled from the tile's meaning when it is first compiled, and kept for the life of the process.
fn table(op: FloatUnaryOp, nan_on_overflow: bool) -> &'static Table {
    static TABLES: LazyLock<Mutex<HashMap<(FloatUnaryOp, bool), &Table>>> = LazyLock::new(Mutex::default);
    TABLES.lock().unwrap_or_else(PoisonError::into_inner).entry((op, nan_on_overflow)).or_insert_with(|| {
        let mut fpu = Fpu::default();
        fpu.mode.control = if nan_on_overflow { FpMode::NAN_ON_OVERFLOW } else { 0 };
        Box::leak(Box::new(std::array::from_fn(|bits| fpu.half_function(op, f16::from_bits(bits as u16)))))
    })
}
