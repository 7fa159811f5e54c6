//! The meaning of arithmetic, apart from the registers that hold its operands.

mod fpu;
mod halves;
mod prng;

pub use fpu::{FpMode, Fpu};
pub use halves::{half_operands, widen};
pub use prng::Prng;
