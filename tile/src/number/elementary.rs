//! Functions of one operand. Hardware's approximations are not public, so these aim at the nearest value.

use ipujit_ir::{FloatUnaryOp, Rounding};

/// `op(x)` before it is rounded to its format. `libm` gives the same bits on every host.
///
/// # Panics
/// On `Class` and `SymmetricUniform`, which are functions of bits and not of a value.
#[inline]
pub(crate) fn elementary(op: FloatUnaryOp, x: f32) -> f64 {
    let wide = f64::from(x);
    match op {
        FloatUnaryOp::Reciprocal => 1.0 / wide,
        FloatUnaryOp::ReciprocalSqrt => (1.0 / x.sqrt()).into(),
        FloatUnaryOp::Sqrt => x.sqrt().into(),
        FloatUnaryOp::Exp => libm::exp(wide),
        FloatUnaryOp::Exp2 => libm::exp2(wide),
        FloatUnaryOp::Ln => libm::log(wide),
        FloatUnaryOp::Log2 => libm::log2(wide),
        FloatUnaryOp::Tanh => libm::tanh(wide),
        FloatUnaryOp::Sigmoid => 1.0 / (1.0 + libm::exp(-wide)),
        FloatUnaryOp::Round(Rounding::NearestEven) => libm::rint(wide),
        FloatUnaryOp::Round(Rounding::Up) => libm::ceil(wide),
        FloatUnaryOp::Round(Rounding::Down) => libm::floor(wide),
        FloatUnaryOp::Round(Rounding::TowardZero) => libm::trunc(wide),
        FloatUnaryOp::Round(Rounding::NearestAway) => libm::round(wide),
        FloatUnaryOp::Class | FloatUnaryOp::SymmetricUniform => panic!("{op:?} is not a function of a value"),
    }
}
