//! The one-operand f16 and FP8 operations on every input, against the formats' definitions.

use bytemuck::Pod;
use ipujit_jit::Path;
use ipujit_testkit::guest::{DATA, Guest};

use crate::minifloat::{F16, FP8, Minifloat};

const STOCHASTIC: u32 = 1 << 19;
const NAN_ON_OVERFLOW: u32 = 1 << 20;
const OUTPUT: u32 = DATA + 0x20000;
const QUIET_NAN: u16 = 0x7e00;

/// How the tile is set up.
#[derive(Clone, Copy, Debug, Default)]
struct Mode {
    nan_on_overflow: bool,
    /// An index into `FP8`.
    format: usize,
    scale: i32,
}

/// Runs `instruction` over all of `inputs`, `lanes` at a time from `$a0` to `$a4`.
fn map<I: Pod, O: Pod>(instruction: &str, lanes: usize, inputs: &[I], mode: Mode) -> Vec<O> {
    let (read, written) = (lanes * size_of::<I>(), lanes * size_of::<O>());
    let load = match read {
        2 => "ldb16step $a0",
        4 => "ld32step $a0",
        8 => "ld64step $a0:1",
        _ => "ld128step $a0:3",
    };
    let store = if written == 8 { "st64step $a4:5" } else { "st32step $a4" };
    let trips = inputs.len() / lanes;
    let code = format!(
        "setzi $m0, {DATA}; setzi $m1, {OUTPUT}; setzi $m2, {trips}
         rpt $m2, 2
         {{ {load}, $mzero, $m0+=, 1; fnop }}
         {{ nop; {instruction} }}
         {{ {store}, $mzero, $m1+=, 1; fnop }}
         exitz $mzero"
    );
    let control = if mode.nan_on_overflow { NAN_ON_OVERFLOW } else { 0 };
    let mut guest = Guest::worker(&code).with_memory(DATA, inputs).with_fp_control(control);
    guest.tile.shared.initial_fp.format = 2 * mode.format as u32;
    guest.tile.shared.initial_fp.scale = mode.scale.cast_unsigned() % 64;
    let stored = written.max(4) / size_of::<O>();
    let guest = guest.run();
    if instruction.contains("tof8") || instruction.contains("tof16") {
        guest.assert_planned(Path::Planned, 1);
    }
    guest.memory::<O>(OUTPUT, trips * stored).chunks(stored).flat_map(|trip| trip[..lanes].to_vec()).collect()
}

#[track_caller]
fn check<I: Pod + std::fmt::Debug, O: Pod + PartialEq + std::fmt::Debug>(
    instruction: &str,
    lanes: usize,
    inputs: &[I],
    mode: Mode,
    canonical: fn(O) -> O,
    expected: impl Fn(I) -> O,
) {
    let outputs = map::<I, O>(instruction, lanes, inputs, mode);
    assert_eq!(outputs.len(), inputs.len());
    for (&input, output) in inputs.iter().zip(outputs) {
        let (actual, expected) = (canonical(output), expected(input));
        assert!(actual == expected, "`{instruction}` of {input:x?} is {actual:x?}, not {expected:x?}, in {mode:?}");
    }
}

/// Any quiet NaN will do.
fn half(code: u16) -> u16 {
    if code & QUIET_NAN == QUIET_NAN { QUIET_NAN } else { code }
}

fn single(bits: u32) -> u32 {
    if bits & 0x7fc0_0000 == 0x7fc0_0000 { f32::NAN.to_bits() } else { bits }
}

fn byte(code: u8) -> u8 {
    code
}

fn all_halves() -> Vec<u16> {
    (0..=u16::MAX).collect()
}

fn all_bytes() -> Vec<u8> {
    (0..=u8::MAX).collect()
}

fn overflow_modes() -> [Mode; 2] {
    [false, true].map(|nan_on_overflow| Mode { nan_on_overflow, ..Mode::default() })
}

fn fp8_modes(scales: impl IntoIterator<Item = i32>) -> impl Iterator<Item = Mode> {
    let formats = |scale| [0, 1].map(|format| overflow_modes().map(|mode| Mode { format, scale, ..mode }));
    scales.into_iter().flat_map(formats).flatten()
}

/// The tile's rule for a narrow result: never an infinity.
fn narrow(format: Minifloat, nan: u16, value: f64, mode: Mode) -> u16 {
    let saturated = format.greatest | if value < 0.0 { format.sign() } else { 0 };
    match format.round(value) {
        _ if value.is_nan() => nan,
        Some(code) => code,
        None if mode.nan_on_overflow => nan,
        None => saturated,
    }
}

/// A conversion makes a NaN of an infinity, though it saturates a finite value.
fn convert(format: Minifloat, nan: u16, value: f64, mode: Mode) -> u16 {
    if value.is_infinite() { nan } else { narrow(format, nan, value, mode) }
}

#[test]
fn halves_widen_exactly() {
    let widened = |code| single((F16.decode(code) as f32).to_bits());
    check("f16v2tof32 $a4:5, $a0", 2, &all_halves(), Mode::default(), single, widened);
    for part in all_halves().chunks(1 << 15) {
        check("f16tof32 $a4, $a0", 1, part, Mode::default(), single, widened);
    }
}

/// Rounding changes only at the midpoints between halves, so these inputs settle every other.
#[test]
fn singles_narrow_at_every_half_and_midpoint() {
    let around = |code| {
        let midpoint = F16.magnitude(code).midpoint(F16.magnitude(code + 1)) as f32;
        [F16.magnitude(code) as f32, midpoint.next_down(), midpoint, midpoint.next_up()]
    };
    let inputs: Vec<_> = (0..=F16.greatest).flat_map(around).flat_map(|value| [value, -value]).collect();
    for (mode, part) in
        overflow_modes().into_iter().flat_map(|mode| inputs.chunks(1 << 15).map(move |part| (mode, part)))
    {
        for (instruction, lanes) in
            [("f32tof16 $a4, $a0", 1), ("f32v2tof16 $a4, $a0:1", 2), ("f32v4tof16 $a4:5, $a0:3", 4)]
        {
            check(instruction, lanes, part, mode, half, |value| convert(F16, QUIET_NAN, value.into(), mode));
        }
    }
}

#[test]
fn functions_of_halves_are_correctly_rounded() {
    type Function = fn(f64) -> f64;
    let functions: [(_, Function); 6] = [
        ("exp", f64::exp),
        ("exp2", f64::exp2),
        ("ln", f64::ln),
        ("log2", f64::log2),
        ("tanh", f64::tanh),
        ("sigm", |x| 1.0 / (1.0 + (-x).exp())),
    ];
    for (name, function) in functions {
        for mode in overflow_modes() {
            let expected = |code| narrow(F16, QUIET_NAN, function(F16.decode(code)), mode);
            check(&format!("f16v2{name} $a4, $a0"), 2, &all_halves(), mode, half, expected);
        }
    }
}

/// Graphcore's own sweep allows 0.1 % or 1e-7, with stochastic rounding. GeLU is `x * sigm(2u)` for the `u` of its
/// usual form `x * (1 + tanh(u)) / 2`, and swish is `x * sigm(x)`.
#[test]
fn gelu_and_swish_are_as_accurate_as_graphcore_expects() {
    let finite: Vec<_> = all_halves().into_iter().filter(|&code| F16.decode(code).is_finite()).collect();
    let gelu = 2.0 * (2.0 / std::f64::consts::PI).sqrt();
    for (linear, cubic) in [(1.0, 0.0), (gelu, gelu * 0.044715)] {
        let code = format!(
            "setzi $m0, {DATA}; setzi $m1, {OUTPUT}; setzi $m2, {} - 1
             1: ldb16step $a0, $mzero, $m0+=, 1; f16tof32 $a0, $a0
             f32mul $a1, $a0, $a0; f32mul $a1, $a1, $a7; f32add $a1, $a1, $a6; f32mul $a1, $a1, $a0
             f32sigm $a1, $a1; f32mul $a1, $a1, $a0
             f32tof16 $a1, $a1; st32step $a1, $mzero, $m1+=, 1; brnzdec $m2, 1b
             exitz $mzero",
            finite.len()
        );
        let guest = Guest::worker(&code).with_a(6, &[linear as f32, cubic as f32]).with_memory(DATA, &finite);
        let results = guest.with_fp_control(STOCHASTIC).run().memory::<[u16; 2]>(OUTPUT, finite.len());
        for (x, [result, _]) in finite.iter().map(|&code| F16.decode(code)).zip(results) {
            let expected = x / (1.0 + (-linear * x - cubic * x.powi(3)).exp());
            assert!((F16.decode(result) - expected).abs() <= (expected.abs() / 1000.0).max(1e-7), "at {x}");
        }
    }
}

#[test]
fn integers_spread_symmetrically() {
    let expected = |n: u16| F16.round((2.0 * f64::from(n) + 1.0 - 65536.0) / 131_072.0).unwrap();
    check("f16v2sufromui $a4, $a0", 2, &all_halves(), Mode::default(), half, expected);
    check("f16v4sufromui $a4:5, $a0:1", 4, &all_halves(), Mode::default(), half, expected);
}

/// The class of a code that is not a signalling NaN.
fn class(format: Minifloat, code: u16) -> u8 {
    let value = format.decode(code);
    let negative = match value.abs() {
        magnitude if magnitude.is_nan() => return 2,
        f64::INFINITY => 3,
        0.0 => 5,
        magnitude if magnitude < format.least_normal() => 7,
        _ => 9,
    };
    negative + u8::from(value.is_sign_positive())
}

#[test]
fn every_value_has_its_class() {
    let expected = |code| if F16.decode(code).is_nan() && code & 0x200 == 0 { 1 } else { class(F16, code) };
    check("f16v2class $a4, $a0", 2, &all_halves(), Mode::default(), byte, expected);
    check("f16v4class $a4, $a0:1", 4, &all_halves(), Mode::default(), byte, expected);
    for mode in fp8_modes([0, 5]) {
        check("f8v4class $a4, $a0", 4, &all_bytes(), mode, byte, |code| class(FP8[mode.format], code.into()));
    }
}

#[test]
fn fp8_widens_at_every_scale() {
    for mode in fp8_modes(-32..32) {
        let expected =
            |code: u8| convert(F16, QUIET_NAN, FP8[mode.format].decode(code.into()) * 2f64.powi(mode.scale), mode);
        check("f8v2tof16 $a4, $a0", 2, &all_bytes(), mode, half, expected);
        check("f8v4tof16 $a4:5, $a0", 4, &all_bytes(), mode, half, expected);
    }
}

#[test]
fn halves_narrow_to_fp8() {
    for mode in fp8_modes([-32, -7, 0, 3, 31]) {
        let expected = |code| convert(FP8[mode.format], 0x80, F16.decode(code) * 2f64.powi(mode.scale), mode) as u8;
        check("f16v2tof8 $a4, $a0", 2, &all_halves(), mode, byte, expected);
        check("f16v8tof8 $a4:5, $a0:3", 8, &all_halves(), mode, byte, expected);
    }
}
