//! The loop analysis on cases that were worked out on paper. The differential tests check that its claims are
//! true; these check that it makes them, and that it gives up where it must.

use ipujit_ir::{DumpFormat, LoopKind, MReg, find_loops, loop_at};

use crate::{dump_all, worker};

/// The lines of the dump that state facts about loops.
fn facts(body: &str) -> Vec<String> {
    let text = dump_all(&worker(body), DumpFormat::Text);
    let lines = text.lines().filter(|line| line.starts_with(' '));
    lines.map(|line| line.split(';').next().unwrap_or(line).trim().to_owned()).collect()
}

/// The facts of a `rpt` around these main instructions, without the heading.
fn repeated(instructions: &[&str]) -> Vec<String> {
    let bundles: String = instructions.iter().map(|main| format!("{{ {main} ; fnop }}\n")).collect();
    facts(&format!("{{ rpt $m11, {} ; fnop }}\n{bundles}", instructions.len() - 1)).split_off(1)
}

const LOAD: &str = "ld64step $a0:1, $mzero, $m0+=, 1";
const PACED_STORE: &str = "st64pace $a0:1, $m0:1+=, $m2, 1";

#[test]
fn steps_through_one_pointer_add_up() {
    assert_eq!(
        repeated(&["ld32step $a0, $m1, $m0+=, $m2", "st64step $a0:1, $m1, $m0+=, -6", "ldz16 $m3, $m0, $m1, 5"]),
        [
            "stream s0: load 4 bytes at $m0 + $m1, stride 4*$m2 - 48",
            "stream s1: store 8 bytes at $m0 + $m1 + 4*$m2, stride 4*$m2 - 48",
            "stream s2: load 2 bytes at $m0 + $m1 + 4*$m2 - 38, stride 4*$m2 - 48",
            "step $m0 by 4*$m2 - 48",
        ]
    );
}

#[test]
fn selectors_choose_each_packed_stride() {
    assert_eq!(
        repeated(&["ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m2, 0b110001"]),
        [
            "stream s0: load 8 bytes at $m0:1.p0, stride 8*$m2.f0",
            "stream s1: load 8 bytes at $m0:1.p1, stride 8",
            "stream s2: store 8 bytes at $m0:1.p2, stride 8*$m2.f2",
            "step $m0:1.p0 by 8*$m2.f0",
            "step $m0:1.p1 by 8",
            "step $m0:1.p2 by 8*$m2.f2",
        ]
    );
}

#[test]
fn arithmetic_on_a_packed_register_assumes_no_carry() {
    assert_eq!(
        repeated(&["add $m0, $m0, $m3", PACED_STORE]),
        [
            "stream s0: store 8 bytes at $m0:1.p2, stride 8*$m2.f0",
            "step $m0:1.p0 by $m3",
            "step $m0:1.p1 by 0",
            "step $m0:1.p2 by 8*$m2.f0",
            "assume within 21 bits: $m0:1.p0 + $m3, stride $m3",
            "assume within 21 bits: $m0:1.p0, stride $m3",
        ]
    );
}

#[test]
fn a_carry_that_cannot_be_ruled_out_loses_only_the_third_address() {
    assert_eq!(
        repeated(&["ld2xst64pace $a0:3, $a4:5, $m0:1+=, $mzero, 0", "add $m0, $m0, $m3", "add $m3, $m3, 8"]),
        [
            "stream s0: load 8 bytes, irregular",
            "stream s1: load 8 bytes at $m0:1.p1, stride 8",
            "stream s2: store 8 bytes, irregular",
            "step $m3 by 8",
        ]
    );
}

#[test]
fn a_pair_packed_on_each_trip_follows_its_sources() {
    assert_eq!(
        repeated(&["tapack $m0:1, $m4, $m4, $m5", PACED_STORE, PACED_STORE, "add $m5, $m5, 64"]),
        [
            "stream s0: store 8 bytes at $m5, stride 64",
            "stream s1: store 8 bytes at $m5 + 8*$m2.f0, stride 64",
            "step $m5 by 64",
        ]
    );
}

#[test]
fn a_gather_needs_a_base_that_stays_put() {
    let gather = "ldd16a32 $a0, $m1++, $m0, $m2@";
    let offsets = "stream s1: load 2 bytes at $m1, stride 2";
    assert_eq!(repeated(&[gather])[..2], ["stream s0: load 4 bytes, gathered from $m0", offsets]);
    assert_eq!(repeated(&[gather, "add $m0, $m0, 4"])[..2], ["stream s0: load 4 bytes, irregular", offsets]);
}

#[test]
fn what_is_not_evenly_spaced_is_irregular() {
    for body in [
        &["ld32step $m0, $mzero, $m0+=, 1"][..],
        &["ld32step $a0, $mzero, $m0+=, $m0"],
        &["ld32step $a0, $mzero, $m0+=, $m1", "add $m1, $m1, 1"],
        &[LOAD, "movz $m0, $m1, $m2"],
        &[LOAD, "mov $m0, $m1"],
        &[LOAD, "atom $m0, $a0"],
        &[LOAD, "mul $m0, $m0, 3"],
        &["mul $m0, $m1, $m1", LOAD, "add $m1, $m1, 8"],
        &[PACED_STORE, "add $m2, $m2, 1"],
        &[PACED_STORE, "ld32 $m1, $m3, 0"],
        &[PACED_STORE, "mov $m1, $m0"],
        &["st64pace $a0:1, $m0:1+=, $m1, 1"],
    ] {
        assert!(repeated(body)[0].ends_with("irregular"), "{body:?}");
    }
}

#[test]
fn a_pointer_that_cannot_be_written_does_not_move() {
    let facts = repeated(&["ld32step $a0, $mzero, $mvertex_base+=, 1"]);
    assert_eq!(facts, ["stream s0: load 4 bytes at $mvertex_base, stride 0"]);
}

#[test]
fn the_counter_counts_down() {
    assert_eq!(
        facts("1: ld32 $a0, $m0, $m1\nbrnzdec $m1, 1b"),
        ["loop brnzdec: $m1 + 1 trips, 2 bundles per trip", "stream s0: load 4 bytes at $m0 + 4*$m1, stride -4"]
    );
}

#[test]
fn an_outer_stride_multiplies_the_inner_trip_counts() {
    let nest = format!(
        "1: st32 $a0, $m0, 0\nmov $m2, $m3\n2: {{ rpt $m4, 0 ; fnop }}\n{{ {LOAD} ; fnop }}\n\
         brnzdec $m2, 2b\nbrnzdec $m1, 1b"
    );
    assert_eq!(facts(&nest)[1], "stream s0: store 4 bytes at $m0, stride 8*$m4 + 8*$m3*$m4");
}

#[test]
fn an_inner_loop_that_may_be_cut_short_has_no_trip_count() {
    for (before, inside) in [("brz $m5, 3f", ""), ("", "brz $m5, 4f"), ("mov $m2, $m1", "")] {
        let nest = format!(
            "1: st32 $a0, $m0, 0\nmov $m2, $m3\n{before}\n2: {LOAD}\n{inside}\n3: brnzdec $m2, 2b\n4: brnzdec $m1, 1b"
        );
        assert_eq!(facts(&nest)[1], "stream s0: store 4 bytes, irregular", "{nest}");
    }
}

#[test]
fn branches_keep_what_all_paths_agree_on() {
    let body = "1: st32 $a0, $m0, 0\nst32 $a0, $m1, 0\nbrz $m5, 2f\nadd $m0, $m0, 4\nadd $m1, $m1, 4\nbri 3f\n\
                2: add $m0, $m0, 4\n3: brnzdec $m2, 1b";
    assert_eq!(facts(body)[1..3], ["stream s0: store 4 bytes at $m0, stride 4", "stream s1: store 4 bytes, irregular"]);
}

#[test]
fn a_callee_may_change_any_pointer() {
    assert_eq!(facts(&format!("1: {LOAD}\ncall $lr, other\nbrnzdec $m2, 1b"))[1], "stream s0: load 8 bytes, irregular");
}

#[test]
fn a_counter_that_something_else_writes_makes_no_loop() {
    for body in ["1: add $m1, $m1, 1\nbrnzdec $m1, 1b", "1: nop\nbrnzdec $mvertex_base, 1b", "brnzdec $m1, 1f\n1: nop"]
    {
        assert_eq!(facts(body), [""; 0], "{body}");
    }
}

#[test]
fn loops_nest_or_lie_apart() {
    let program = worker("1: nop\n2: nop\nbrnzdec $m0, 1b\nbrnzdec $m1, 2b\nbrnzdec $m2, 1b");
    let [outer] = &find_loops(&program, 0..program.bundles.len())[..] else { panic!("one loop holds the rest") };
    assert_eq!((outer.kind, &outer.body, outer.straight), (LoopKind::CountDown(MReg(2)), &(0..5), false));
    assert_eq!(outer.inner.iter().map(|inner| (inner.body.start, inner.body.end)).collect::<Vec<_>>(), [(0, 3)]);
    assert_eq!(loop_at(&program, 0).as_ref(), outer.inner.first());
    assert_eq!(loop_at(&program, 2), None);
    assert_eq!(find_loops(&program, 1..3), []);
}

#[test]
fn expressions_stay_small() {
    let squarings = ["add $m1, $m1, $m2", "mul $m1, $m1, $m1"].repeat(100);
    let body = [&["mov $m1, $m3"], &squarings[..], &["ld32 $a0, $m1, 0"]].concat();
    assert_eq!(repeated(&body), ["stream s0: load 4 bytes, irregular"]);
}
