//! Stochastic rounding in compiled loops, and the flags of results that leave a batch of matrix steps.

use half::f16;
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::guess::NAN_F16;
use ipujit_tile::{FaultKind, FpMode, Fpu};

const OUT: u32 = DATA + 0x20000;
const TRIPS: usize = 6000;

const NARROW: &str = "
    { rpt $m2, 3; fnop }
    { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
    { ld64step $a2:3, $mzero, $m0+=, 1; fnop }
    { nop; f32v4tof16 $a4:5, $a0:3 }
    { st64step $a4:5, $mzero, $m1+=, 1; fnop }
    exitz $mzero";

/// Finds the two neighbours by search, and goes up if `noise` is less than the way from the lower to `value`.
fn rounded(value: f32, noise: f64, magnitudes: &[f64]) -> u16 {
    if !value.is_finite() {
        return NAN_F16;
    }
    let magnitude = if value.is_subnormal() { 0.0 } else { f64::from(value.abs()) };
    let below = magnitudes.partition_point(|&half| half <= magnitude) - 1;
    let goes_up = |above: &f64| noise * (above - magnitudes[below]) < magnitude - magnitudes[below];
    (below as u16 + u16::from(magnitudes.get(below + 1).is_some_and(goes_up)))
        | u16::from(value.is_sign_negative()) << 15
}

/// Narrows what `value` makes of each lane's noise.
#[track_caller]
fn assert_rounds(mut value: impl FnMut(f64) -> f32) {
    let guest = Guest::worker(NARROW).with_fp_control(FpMode::STOCHASTIC).with_m(0, &[DATA, OUT, TRIPS as u32]);
    let mut generator = guest.context().fpu.prng;
    let words = (0..TRIPS).flat_map(|_| bytemuck::cast::<_, [u32; 4]>(generator.draw()));
    let noises: Vec<f64> = words.map(|word| f64::from(word >> 8) / f64::from(1 << 24)).collect();
    let values: Vec<f32> = noises.iter().map(|&noise| value(noise)).collect();
    let magnitudes: Vec<f64> = (0..=f16::MAX.to_bits()).map(|bits| f16::from_bits(bits).to_f64()).collect();

    let results = guest.with_memory(DATA, &values).run().memory::<u16>(OUT, values.len());
    for ((value, noise), result) in values.into_iter().zip(noises).zip(results) {
        assert_eq!(result, rounded(value, noise, &magnitudes), "{value:e} with noise {noise}");
    }
}

#[test]
fn each_lane_is_rounded_by_its_own_noise() {
    let mut rng = fastrand::Rng::with_seed(1);
    assert_rounds(|_| (rng.f32() - 0.5) * 2f32.powi(rng.i32(-28..=16)));
    assert_rounds(|_| f32::from_bits(rng.u32(..)));
    assert_rounds(|_| rng.choice([65504.0, 65510.0, -65535.0, f32::MAX, -0.0, -1e-40, f32::INFINITY]).unwrap());
}

#[test]
fn noise_that_equals_the_dropped_fraction_rounds_down() {
    let least_half = f16::from_bits(1).to_f32();
    assert_rounds(|noise| noise as f32 * least_half);
    assert_rounds(|noise| (noise as f32 * least_half).next_up());
}

#[test]
fn a_matrix_result_beyond_f16_traps_in_a_batch() {
    // The weights are zero, so each pair of partial sums comes out unchanged, a few steps later.
    let body = "
        { rpt $m2, 1; fnop }
        { ld64step $a2:3, $mzero, $m0+=, 1; fnop }
        { st32step $a4, $mzero, $m1+=, 1; f16v4sihoslic $a4, $azeros, $a2:3, TSLIC_F16V4_1x2_W0 }
        exitz $mzero";
    let mut guest = Guest::worker(body).with_fp_control(Fpu::OVERFLOW);
    let mut first_steps = None;
    for lane in 0..40 {
        let mut partials = [3f32; 60];
        partials[lane] = -65520.0;
        guest = guest.with_memory(DATA, &partials).with_m(0, &[DATA, OUT, 30]);
        guest.tile.contexts[0].sums = [0; 16];
        let before = guest.context().steps;
        assert!(matches!(guest.fault().kind, FaultKind::FloatingPoint { .. }), "lane {lane}");
        let steps = guest.context().steps - before;
        assert_eq!(steps, *first_steps.get_or_insert(steps) + 2 * (lane as u64 / 2), "lane {lane}");
    }
}
