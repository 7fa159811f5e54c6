//! Cases for the random instructions, from the published generator, and tests of their distributions.

use ipujit_testkit::guest::{DATA, Guest};

use crate::case::Case;
use crate::minifloat::F16;
use crate::value::lanes;

/// What writing 1 to `$PRNG_SEED` gives.
const SEEDED: [u64; 2] = [0xffff_fffe_0000_0001, 0xffff_c000_0000_3fff];

/// One step of xoroshiro128aox.
fn step([s0, s1]: &mut [u64; 2]) -> u64 {
    let (xor, and) = (*s0 ^ *s1, *s0 & *s1);
    (*s0, *s1) = (s0.rotate_left(55) ^ xor ^ (xor << 14), xor.rotate_left(36));
    xor ^ (and.rotate_left(1) | and.rotate_left(2))
}

pub(crate) fn cases() -> Vec<Case> {
    let start = [0x0123_4567_89ab_cdef, 0x3c6e_f372_fe94_f82b];
    let mut end = start;
    let drawn = [step(&mut end), step(&mut end)];
    let gaussian = drawn.map(|bits| ((0..12).map(|field| bits >> (5 * field) & 31).sum::<u64>() as f64 - 186.0) / 32.0);
    let dice = [0, 1, 2, 3].map(|lane| (drawn[0] >> (16 * lane)) as u16);
    let kept =
        |count, limit| (0..count).map(move |lane: usize| if u32::from(dice[lane]) < limit { lane + 1 } else { 0 });
    let case = |code: &str, before: &str, d: String| {
        let [start, end] = [start, end].map(|state| lanes("u64", state.map(|word| format!("{word:#x}"))));
        Case::new(&format!("{code} | {before} prng={start} | D={d} prng={end}"))
    };
    let mut cases = vec![
        case("urand32 $aD", "", format!("{}", drawn[0] as u32)),
        case("urand64 $apD", "", format!("u64({:#x})", drawn[0])),
        case("f32v2grand $apD", "", lanes("f32", gaussian)),
        case("f16v2grand $aD", "", lanes("f16", gaussian)),
        Case::new(&format!("uput $PRNG_SEED, $aX | X=1 | prng=u64({:#x},{:#x})", SEEDED[0], SEEDED[1])),
    ];
    // A lane is kept just above its own draw, and not at it.
    for limit in [0, dice[0].into(), u32::from(dice[0]) + 1, dice[1].into(), u32::from(dice[3]) + 1, 0x10000] {
        cases.push(case("f32v2rmask $apD, $apX, $aY", &format!("X=f32(1,2) Y={limit}"), lanes("f32", kept(2, limit))));
        cases.push(case(
            "f16v4rmask $apD, $apX, $aY",
            &format!("X=f16(1,2,3,4) Y={limit}"),
            lanes("f16", kept(4, limit)),
        ));
    }
    cases
}

#[test]
fn the_model_gives_the_known_sequence() {
    let mut state = SEEDED;
    assert_eq!(
        [(); 3].map(|()| step(&mut state)),
        [0xffff_bffe_0000_3ff9, 0x0f02_3fe1_f0f3_bfde, 0x2fa0_45dd_d037_bdd8]
    );
}

/// The mean and variance of the halves that `instruction` leaves in `$a0`, with `words` in `$a4` onward.
fn moments(instruction: &str, words: &[u32], fp_control: u32) -> (f64, f64) {
    const TRIPS: usize = 20_000;
    let code = format!(
        "setzi $m0, {DATA}; setzi $m1, {TRIPS} - 1
         1: {instruction}; st32step $a0, $mzero, $m0+=, 1; brnzdec $m1, 1b
         exitz $mzero"
    );
    let guest = Guest::worker(&code).with_a(4, words).with_fp_control(fp_control).run();
    let values: Vec<_> = guest.memory(DATA, 2 * TRIPS).into_iter().map(|code| F16.decode(code)).collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64)
}

/// The limits are at least four standard errors wide.
#[test]
fn distributions_have_the_documented_moments() {
    let (mean, variance) = moments("f16v2grand $a0", &[], 0);
    assert!(mean.abs() < 0.02 && (variance - 1.0).abs() < 0.03, "{mean} {variance}");
    let (mean, variance) = moments("urand32 $a0; f16v2sufromui $a0, $a0", &[], 0);
    assert!(mean.abs() < 0.006 && (variance - 1.0 / 12.0).abs() < 0.002, "{mean} {variance}");
    let (mean, _) = moments("f16v4rmask $a0:1, $a4:5, $a6", &[0x3c00_3c00, 0, 0x4000], 0);
    assert!((mean - 0.25).abs() < 0.01, "{mean}");
}

#[test]
fn stochastic_rounding_is_unbiased() {
    // Halves are 1 apart here, so a quarter of the results should round up.
    let (mean, variance) = moments("f32v2tof16 $a0, $a4:5", &[1024.25f32.to_bits(); 2], 1 << 19);
    assert!((mean - 1024.25).abs() < 0.01 && (variance - 0.1875).abs() < 0.01, "{mean} {variance}");
}
