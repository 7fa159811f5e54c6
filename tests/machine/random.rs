//! The generator and stochastic rounding. Seeds are fixed, and each bound is about five standard deviations.

use half::f16;
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{FpMode, Tile};

const DRAWS: usize = 20_000;

/// Runs `op` again and again, and stores `$a6:7` after each time.
fn sampling(op: &str) -> Guest {
    let body = format!(
        "{{ rpt $m1, 1\n fnop }}\n {{ nop\n {op} }}\n {{ st64step $a6:7, $mzero, $m0+=, 1\n fnop }}\n exitz $mzero"
    );
    Guest::worker(&body).with_m(0, &[DATA, DRAWS as u32])
}

#[track_caller]
fn assert_share(hits: usize, probability: f64) {
    let deviation = (DRAWS as f64 * probability * (1.0 - probability)).sqrt();
    assert!((hits as f64 - DRAWS as f64 * probability).abs() <= 5.0 * deviation, "{hits} hits at {probability}");
}

#[test]
fn a_seed_fills_the_state_and_fixes_the_stream() {
    let body = "uput $PRNG_SEED, $a0\n uget $a0, $PRNG_0_0\n uget $a1, $PRNG_0_1\n uget $a2, $PRNG_1_0
        uget $a3, $PRNG_1_1\n urand64 $a4:5\n exitz $mzero";
    let guest = Guest::worker(body).with_a(0, &[1u32]).run();
    assert_eq!(guest.a::<u64>(0, 3), [0xffff_fffe_0000_0001, 0xffff_c000_0000_3fff, 0xffff_bffe_0000_3ff9]);
}

#[test]
fn every_worker_of_every_tile_starts_its_own_stream() {
    let mut firsts = std::collections::BTreeSet::new();
    for id in 0..3 {
        let mut guest = Guest::multi("urand32 $a0\n exitz $mzero");
        guest.tile = Tile::new(&guest.code, id);
        firsts.extend(guest.run().tile.contexts[..6].iter().map(|worker| worker.a[0]));
    }
    assert_eq!(firsts.len(), 18);
}

#[test]
fn stochastic_rounding_goes_up_as_often_as_the_dropped_fraction() {
    let (step, least) = (2f32.powi(-10), 2f32.powi(-24));
    let lanes = [(1.0, step, 0.25), (-1.0, -step, 0.875), (0.0, least, 0.5), (3.0, 2.0 * step, 0.0)];
    let values = lanes.map(|(below, step, fraction)| below + step * fraction);
    let guest = sampling("f32v4tof16 $a6:7, $a0:3").with_a(0, &values).with_fp_control(FpMode::STOCHASTIC).run();
    let samples = guest.memory::<[f16; 4]>(DATA, DRAWS);
    let count = |lane: usize, value: f32| samples.iter().filter(|sample| sample[lane].to_f32() == value).count();
    for (lane, (below, step, fraction)) in lanes.into_iter().enumerate() {
        assert_eq!(count(lane, below) + count(lane, below + step), DRAWS);
        assert_share(count(lane, below + step), fraction.into());
    }
    let both = samples.iter().filter(|sample| sample[0] != f16::ONE && sample[2] != f16::ZERO).count();
    assert_share(both, 0.25 * 0.5);
}

#[test]
fn stochastic_sums_do_not_stagnate() {
    let sum = |control| {
        let guest = sampling("f16v2add $a6, $a6, $a0").with_a(0, &[f16::from_f32(1.0 / 32.0)]);
        guest.with_a(6, &[f16::from_f32(1024.0)]).with_fp_control(control).run().a::<f16>(6, 1)[0].to_f64()
    };
    assert_eq!(sum(0), 1024.0);
    assert_share(sum(FpMode::STOCHASTIC) as usize - 1024, 1.0 / 32.0);
}

#[test]
fn rounding_to_nearest_draws_nothing() {
    let guest = sampling("f32v4tof16 $a6:7, $a0:3").with_a(0, &[0.1f32; 4]);
    let before = guest.context().fpu.prng;
    assert_eq!(guest.run().context().fpu.prng, before);
}

#[test]
fn a_mask_keeps_lanes_with_its_probability() {
    for (keep, probability) in [(0, 0.0), (0x4000, 0.25), (0x1_0000, 1.0)] {
        let guest = sampling("f32v2rmask $a6:7, $a0:1, $a2").with_a(0, &[5u32, 5, keep]).run();
        assert_share(guest.memory::<[u32; 2]>(DATA, DRAWS).iter().filter(|sample| sample[1] == 5).count(), probability);
    }
}

#[test]
fn gaussians_have_mean_zero_and_variance_one() {
    let samples = sampling("f32v2grand $a6:7").run().memory::<f32>(DATA, 2 * DRAWS);
    let moment = |power| samples.iter().map(|sample| sample.powi(power)).sum::<f32>() / samples.len() as f32;
    assert!(moment(1).abs() < 0.025 && (moment(2) - 1.0).abs() < 0.035, "{} {}", moment(1), moment(2));
}
