//! The rules that all floating-point operations share: flushing, NaNs, and f16 overflow.

use half::f16;
use ipujit_testkit::guest::Guest;
use ipujit_tile::FpMode;
use ipujit_tile::guess::{NAN_F16, NAN_F32};

const ONE: u32 = 0x3f80_0000;
const LEAST_NORMAL: u32 = 0x0080_0000;
const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;

/// `$a2` after `op`, which is given `x` in `$a0` and `y` in `$a1`.
fn result(control: u32, op: &str, x: u32, y: u32) -> u32 {
    Guest::worker(&format!("{op}\n exitz $mzero")).with_a(0, &[x, y]).with_fp_control(control).run().context().a[2]
}

pub(crate) fn halves(low: f32, high: f32) -> u32 {
    bytemuck::cast([low, high].map(f16::from_f32))
}

#[test]
fn f32_subnormals_are_read_as_zero_but_moved_intact() {
    assert_eq!(result(0, "f32mul $a2, $a0, $a1", SIGN | (LEAST_NORMAL - 1), 1e30f32.to_bits()), SIGN);
    assert_eq!(result(0, "f32add $a2, $a0, $a1", LEAST_NORMAL, 1), LEAST_NORMAL);
    assert_eq!(result(0, "f32cmpeq $a2, $a0, $a1", 1, SIGN | 2), u32::MAX);
    assert_eq!(result(0, "f32max $a2, $a0, $a1", 1, 2), 0);
    assert_eq!(result(0, "f32oox $a2, $a0", LEAST_NORMAL - 1, 0), INFINITY);
    assert_eq!(result(0, "mov $a2, $a0", 1, 0), 1);
}

#[test]
fn an_f32_result_is_flushed_if_it_is_tiny_after_rounding_to_24_bits() {
    // (1 - 2^-24) * 2^-126 needs no rounding, though the nearest f32 to it is normal.
    assert_eq!(result(0, "f32mul $a2, $a0, $a1", ONE - 1, LEAST_NORMAL), 0);
    // (1 - 2^-23) * (1 + 2^-23) is 1 - 2^-46, which rounds to 1.
    assert_eq!(result(0, "f32mul $a2, $a0, $a1", ONE - 2, LEAST_NORMAL + 1), LEAST_NORMAL);
    assert_eq!(result(0, "f32sub $a2, $a0, $a1", LEAST_NORMAL, LEAST_NORMAL + 1), SIGN);
    assert_eq!(result(0, "f32exp2 $a2, $a0", (-127f32).to_bits(), 0), 0);
}

#[test]
fn f16_subnormals_are_kept() {
    assert_eq!(result(0, "f16v2add $a2, $a0, $a1", 0x0001_03ff, 0x0002_0001), 0x0003_0400);
    assert_eq!(result(0, "f16tof32 $a2, $a0", 1, 0), 2f32.powi(-24).to_bits());
}

#[test]
fn every_nan_result_has_the_same_bits() {
    for op in ["f32add $a2, $a0, $a1", "f32max $a2, $a0, $a0", "f32sqrt $a2, $a0", "f32tanh $a2, $a0"] {
        assert_eq!(result(0, op, 0xffc1_2345, ONE), NAN_F32, "{op}");
    }
    assert_eq!(result(0, "f32sub $a2, $a0, $a0", INFINITY, 0), NAN_F32);
    assert_eq!(result(0, "f16tof32 $a2, $a0", 0xfe01, 0), NAN_F32);
    for op in ["f16v2mul $a2, $a0, $a1", "f16v2min $a2, $a0, $a0", "f16v2exp $a2, $a0", "f32tof16 $a2, $a0"] {
        assert_eq!(result(0, op, 0xffc1_7c01, halves(1.0, 1.0)), 0x1_0001 * u32::from(NAN_F16), "{op}");
    }
}

#[test]
fn f16_overflow_saturates_or_gives_nan() {
    let (x, y) = (halves(-65504.0, 65504.0), halves(-16.0, 15.0));
    assert_eq!(result(0, "f16v2add $a2, $a0, $a1", x, y), x);
    assert_eq!(result(FpMode::NAN_ON_OVERFLOW, "f16v2add $a2, $a0, $a1", x, y), 0x7bff_0000 | u32::from(NAN_F16));
    assert_eq!(result(0, "f16v2ln $a2, $a0", halves(0.0, 1.0), 0), halves(-65504.0, 0.0));
    assert_eq!(result(0, "f16v2exp $a2, $a0", halves(12.0, 65504.0), 0), halves(65504.0, 65504.0));
}

#[test]
fn an_f16_infinity_is_invalid_in_arithmetic_but_not_elsewhere() {
    let (x, ones) = (halves(f32::INFINITY, 2.0), halves(1.0, 1.0));
    assert_eq!(result(0, "f16v2mul $a2, $a0, $a1", x, ones), 0x4000_0000 | u32::from(NAN_F16));
    assert_eq!(result(0, "f16v2max $a2, $a0, $a1", x, ones), x);
    assert_eq!(result(0, "f16tof32 $a2, $a0", x, 0), INFINITY);
    assert_eq!(result(0, "f32tof16 $a2, $a0", INFINITY, 0) as u16, NAN_F16);
}

#[test]
fn a_dot_product_is_rounded_once_before_it_is_accumulated() {
    // The products are 2^24 and 1: their sum ties to 2^24, and so does the first sum of 1 when that is added.
    let mut guest = Guest::worker("f16v2cmac $a0, $a0\n exitz $mzero").with_a(0, &[halves(4096.0, 1.0)]);
    guest.tile.contexts[0].sums[0] = ONE;
    assert_eq!(f32::from_bits(guest.run().context().sums[0]), 16_777_216.0);
}

#[test]
fn a_dot_product_is_summed_wider_than_f32() {
    // In f32, 2048 × 2048 would absorb the product of 1/8 that follows it.
    let halves = |values: [f32; 4]| values.map(half::f16::from_f32);
    let body = "f16v4sisoamp $azeros, $a0:1, $azeros, TAMP_F16V4_E1_P1\n exitz $mzero";
    let mut guest = Guest::worker(body).with_a(0, &halves([2048.0, 0.125, -2048.0, 0.0]));
    guest.tile.shared.weights.set(1, bytemuck::cast(halves([2048.0, 1.0, 2048.0, 0.0])));
    assert_eq!(f32::from_bits(guest.run().context().sums[0]), 0.125);
}
