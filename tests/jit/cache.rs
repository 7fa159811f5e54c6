//! What is compiled, when, and how often.

use ipujit_jit::Policy;
use ipujit_testkit::guest::Guest;
use ipujit_tile::Engine;

const WHEN_HOT: Policy = Policy::WhenHot(50_000);

/// Counts to `$m0` in `$m1`, past a path that is never taken.
const COUNT: &str = "
    bri 2f
1:  brnz $m2, 3f
    add $m1, $m1, 1
2:  brnzdec $m0, 1b
    exitz $mzero
3:  .rept 50
    add $m3, $m3, 1
    .endr
    exitz $mzero";

fn count(guest: &Guest, policy: Policy, to: u32) {
    let mut tile = guest.tile.clone();
    tile.contexts[0].m[0] = to;
    tile.launch(&guest.code, &guest.launch, &mut guest.jit.engine(policy)).unwrap();
    assert_eq!(tile.contexts[0].m[1], to);
}

#[test]
fn threads_and_later_runs_share_one_compilation() {
    let guest = Guest::worker(COUNT);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| count(&guest, Policy::Eager, 100)))));
    count(&guest, WHEN_HOT, 100_000);
    assert_eq!(guest.jit.statistics().functions, 1);
}

#[test]
fn only_hot_paths_are_compiled_when_hot() {
    let guest = Guest::worker(COUNT);
    count(&guest, WHEN_HOT, 100);
    assert_eq!(guest.jit.statistics().functions, 0);
    count(&guest, WHEN_HOT, 100_000);
    assert!((3..10).contains(&guest.jit.statistics().bundles), "{:?}", guest.jit.statistics());
}

#[test]
fn a_forecast_brings_compiling_forward_only_if_the_rest_will_repay_it() {
    // A launch takes 3,000 steps.
    for (nth, total, functions) in [(0, 10, 0), (990, 1000, 0), (0, 1000, 1)] {
        let mut guest = Guest::worker(COUNT).with_m(0, &[1000]);
        let mut engine = guest.jit.engine(WHEN_HOT);
        engine.forecast(nth, total);
        guest.tile.launch(&guest.code, &guest.launch, &mut engine).unwrap();
        assert_eq!((guest.tile.contexts[0].m[1], guest.jit.statistics().functions), (1000, functions));
    }
}

#[test]
fn a_long_function_is_compiled_once_in_bounded_pieces() {
    let guest = Guest::worker(".rept 1000\nadd $m0, $m0, 3\nbrneg $m0, 1f\n.endr\n1: exitz $mzero").run();
    assert_eq!(guest.context().m[0], 3000);
    let statistics = guest.jit.statistics();
    assert!(statistics.functions >= 4 && statistics.bundles < 2010, "{statistics:?}");
}

#[test]
fn a_long_repeat_is_compiled_before_its_first_trip() {
    let guest = Guest::worker("{ rpt $m0, 0; fnop }\n{ add $m1, $m1, 1; fnop }\nexitz $mzero");
    count(&guest, WHEN_HOT, 100);
    assert_eq!(guest.jit.statistics().functions, 0);
    count(&guest, WHEN_HOT, 60_000);
    assert_eq!(guest.jit.statistics().functions, 1);
}

#[test]
fn entering_a_straight_run_at_every_point_compiles_it_a_bounded_number_of_times() {
    // Each trip jumps one instruction further into the run.
    let body = "
        setzi $m2, 2f
    1:  br $m2
    2:  .rept 300
        add $m1, $m1, 1
        .endr
        add $m2, $m2, 4
        brnzdec $m0, 1b
        exitz $mzero";
    let guest = Guest::worker(body).with_m(0, &[299]).run();
    assert_eq!(guest.context().m[1], 300 * 301 / 2);
    assert!(guest.jit.statistics().bundles < 300 * 30, "{:?}", guest.jit.statistics());
}
