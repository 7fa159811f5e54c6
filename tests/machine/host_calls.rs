//! The routines that the host computes, against Rust's standard library.

use ipujit_testkit::guest::Guest;
use ipujit_tile::guess::NAN_F32;
use ipujit_tile::{FaultKind, VertexKind};

use crate::runtime::{Registers, results};

fn call(name: &str, registers: Registers) -> Registers {
    results(VertexKind::Worker, name, &[registers])[0]
}

fn floats([x, y, z]: [f32; 3]) -> Registers {
    [0, 0, 0, 0, x.to_bits(), y.to_bits(), z.to_bits(), 0]
}

fn words(x: u64, y: u64) -> Registers {
    bytemuck::cast([x, y, 0, 0])
}

fn doubles(x: f64, y: f64) -> Registers {
    words(x.to_bits(), y.to_bits())
}

fn float(registers: Registers) -> f32 {
    f32::from_bits(registers[4])
}

fn wide(registers: Registers) -> u64 {
    bytemuck::cast::<_, [u64; 4]>(registers)[0]
}

#[test]
fn functions_give_the_nearest_float_and_a_close_double() {
    const X: f64 = 0.75;
    const Y: f64 = -2.5;
    // Rust has no error or gamma function, so those values are from Python's `math`.
    for (name, x, expected) in [
        ("acos", X, X.acos()),
        ("acosh", -Y, (-Y).acosh()),
        ("asin", X, X.asin()),
        ("asinh", X, X.asinh()),
        ("atan", X, X.atan()),
        ("atanh", X, X.atanh()),
        ("cbrt", X, X.cbrt()),
        ("ceil", Y, -2.0),
        ("cos", X, X.cos()),
        ("cosh", X, X.cosh()),
        ("erf", X, 0.7111556336535151),
        ("erfc", X, 0.28884436634648486),
        ("exp", X, X.exp()),
        ("exp2", X, X.exp2()),
        ("exp10", X, 10f64.powf(X)),
        ("expm1", X, X.exp_m1()),
        ("floor", Y, -3.0),
        ("lgamma", X, 0.203280951431295),
        ("log", X, X.ln()),
        ("log10", X, X.log10()),
        ("log1p", X, X.ln_1p()),
        ("log2", X, X.log2()),
        ("rint", -3.5, -4.0),
        ("nearbyint", Y, -2.0),
        ("round", Y, -3.0),
        ("sin", 1e9, 1e9f64.sin()),
        ("sinh", X, X.sinh()),
        ("sqrt", X, X.sqrt()),
        ("tan", X, X.tan()),
        ("tanh", X, X.tanh()),
        ("tgamma", 5.0, 24.0),
        ("trunc", -X - 1.0, -1.0),
        ("atan2", X, X.atan2(Y)),
        ("fmax", X, X),
        ("fmin", X, Y),
        ("fmod", 7.0, 2.0),
        ("hypot", X, X.hypot(Y)),
        ("pow", X, X.powf(Y)),
        ("remainder", 7.0, -0.5),
    ] {
        assert_eq!(float(call(&format!("{name}f"), floats([x as f32, Y as f32, 0.0]))), expected as f32, "{name}f");
        let result = f64::from_bits(wide(call(name, doubles(x, Y))));
        assert!((result / expected - 1.0).abs() < 1e-14, "{name} gives {result}, not {expected}");
    }
}

#[test]
fn floats_are_rounded_once_and_have_no_subnormals() {
    // The exact results lie just off the midpoint of two floats, onto which f64 would round them.
    assert_eq!(float(call("fmaf", floats([4097.0, 4097.0, 1e-20]))), 16_785_410.0);
    assert_eq!(float(call("__floatundisf", words(1 << 60 | 1 << 36 | 1, 0))), (1u64 << 60 | 1 << 37) as f32);
    assert_eq!(
        float(call("__floatdisf", words(-(1i64 << 60 | 1 << 36 | 1) as u64, 0))),
        -((1u64 << 60 | 1 << 37) as f32)
    );
    assert_eq!(float(call("expf", floats([-100.0; 3]))), 0.0);
    assert_eq!(wide(call("__extendsfdf2", floats([1e-40; 3]))), 0);
    assert_eq!(float(call("logf", floats([-1.0; 3]))).to_bits(), NAN_F32);
    assert_eq!(wide(call("__divdf3", doubles(0.0, 0.0))), 0x7ff8 << 48);
}

#[test]
fn an_exponent_takes_the_next_main_register() {
    let mut registers = floats([1.5; 3]);
    registers[0] = 3;
    assert_eq!(["ldexpf", "scalbnf", "__powisf2"].map(|name| float(call(name, registers))), [12.0, 12.0, 3.375]);
    let double = |name| f64::from_bits(wide(call(name, words(2f64.to_bits(), -2i64 as u64))));
    assert_eq!(["ldexp", "__powidf2"].map(double), [0.5, 0.25]);
}

#[test]
fn casts_truncate_and_keep_their_signs() {
    for (name, expected) in [("__fixsfsi", -2), ("lrintf", -2), ("lroundf", -3)] {
        assert_eq!(call(name, floats([-2.5; 3]))[0] as i32, expected, "{name}");
    }
    for (name, registers, expected) in [
        ("__fixsfdi", floats([-1e12; 3]), -999_999_995_904i64 as u64),
        ("__fixunssfdi", floats([1e19; 3]), 9_999_999_980_506_447_872),
        ("__fixdfdi", doubles(-5e9 - 0.9, 0.0), -5_000_000_000i64 as u64),
        ("__fixunsdfdi", doubles(1e19, 0.0), 10_000_000_000_000_000_000),
        ("llround", doubles(5e9 + 0.5, 0.0), 5_000_000_001),
        ("__floatsidf", words(u32::MAX.into(), 0), (-1f64).to_bits()),
        ("__floatunsidf", words(u32::MAX.into(), 0), 4_294_967_295f64.to_bits()),
        ("__floatdidf", words(u64::MAX, 0), (-1f64).to_bits()),
        ("__floatundidf", words(1 << 63, 0), 2f64.powi(63).to_bits()),
        ("__extendsfdf2", floats([-0.5; 3]), (-0.5f64).to_bits()),
    ] {
        assert_eq!(wide(call(name, registers)), expected, "{name}");
    }
    assert_eq!(call("__fixunsdfsi", doubles(4e9, 0.0))[0], 4_000_000_000);
    assert_eq!(float(call("__truncdfsf2", doubles(0.1, 0.0))), 0.1);
}

#[test]
fn doubles_work_in_either_mode_and_floats_only_in_a_worker() {
    type Relation = fn(&f64, &f64) -> bool;
    let relations: [(&str, Relation); 6] =
        [("eq", f64::eq), ("ne", f64::ne), ("lt", f64::lt), ("le", f64::le), ("gt", f64::gt), ("ge", f64::ge)];
    let pairs = [(1.0, 2.0), (2.0, 1.0), (0.0, -0.0), (f64::NAN, 1.0)];
    let cases = pairs.map(|(x, y)| doubles(x, y));
    for kind in [VertexKind::Worker, VertexKind::Supervisor] {
        for (name, expected) in [("add", 0.1 + 3.0), ("sub", 0.1 - 3.0), ("mul", 0.1 * 3.0), ("div", 0.1 / 3.0)] {
            let result = results(kind, &format!("__{name}df3"), &[doubles(0.1, 3.0)])[0];
            assert_eq!(f64::from_bits(wide(result)), expected, "{name}");
        }
        // A compiler applies the same relation to the result and zero.
        for (name, holds) in relations {
            for ((x, y), [result, ..]) in pairs.iter().zip(results(kind, &format!("__{name}df2"), &cases)) {
                assert_eq!(holds(&(result as i32).into(), &0.0), holds(x, y), "{x} {name} {y}");
            }
        }
        assert!(results(kind, "__unorddf2", &cases).iter().map(|after| after[0]).eq([0, 0, 0, 1]));
    }
    assert_eq!(Guest::supervisor("call $lr, sinf").fault().kind, FaultKind::WrongMode);
}

#[test]
fn their_words_mean_nothing_in_other_code() {
    assert_eq!(Guest::worker(".long 0x7fff0000\n call $lr, sinf").fault().kind, FaultKind::ExecutedData);
}
