//! The meaning of arithmetic, apart from the registers that hold its operands.
//!
//! Operations that can raise a flag or draw random bits are methods of [`Fpu`].

mod elementary;
mod fp8;
mod fpu;
mod grid;
mod halves;
mod host_call;
mod integer;
mod order;
mod prng;
mod singles;

use bytemuck::Zeroable;
use elementary::elementary;
pub use fp8::Fp8;
pub use fpu::{FpMode, Fpu};
pub use halves::{LARGEST_HALF, LEAST_NORMAL_HALF};
pub(crate) use halves::{exact_halves, half_operands, symmetric_uniform, widen};
pub(crate) use host_call::host_call;
pub(crate) use integer::with_slot;
pub use integer::{int, int_unary, pack, permute, slot};
pub(crate) use order::{class, max, min};
pub use prng::Prng;
pub(crate) use singles::{Arithmetic, dot};
use singles::{flush, is_signalling};

/// The vector whose lanes `lane` gives. Unlike the standard library's, it is always inlined, and so vectorised.
#[inline(always)]
pub(crate) fn lanes<T: Zeroable + Copy, const N: usize>(mut lane: impl FnMut(usize) -> T) -> [T; N] {
    let mut vector = [T::zeroed(); N];
    for (index, place) in vector.iter_mut().enumerate() {
        *place = lane(index);
    }
    vector
}

/// Applies `op` to each lane.
#[inline]
pub(crate) fn map<T: Copy, U: Zeroable + Copy, const N: usize>(x: [T; N], mut op: impl FnMut(T) -> U) -> [U; N] {
    lanes(|lane| op(x[lane]))
}

/// Applies `op` to each pair of lanes.
#[inline]
pub(crate) fn zip<T: Copy, U: Zeroable + Copy, const N: usize>(
    x: [T; N],
    y: [T; N],
    mut op: impl FnMut(T, T) -> U,
) -> [U; N] {
    lanes(|lane| op(x[lane], y[lane]))
}

/// Whether every lane passes. It does not stop early, so that the host can test them all at once.
#[inline]
pub(crate) fn all<T: Copy, const N: usize>(x: [T; N], test: impl Fn(T) -> bool) -> bool {
    x.iter().fold(true, |all, &lane| all & test(lane))
}
