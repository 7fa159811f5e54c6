//! Contexts run ahead of their turn, and are rolled back where that would show.

use std::sync::Arc;

use ipujit_ir::MainOp;
use ipujit_jit::Path;
use ipujit_tile::Code;

use ipujit_testkit::guest::{DATA, Guest};

const WORKER: &str = "get $m9, $WSR\nand $m9, $m9, 7\n";
/// A loop of `$m2 + 1` trips that has no plan.
const DELAY: &str = "9: ldz8 $m8, $m0, 100\nbrnzdec $m2, 9b\n";

#[test]
fn workers_that_share_nothing_are_never_stepped() {
    let body = "shl $m1, $m9, 2
        1: ldz8 $m3, $m0, $m1, 0
        add $m3, $m3, $m9
        st32 $m3, $m0, $m1, 0
        brnzdec $m2, 1b
        exitz $mzero";
    let guest = Guest::multi(&format!("{WORKER}{body}")).with_m(0, &[DATA, 0, 4999]).run();
    assert_eq!(guest.memory::<u32>(DATA, 6), (0..6).map(|worker| worker * 4999 % 256 + worker).collect::<Vec<_>>());
    let paths = guest.paths();
    assert_eq!([paths[Path::Stepped], paths[Path::Rollbacks]], [0, 0], "{paths:?}");
    assert!(paths[Path::Compiled] > 119_000, "{paths:?}");
}

#[test]
fn one_race_is_stepped_and_the_rest_runs_ahead() {
    // All six load before any stores, so the last one's number is all that is added.
    let body = format!(
        "{WORKER}{DELAY}ld32 $m3, $m0, 0\nadd $m3, $m3, $m9\nst32 $m3, $m0, 0\nsetzi $m2, 3000\n{DELAY}exitz $mzero"
    );
    let mut guest = Guest::multi(&body).with_m(0, &[DATA, 0, 3000]).run();
    assert_eq!(guest.memory::<u32>(DATA, 1), [5]);
    let first = guest.paths();
    assert!(first[Path::Rollbacks] > 0 && first[Path::Stepped] < 500 && first[Path::Compiled] > 70_000, "{first:?}");

    // Later launches end a window at the race, wherever it was. They are right though it has moved.
    for (launch, delay) in (2..).zip([3000, 3000, 3000, 10, 2999, 5000]) {
        let before = guest.paths()[Path::Rollbacks];
        guest = guest.with_m(2, &[delay]).run();
        assert_eq!(guest.memory::<u32>(DATA, 1), [5 * launch]);
        assert!(launch != 4 || guest.paths()[Path::Rollbacks] == before, "{:?}", guest.paths());
    }
}

#[test]
fn a_rollback_restores_what_was_overwritten_twice() {
    // Each worker counts in a word of its own, and then copies its neighbour's, who is one store behind or ahead.
    let body = "shl $m1, $m9, 2
        1: ld32 $m3, $m0, $m1, 0
        add $m3, $m3, 1
        st32 $m3, $m0, $m1, 0
        ldz8 $m8, $m0, 100
        brnzdec $m2, 1b
        ld32 $m4, $m0, $m1, 1
        st32 $m4, $m0, $m1, 8
        st32 $mzero, $m0, $m1, 0
        exitz $mzero";
    let guest = Guest::multi(&format!("{WORKER}{body}")).with_m(0, &[DATA, 0, 99]).run();
    assert_eq!(guest.memory::<u32>(DATA, 14), [0, 0, 0, 0, 0, 0, 0, 0, 100, 100, 100, 100, 100, 0]);
    assert!(guest.paths()[Path::Rollbacks] > 0);
}

#[test]
fn planned_loops_that_meet_keep_their_order() {
    // Each worker moves its block along by `$m4` bytes. Any gap but zero reaches into the next one's.
    let body = "mul $m1, $m9, 800
        add $m0, $m0, $m1
        add $m1, $m0, $m4
        nop
        { rpt $m2, 1; fnop }
        { ld32step $a0, $mzero, $m0+=, 1; fnop }
        { st32step $a0, $mzero, $m1+=, 1; f32add $a0, $a0, $a0 }
        exitz $mzero";
    let mut guest = Guest::multi(&format!("{WORKER}{body}"));
    for gap in [0, 1, 100, 199, 200, 201, 1200] {
        let mut words: Vec<u32> = (1..2500).collect();
        guest = guest.with_memory(DATA, &words).with_m(0, &[DATA, 0, 200, 0, 4 * gap as u32]).run();
        for trip in 0..200 {
            let loaded = [0, 1, 2, 3, 4, 5].map(|worker| words[200 * worker + trip]);
            (0..6).for_each(|worker| words[200 * worker + trip + gap] = loaded[worker]);
        }
        assert_eq!(guest.memory::<u32>(DATA, words.len()), words, "a gap of {gap}");
    }
    guest.assert_planned(Path::Planned, 4800);
}

#[test]
fn a_run_takes_the_worker_that_was_free_when_it_issued() {
    // Worker 0 exits ever later, and at some point within the cycles for which the second `run` stalls.
    let body = "setzi $m5, first
        run $m5, $m1, 0
        setzi $m5, second
        .rept 200
        nop
        .endr
        1: brnzdec $m3, 1b
        run $m5, $m1, 0
        sync TEXCH_SYNCZONE_LOCAL
        br $lr
        .worker
        first: brnzdec $m2, first
        exitz $mzero
        second: get $m9, $WSR
        st32 $m9, $m0, 0
        exitz $mzero";
    let mut guest = Guest::supervisor(body);
    let mut takers = Vec::new();
    for trips in 30..60 {
        guest = guest.with_m(0, &[DATA, 0, trips, 1]).run();
        takers.extend(guest.memory::<u32>(DATA, 1));
    }
    assert!(takers.is_sorted() && takers[0] == 0 && takers[29] == 1, "{takers:?}");
}

#[test]
fn ir_that_fails_the_verifier_never_becomes_code() {
    let mut program = (**Guest::worker("ld32 $m1, $m0, 0\nexitz $mzero").code.program()).clone();
    let Some(MainOp::Memory(accesses)) = program.bundles[0].main.as_mut().map(|main| &mut main.op) else {
        panic!("it is a load")
    };
    accesses[0].width = 64;
    assert!(Code::new(Arc::new(program)).is_err());
}
