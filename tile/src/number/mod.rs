//! The meaning of arithmetic, apart from the registers that hold its operands.
//!
//! Operations that can raise a flag or draw random bits are methods of [`Fpu`].

mod elementary;
mod fp8;
mod fpu;
mod grid;
mod halves;
mod integer;
mod order;
mod prng;
mod singles;

pub use elementary::elementary;
pub use fp8::Fp8;
pub use fpu::{FpMode, Fpu};
pub(crate) use halves::symmetric_uniform;
pub use halves::{half_operands, widen};
pub use integer::{int, int_unary, pack, permute, slot, stride_field, with_slot};
pub(crate) use order::{class, exact_halves};
pub use order::{max, min};
pub use prng::Prng;
pub use singles::{Arithmetic, dot, flush, is_signalling, round};

/// Applies `op` to each pair of lanes.
#[inline(always)]
pub(crate) fn zip<T: Copy, U, const N: usize>(x: [T; N], y: [T; N], mut op: impl FnMut(T, T) -> U) -> [U; N] {
    std::array::from_fn(|lane| op(x[lane], y[lane]))
}

/// Whether every lane passes. It does not stop early, so that the host can test them all at once.
#[inline(always)]
pub(crate) fn all<T, const N: usize>(lanes: [T; N], test: impl Fn(T) -> bool) -> bool {
    lanes.into_iter().fold(true, |all, lane| all & test(lane))
}
