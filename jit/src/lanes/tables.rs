//! Functions of one half, looked up instead of computed.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use half::f16;
use ipujit_ir::FloatUnaryOp;
use ipujit_tile::{FpMode, Fpu};

/// A result for every input.
type Table = [f16; 1 << 16];

/// Filled from the tile's meaning when it is first compiled, and kept for the life of the process.
pub(crate) fn table(op: FloatUnaryOp, nan_on_overflow: bool) -> &'static Table {
    static TABLES: LazyLock<Mutex<HashMap<(FloatUnaryOp, bool), &Table>>> = LazyLock::new(Mutex::default);
    TABLES.lock().unwrap_or_else(PoisonError::into_inner).entry((op, nan_on_overflow)).or_insert_with(|| {
        let mut fpu = Fpu::default();
        fpu.mode.control = if nan_on_overflow { FpMode::NAN_ON_OVERFLOW } else { 0 };
        Box::leak(Box::new(std::array::from_fn(|bits| fpu.half_function(op, f16::from_bits(bits as u16)))))
    })
}
