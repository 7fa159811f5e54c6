//! Accesses that leave their tensor for another.

use ipujit_inspect::NamedRegion;

use crate::case::{Case, X};

/// `y` lies `gap` bytes after the eight words of `x`.
fn neighbours(gap: u32, body: &str) -> Case {
    Case::worker(body).y(NamedRegion::tensor("y", X + 32 + gap, 4, &[64]))
}

#[test]
fn a_walk_is_followed_into_the_next_tensor() {
    for store in ["st32step $m1, $mzero, $m0+=, 1 MARK", "st32 $m1, $m0, 0 MARK\n add $m0, $m0, 4"] {
        let walk = |trips: u32, mark| {
            neighbours(0, &format!("setzi $m2, {}\n1: {}\n brnzdec $m2, 1b", trips - 1, store.replace("MARK", mark)))
        };
        walk(8, "").stays_quiet();
        let finding = walk(10, "//! out-of-bounds-write").finding();
        assert_eq!((finding.message.as_str(), finding.count), ("a store strays from `x` into `y[0]`", 2));
    }
}

#[test]
fn one_long_step_or_a_constant_index_can_clear_the_padding() {
    neighbours(96, "setzi $m2, 1\n1: ld32step $m3, $mzero, $m0+=, 40 //! out-of-bounds-read\n brnzdec $m2, 1b").check();
    let finding = neighbours(96, "st32 $m1, $m0, 33 //! out-of-bounds-write").finding();
    assert_eq!(finding.notes, ["counted from its own tensor, that is `x[33]`"]);
}

#[test]
fn a_short_over_read_and_a_change_of_tensor_are_meant() {
    neighbours(0, "ld32 $m2, $m0, 13").stays_quiet();
    neighbours(0, "ld32 $m2, $m0, 14 //! out-of-bounds-read").check();
    neighbours(0, "st32 $m0, $m1, 0\n sub $m2, $m1, $m0\n st32 $m0, $m0, $m2, 1").stays_quiet();
    let routine = "call $lr, 2f\n mov $m0, $m1\n call $lr, 2f\n exitz $mzero
        2: setzi $m2, 3\n1: st32step $m1, $mzero, $m0+=, 1\n brnzdec $m2, 1b\n br $lr";
    neighbours(0, routine).stays_quiet();
}
