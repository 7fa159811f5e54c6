//! What each pass makes of a loop, as `dump --stage plan` tells it.

use expect_test::{Expect, expect};
use ipujit_jit::{Jit, Listing, Optimisation, Options};

use ipujit_testkit::guest::{DATA, Guest, host_makes_plans};

const OUT: u32 = DATA + 0x10000;

#[track_caller]
fn check(guest: Guest, expected: Expect) {
    let guest = guest.run();
    if host_makes_plans() {
        expected.assert_eq(&guest.jit.listing(guest.launch.entry, Listing::Plan).unwrap());
    }
}

/// Six workers take turns to scale pairs, with a load, a product and a store in flight.
fn scale() -> Guest {
    let body = "get $m3, $WSR
        and $m3, $m3, 7
        shl $m3, $m3, 3
        mov $m4, $m3
        { rpt $m2, 1; fnop }
        { ld64step $a0:1, $m0, $m3+=, 6; f32v2mul $a2:3, $a4:B, $a0:1 }
        { st64step $a2:3, $m1, $m4+=, 6; fnop }
        exitz $mzero";
    Guest::multi(body).with_m(0, &[DATA, OUT, 100])
}

#[test]
fn workers_and_trips_are_fused_and_the_pipeline_is_undone() {
    check(
        scale(),
        expect![[r#"
        loop rpt at test.S:12
          plan: 2 bundles in a trip
            stream $m0 + $m3, +48 a trip, +8 a worker: reads 8 bytes
            stream $m1 + $m4, +48 a trip, +8 a worker: writes 8 bytes
            fuse-workers: six workers run as one
            fuse-trips: 2 trips run as one
            unpipeline: after 2 trips, nothing passes from trip to trip
            lanes: 24 mul
    "#]],
    );
}

#[test]
fn a_pass_that_is_off_says_so() {
    let without = |optimisation| {
        let mut guest = scale();
        guest.jit = Jit::new(guest.code.clone(), Options::default().without(optimisation)).unwrap();
        guest
    };
    check(
        without(Optimisation::FuseWorkers),
        expect![[r#"
        loop rpt at test.S:12
          plan: 2 bundles in a trip
            stream $m0 + $m3, +48 a trip: reads 8 bytes
            stream $m1 + $m4, +48 a trip: writes 8 bytes
            fuse-workers: switched off
            fuse-trips: 16 trips run as one
            unpipeline: after 2 trips, nothing passes from trip to trip
            lanes: 32 mul
    "#]],
    );
    check(
        without(Optimisation::FuseTrips),
        expect![[r#"
        loop rpt at test.S:12
          plan: 2 bundles in a trip
            stream $m0 + $m3, +48 a trip, +8 a worker: reads 8 bytes
            stream $m1 + $m4, +48 a trip, +8 a worker: writes 8 bytes
            fuse-workers: six workers run as one
            fuse-trips: switched off
            unpipeline: after 2 trips, nothing passes from trip to trip
            lanes: 12 mul
    "#]],
    );
    check(
        without(Optimisation::Unpipeline),
        expect![[r#"
        loop rpt at test.S:12
          plan: 2 bundles in a trip
            stream $m0 + $m3, +48 a trip, +8 a worker: reads 8 bytes
            stream $m1 + $m4, +48 a trip, +8 a worker: writes 8 bytes
            fuse-workers: six workers run as one
            fuse-trips: 2 trips run as one
            unpipeline: switched off
            lanes: 24 mul
    "#]],
    );
    check(
        without(Optimisation::HoistChecks),
        expect![[r#"
        loop rpt at test.S:12
          no plan: `hoist-checks` is switched off
    "#]],
    );
}

#[test]
fn a_sum_feeds_later_trips() {
    let body = "{ rpt $m2, 0; fnop }
        { ld64step $a0:1, $mzero, $m0+=, 1; f32v2add $a2:3, $a2:3, $a0:1 }
        exitz $mzero";
    check(
        Guest::worker(body).with_m(0, &[DATA, OUT, 200]),
        expect![[r#"
        loop rpt at test.S:8
          plan: 1 bundle in a trip
            stream $m0, +8 a trip: reads 8 bytes
            fuse-workers: no, unless six workers run it together and take turns in one buffer
            fuse-trips: 8 trips run as one
            unpipeline: no, a register or a store feeds later trips
            lanes: 16 add
    "#]],
    );
}

#[test]
fn a_nest_is_flattened_for_its_inner_count() {
    let body = "1: { rpt $m2, 0; fnop }
        { st64step $a0:1, $mzero, $m1+=, 2; fnop }
        add $m1, $m1, $m4
        brnzdec $m3, 1b
        exitz $mzero";
    check(
        Guest::worker(body).with_m(0, &[DATA, OUT, 3, 99, 16]),
        expect![[r#"
            loop brnzdec $m3 at test.S:7
              when $m2 = 3, $m4 = 16
              plan: 6 bundles in a trip, with its inner loops flattened
                stream $m1, +64 a trip: writes 3 runs of 8 bytes, 16 apart
                fuse-workers: no, unless six workers run it together and take turns in one buffer
                fuse-trips: 4 trips run as one
                unpipeline: after 1 trip, nothing passes from trip to trip
                lanes: none, it does no arithmetic
            loop rpt at test.S:8
              flattened into the plan of a loop around it
        "#]],
    );
}

#[test]
fn a_pointer_that_each_trip_loads_again_is_a_constant_and_a_comparison_is_a_bound() {
    let body = "1: ld32 $m1, $mvertex_base, 0
        st32 $a0, $m1, $m3
        add $m3, $m3, 1
        cmpult $m4, $m3, $m2
        brnz $m4, 1b
        exitz $mzero";
    check(
        Guest::worker(body).with_memory(DATA, &[OUT]).with_m(2, &[200]),
        expect![[r#"
            loop back from test.S:11 at test.S:7
              when [$mvertex_base] = 0x90000
              plan: 5 bundles in a trip
                stream $mvertex_base, +0 a trip: reads 4 bytes
                stream 4 * $m3 + 589824, +4 a trip: writes 4 bytes
                while $m3 + 1 < $m2
                fuse-workers: no, unless six workers run it together and take turns in one buffer
                fuse-trips: 32 trips run as one
                unpipeline: after 1 trip, nothing passes from trip to trip
                lanes: none, it does no arithmetic
        "#]],
    );
}

#[test]
fn a_load_that_nothing_reads_is_only_checked() {
    let body = "{ rpt $m2, 2; fnop }
        { ld64step $a0:1, $mzero, $m3+=, 1; fnop }
        { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
        { st64step $a0:1, $mzero, $m1+=, 1; fnop }
        exitz $mzero";
    check(
        Guest::worker(body).with_m(0, &[DATA, OUT, 100, OUT + 0x8000]),
        expect![[r#"
            loop rpt at test.S:8
              plan: 3 bundles in a trip
                stream $m0, +8 a trip: reads 8 bytes
                stream $m1, +8 a trip: writes 8 bytes
                stream $m3, +8 a trip: only checked, since what it loads is discarded
                fuse-workers: no, unless six workers run it together and take turns in one buffer
                fuse-trips: 16 trips run as one
                unpipeline: after 1 trip, nothing passes from trip to trip
                lanes: none, it does no arithmetic
        "#]],
    );
}

#[test]
fn an_obstacle_names_its_line() {
    let chase = "1: ld32 $m0, $m0, 0
        brnzdec $m2, 1b
        exitz $mzero";
    check(
        Guest::worker(chase).with_memory(DATA, &[DATA]).with_m(0, &[DATA, 0, 100]),
        expect![[r#"
        loop brnzdec $m2 at test.S:7
          no plan: an address, a count or a branch here depends on loaded data
            test.S:7: ld32 $m0, $m0, 0
    "#]],
    );
    let bytes = "1: ldz8step $m1, $mzero, $m0+=, 1
        brnzdec $m2, 1b
        exitz $mzero";
    check(
        Guest::worker(bytes).with_m(0, &[DATA, 0, 100]),
        expect![[r#"
        loop brnzdec $m2 at test.S:7
          no plan: this instruction has no vector form
            test.S:7: ldz8step $m1, $mzero, $m0+=, 1
    "#]],
    );
}
