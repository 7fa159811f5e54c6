//! The arithmetic that wasm32 lacks: the tile's conversions, and the functions of `<cmath>`.

use ipujit_ir::{ARegs, AuxOp, Format, Shape};
use ipujit_tile::aux_lane;
use ipujit_tile::number::Fp8;
use wasmtime::Linker;

use super::host::{Guest, Host};
use crate::compile::guard::{NAN_32, NAN_64};

const QUARTER_NAN: u8 = 0x80;
const LARGEST_QUARTER: u8 = 0x7f;

macro_rules! functions {
    ($($name:ident)*) => { [$((stringify!($name), libm::$name)),*] };
}

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const UNARY: &[(&str, Unary)] = &functions!(
    acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 exp10 expm1 lgamma log log10 log1p log2 round sin
    sinh sqrt tan tanh tgamma
);
const BINARY: &[(&str, Binary)] = &functions!(atan2 fdim fmax fmin fmod hypot pow remainder);

/// A function of floats is that of doubles, rounded once. The tile's instructions are modelled in the same way.
pub(super) fn define(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    for &(name, function) in UNARY {
        linker.func_wrap("env", name, move |x: f64| double(function(x)))?;
        linker.func_wrap("env", &format!("{name}f"), move |x: f32| single(function(x.into()) as f32))?;
    }
    for &(name, function) in BINARY {
        linker.func_wrap("env", name, move |x: f64, y: f64| double(function(x, y)))?;
        linker
            .func_wrap("env", &format!("{name}f"), move |x: f32, y: f32| single(function(x.into(), y.into()) as f32))?;
    }
    linker.func_wrap("env", "fma", |x, y, z| double(libm::fma(x, y, z)))?;
    linker.func_wrap("env", "fmaf", |x, y, z| single(libm::fmaf(x, y, z)))?;
    linker.func_wrap("env", "ldexp", |x, exponent| double(libm::ldexp(x, exponent)))?;
    linker.func_wrap("env", "ldexpf", |x, exponent| single(libm::ldexpf(x, exponent)))?;
    linker.func_wrap("env", "nextafterf", |x, y| single(libm::nextafterf(x, y)))?;
    linker.func_wrap("env", "frexpf", |mut guest: Guest, x: f32, to: u32| {
        let (fraction, exponent) = libm::frexpf(x);
        guest.data_mut().bytes(to, 4).map(|place| place.copy_from_slice(&exponent.to_le_bytes())).map(|()| fraction)
    })?;
    linker
        .func_wrap("env", "__ipujit_narrow_on_tile", |mut guest: Guest, value: f32| narrow(guest.data_mut(), value))?;
    linker.func_wrap("env", "__ipujit_from_quarter", |bits: u32, is_f143: u32, scale: i32| {
        libm::ldexpf(format(is_f143).value(bits as u8), scale)
    })?;
    linker.func_wrap("env", "__ipujit_to_quarter", |value: f32, is_f143: u32, scale: i32, nan_on_overflow: u32| {
        u32::from(nearest_quarter(
            libm::ldexp(value.into(), scale.wrapping_neg()),
            format(is_f143),
            nan_on_overflow != 0,
        ))
    })?;
    Ok(())
}

/// Hosts differ in the NaNs that they make. The test is on bits, since the compiler may swap one NaN for another.
fn single(value: f32) -> f32 {
    f32::from_bits(if value.abs().to_bits() > f32::INFINITY.to_bits() { NAN_32 } else { value.to_bits() })
}

fn double(value: f64) -> f64 {
    f64::from_bits(if value.abs().to_bits() > f64::INFINITY.to_bits() { NAN_64 } else { value.to_bits() })
}

fn narrow(host: &mut Host, value: f32) -> wasmtime::Result<u32> {
    const REGISTER: ARegs = ARegs { first: 0, count: 1 };
    let op =
        AuxOp::Convert { from: Shape { format: Format::F32, lanes: 1 }, to: Format::F16, dst: REGISTER, x: REGISTER };
    let index = host.context.index();
    let tile = host.tile();
    tile.contexts[index].a[0] = value.to_bits();
    aux_lane::execute(&op, &mut tile.contexts[index], &mut tile.shared.weights).map_err(|kind| host.stop(kind))?;
    Ok(host.running().a[0] & 0xffff)
}

fn format(is_f143: u32) -> Fp8 {
    if is_f143 != 0 { Fp8::F143 } else { Fp8::F152 }
}

/// Rounds once, to nearest even. The tile's instruction takes only halves, and so would round a float twice.
fn nearest_quarter(value: f64, format: Fp8, nan_on_overflow: bool) -> u8 {
    let of = |bits: u8| f64::from(format.value(bits));
    let above = |bits: u8| if bits == LARGEST_QUARTER { 2.0 * of(bits) - of(bits - 1) } else { of(bits + 1) };
    let suits = |&bits: &u8| {
        let tie = (of(bits) + above(bits)) / 2.0;
        value.abs() < tie || (value.abs() == tie && bits % 2 == 0)
    };
    match (0..=LARGEST_QUARTER).find(suits) {
        None if nan_on_overflow || !value.is_finite() => QUARTER_NAN,
        Some(0) => 0,
        magnitude => u8::from(value < 0.0) << 7 | magnitude.unwrap_or(LARGEST_QUARTER),
    }
}
