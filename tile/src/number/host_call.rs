//! The meaning of the C library's functions. `libm` gives the same bits on every host.
//!
//! An f32 function is computed in f64 and rounded once, with subnormals flushed as in arithmetic. None raises a flag.

use ipujit_ir::{CType, HostCall, Math, Passed};

use super::singles::{flush, round};
use crate::Context;
use crate::guess::NAN_F64;

/// Computes `call` from the registers of `context`, and writes its result to them.
#[inline(never)]
pub(crate) fn host_call(call: HostCall, context: &mut Context) {
    let mut arguments = [0; 3];
    for (bits, (_, place)) in arguments.iter_mut().zip(call.arguments()) {
        *bits = match place {
            Passed::Aux(register) => context.read::<u32>(register).into(),
            Passed::Word(register) => context.get(register).into(),
            Passed::Words([low, high]) => u64::from(context.get(high)) << 32 | u64::from(context.get(low)),
        };
    }
    let bits = result(call, arguments);
    match call.result() {
        Passed::Aux(register) => context.write(register, bits as u32),
        Passed::Word(register) => context.set(register, bits as u32),
        Passed::Words([low, high]) => {
            context.set(low, bits as u32);
            context.set(high, (bits >> 32) as u32);
        }
    }
}

fn result(HostCall { function, from, to }: HostCall, arguments: [u64; 3]) -> u64 {
    let [x, y, z] = arguments.map(|bits| value(from, bits));
    // Going through f64 would round these twice.
    let single = match (function, from, to) {
        (Math::Convert, CType::I64, CType::F32) => arguments[0] as i64 as f32,
        (Math::Convert, CType::U64, CType::F32) => arguments[0] as f32,
        (Math::Fma, CType::F32, _) => libm::fmaf(x as f32, y as f32, z as f32),
        _ => return bits(to, compute(function, [x, y, z], arguments[1] as i32)),
    };
    bits(to, single.into())
}

fn value(kind: CType, bits: u64) -> f64 {
    match kind {
        CType::I32 => (bits as i32).into(),
        CType::U32 => (bits as u32).into(),
        CType::I64 => bits as i64 as f64,
        CType::U64 => bits as f64,
        CType::F32 => flush(f32::from_bits(bits as u32)).into(),
        CType::F64 => f64::from_bits(bits),
    }
}

/// An integer is truncated. Out of range it saturates, and a NaN gives 0.
fn bits(kind: CType, value: f64) -> u64 {
    match kind {
        CType::I32 => value as i32 as u64,
        CType::U32 => (value as u32).into(),
        CType::I64 => value as i64 as u64,
        CType::U64 => value as u64,
        CType::F32 => round(value).to_bits().into(),
        CType::F64 if value.is_nan() => NAN_F64,
        CType::F64 => value.to_bits(),
    }
}

fn compute(function: Math, [x, y, z]: [f64; 3], exponent: i32) -> f64 {
    match function {
        Math::Convert => x,
        Math::Acos => libm::acos(x),
        Math::Acosh => libm::acosh(x),
        Math::Asin => libm::asin(x),
        Math::Asinh => libm::asinh(x),
        Math::Atan => libm::atan(x),
        Math::Atanh => libm::atanh(x),
        Math::Cbrt => libm::cbrt(x),
        Math::Ceil => libm::ceil(x),
        Math::Cos => libm::cos(x),
        Math::Cosh => libm::cosh(x),
        Math::Erf => libm::erf(x),
        Math::Erfc => libm::erfc(x),
        Math::Exp => libm::exp(x),
        Math::Exp2 => libm::exp2(x),
        Math::Exp10 => libm::exp10(x),
        Math::Expm1 => libm::expm1(x),
        Math::Floor => libm::floor(x),
        Math::Lgamma => libm::lgamma(x),
        Math::Log => libm::log(x),
        Math::Log10 => libm::log10(x),
        Math::Log1p => libm::log1p(x),
        Math::Log2 => libm::log2(x),
        Math::Rint => libm::rint(x),
        Math::Round => libm::round(x),
        Math::Sin => libm::sin(x),
        Math::Sinh => libm::sinh(x),
        Math::Sqrt => libm::sqrt(x),
        Math::Tan => libm::tan(x),
        Math::Tanh => libm::tanh(x),
        Math::Tgamma => libm::tgamma(x),
        Math::Trunc => libm::trunc(x),
        Math::Add => x + y,
        Math::Sub => x - y,
        Math::Mul => x * y,
        Math::Div => x / y,
        Math::Atan2 => libm::atan2(x, y),
        Math::Fmax => libm::fmaximum_num(x, y),
        Math::Fmin => libm::fminimum_num(x, y),
        Math::Fmod => libm::fmod(x, y),
        Math::Hypot => libm::hypot(x, y),
        Math::Pow => libm::pow(x, y),
        Math::Remainder => libm::remainder(x, y),
        Math::Compare(unordered) => x.partial_cmp(&y).map_or(unordered, |order| order as i8).into(),
        Math::Unordered => (x.is_nan() || y.is_nan()).into(),
        Math::Ldexp => libm::ldexp(x, exponent),
        Math::Powi => libm::pow(x, exponent.into()),
        Math::Fma => libm::fma(x, y, z),
    }
}
