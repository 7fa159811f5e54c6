//! Half precision. All f16 arithmetic widens its operands, works in f32, and narrows the result.

use half::f16;
use half::slice::HalfFloatSliceExt;

const SIGNALLING_NAN: f32 = f32::from_bits(0x7fa0_0000);

/// The exact values of `halves`. A signalling NaN stays signalling.
#[inline]
pub fn widen<const N: usize>(halves: [f16; N]) -> [f32; N] {
    let mut wide = [0.0; N];
    halves.convert_to_f32_slice(&mut wide);
    std::array::from_fn(
        |i| if halves[i].is_nan() && halves[i].to_bits() & 0x200 == 0 { SIGNALLING_NAN } else { wide[i] },
    )
}

/// `halves` as arithmetic reads them: an infinity is as invalid as a signalling NaN.
#[inline]
pub fn half_operands<const N: usize>(halves: [f16; N]) -> [f32; N] {
    widen(halves).map(|value| if value.is_infinite() { SIGNALLING_NAN } else { value })
}
