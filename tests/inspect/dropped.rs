//! Arithmetic on undefined data whose result nothing uses.

use ipujit_tile::Fpu;

use crate::case::Case;

const JUNK: &str = "ld32 $a0, $m0, 8\n f32add $a1, $a0, $a0 //! undefined-value";

#[test]
fn the_level_follows_what_becomes_of_the_result() {
    for (then, is_dropped) in [
        ("", true),
        ("f32mul $a2, $a1, $a1\n st32 $a2, $mworker_base, 0", true),
        ("st32 $a1, $m1, 0\n st32 $azero, $m1, 0", true),
        ("and $a1, $a1, 0\n st32 $a1, $m1, 0", true),
        ("f32mul $a2, $a1, $a1\n st32 $a2, $m1, 0", false),
        ("mov $m2, $a1\n brz $m2, 1f\n1:", false),
        ("setzi $a0, 8\n uput $FP_CLR, $a0\n f32v2gina $azeros, $a0:1, 0\n f16v2gina $a2, $azero, 0", true),
    ] {
        let case = || Case::worker(&format!("{JUNK}\n{then}"));
        assert_eq!(case().finding().is_dropped, is_dropped, "{then}");
        let mut quiet = case();
        quiet.options.dropped_arithmetic = false;
        assert_eq!(quiet.findings().is_empty(), is_dropped, "{then}");
    }
}

#[test]
fn only_the_lanes_that_are_kept_count() {
    let keeping = |shuffle: &str| {
        let body = format!(
            "ld32 $a0, $m0, 0\n f16v2add $a0, $a0, $a0 //! undefined-value\n {shuffle} $a0, $a0, $a0\n st32 $a0, $m1, 0"
        );
        Case::worker(&body).x(&[0u16]).finding().is_dropped
    };
    assert_eq!([keeping("sort4x16lo"), keeping("sort4x16hi")], [true, false]);
}

#[test]
fn nothing_is_harmless_while_a_trap_is_on() {
    let mut case = Case::worker(JUNK);
    case.guest = case.guest.with_fp_control(Fpu::OVERFLOW);
    assert!(!case.finding().is_dropped);
}

#[test]
fn a_dropped_result_does_not_hide_other_undefined_data() {
    let body = format!("{JUNK}\n ld32 $a2, $m0, 9\n or $a1, $a1, $a2\n st32 $a1, $m1, 0");
    let mut case = Case::worker(&body).output(4, 1);
    case.options.dropped_arithmetic = false;
    assert!(!case.findings().is_empty());
}
