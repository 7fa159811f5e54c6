//! The order of things within a bundle and a loop, and what outlives a vertex.

use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::stacks;

#[test]
fn a_store_sends_the_value_that_the_other_lane_overwrites() {
    let guest = Guest::worker("{ st32 $a0, $m0, 0\n f32add $a0, $a0, $a0 }\n exitz $mzero");
    let guest = guest.with_m(0, &[DATA]).with_a(0, &[3f32]).run();
    assert_eq!(guest.memory::<f32>(DATA, 1), [3.0]);
    assert_eq!(guest.a::<f32>(0, 1), [6.0]);
}

#[test]
fn arithmetic_sees_the_value_that_the_other_lane_loads_over() {
    let guest = Guest::worker("{ ld32 $a0, $m0, 0\n f32add $a1, $a0, $a0 }\n exitz $mzero");
    let guest = guest.with_m(0, &[DATA]).with_a(0, &[3f32]).with_memory(DATA, &[10f32]).run();
    assert_eq!(guest.a::<f32>(0, 2), [10.0, 6.0]);
}

#[test]
fn a_load_and_store_of_one_address_and_register_swap_them() {
    let guest =
        Guest::worker("tapack $m2:3, $m0, $mzero, $m0\n ldst64pace $a0:1, $a0:1, $m2:3+=, $mzero, 0\n exitz $mzero");
    let guest = guest.with_m(0, &[DATA]).with_a(0, &[1u32, 2]).with_memory(DATA, &[3u32, 4]).run();
    assert_eq!(guest.a::<u32>(0, 2), [3, 4]);
    assert_eq!(guest.memory::<u32>(DATA, 2), [1, 2]);
}

#[test]
fn the_other_lane_runs_whether_or_not_the_branch_is_taken() {
    let body = "{ brz $m0, 1f\n f32add $a0, $a0, $a0 }\n setzi $m1, 9\n1: exitz $mzero";
    for (test, fallen_through) in [(0, 0), (1, 9)] {
        let guest = Guest::worker(body).with_m(0, &[test]).with_a(0, &[3f32]).run();
        assert_eq!((guest.a::<f32>(0, 1)[0], guest.context().m[1]), (6.0, fallen_through));
    }
}

#[test]
fn a_rpt_takes_the_low_16_bits_of_its_count_once_and_its_partner_runs_once() {
    let body = "{ rpt $m0, 1\n f32add $a0, $a0, $a0 }
        { add $m1, $m1, 1\n fnop }
        { setzi $m0, 1\n fnop }
        exitz $mzero";
    for (count, trips) in [(0, 0), (1, 1), (7, 7), (0xffff, 0xffff), (0x10000, 0), (0x30002, 2)] {
        let guest = Guest::worker(body).with_m(0, &[count]).with_a(0, &[3f32]).run();
        assert_eq!((guest.context().m[1], guest.a::<f32>(0, 1)[0]), (trips, 6.0));
        assert_eq!(guest.tile.steps(), 2 + 2 * u64::from(trips));
        assert_eq!(guest.context().repeat.remaining, 0);
    }
}

#[test]
fn read_only_registers_drop_writes() {
    let guest =
        Guest::worker("setzi $m12, 1\n setzi $m13, 1\n setzi $m14, 1\n setzi $m15, 1\n setzi $a13, 1\n exitz $mzero")
            .run();
    assert_eq!(guest.context().m[12..], [stacks::scratch(0).start, DATA, 0, 0]);
    assert_eq!(guest.context().a, [0; 16]);
}

#[test]
fn registers_and_accumulators_outlive_a_vertex_but_the_number_mode_does_not() {
    let body = "add $m0, $m0, 1\n f32mac $a0, $a0\n uget $a2, $FP_CTL\n uput $FP_CTL, $a1\n exitz $mzero";
    let guest = Guest::worker(body).with_a(0, &[3f32.to_bits(), 1 << 20]).run().run();
    assert_eq!(guest.context().m[0], 2);
    assert_eq!(f32::from_bits(guest.context().sums[0]), 18.0);
    assert_eq!(guest.context().a[2], 0);
}
