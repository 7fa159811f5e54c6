//! Accesses of different contexts that nothing orders.

use crate::case::{Case, WORKER_ID};

/// Takes a context far longer than any other part of these kernels.
const PAUSE: &str = "setzi $m7, 99\n9: brnzdec $m7, 9b";

/// A supervisor that has `y` in `$m1` and `work` in `$m2`. Its workers have `y` in `$m1` too.
fn supervised(supervisor: &str, worker: &str) -> Case {
    Case::supervisor(&format!(
        "ld32 $m1, $m0, 1\n setzi $m2, work\n{supervisor}\n br $lr
         .worker\n work: ld32 $m1, $mvertex_base, 1\n{worker}\n exitz $mzero"
    ))
}

#[test]
fn different_values_in_one_word_race_and_equal_ones_do_not() {
    let finding = Case::multi("st32 $m2, $m1, 3 //! race").finding();
    assert_eq!((finding.worker, finding.element, finding.count), (Some(1), Some(3), 5));
    assert_eq!(finding.message, "worker 1 and worker 0 both store to the word that holds `y[3]`");
    Case::multi("st32 $m0, $m1, 3\n ld32 $m3, $m1, 3\n ld32 $m3, $m3, 0").stays_quiet();
    Case::multi("stm32 $m2, $m1, $m2").stays_quiet();
}

#[test]
fn an_equal_store_does_not_hide_an_earlier_writer() {
    Case::multi("st32 $m0, $m1, 0\n cmpeq $m3, $m2, 5\n brz $m3, 1f\n st32 $m2, $m1, 0 //! race\n1:").check();
}

#[test]
fn putting_back_a_word_can_undo_a_neighbour() {
    Case::multi("brnz $m2, 1f\n st32 $m0, $m1, 0\n exitz $mzero\n1: ld32 $m3, $m1, 0\n st32 $m3, $m1, 0 //! race")
        .check();
}

#[test]
fn a_load_of_a_neighbours_result_matters_only_if_it_is_used() {
    // Whether the load runs before the store or after it, the verdict is the same.
    for neighbour in [-1, 1] {
        let load = format!("add $m2, $m2, 1\n add $m3, $m2, {neighbour}\n ld32 $a0, $m1, $m3");
        Case::multi(&format!("{load}\n mov $a1, $a0\n stm32 $m2, $m1, $m2")).stays_quiet();
        let case = Case::multi(&format!("{load}\n f32add $a0, $a0, $a0 //! race\n stm32 $m2, $m1, $m2"));
        let store = case.line_of("stm32");
        let finding = case.finding();
        assert_eq!(finding.count, 5);
        assert!(finding.notes[1].ends_with(&format!("test.S:{store}")), "{finding:?}");
    }
}

#[test]
fn a_racing_load_is_followed_through_integer_arithmetic_and_memory() {
    let test = "ld32 $m3, $m1, 5\n add $m3, $m3, 1\n st32 $m3, $mworker_base, 0\n ld32 $m4, $mworker_base, 0";
    Case::multi(&format!("{test}\n brz $m4, 1f //! race\n1: stm32 $m2, $m1, $m2")).check();
}

#[test]
fn a_racing_load_that_becomes_a_result_is_reported_after_the_last_vertex() {
    let body = "add $m3, $m2, 1\n ld32 $m4, $m0, $m3\n stm32 $m4, $m1, $m2 //! race\n stm32 $m3, $m0, $m2";
    Case::multi(body).output(4, 6).check();
}

#[test]
fn a_store_races_only_with_loads_of_the_bytes_that_it_changes() {
    let case = |load: &str, mark: &str| {
        Case::multi(&format!(
            "{load}\n brz $m3, 1f {mark}\n1: cmpeq $m3, $m2, 3\n brz $m3, 2f\n or $m3, $mzero, 1 << 20
             st32 $m3, $m1, 0\n2:"
        ))
    };
    case("ldz16 $m3, $m1, 0", "").stays_quiet();
    case("ld32 $m3, $m1, 0\n and $m3, $m3, 0xff", "").stays_quiet();
    case("ldz16 $m3, $m1, 1", "//! race").check();
}

#[test]
fn the_matrix_unit_may_take_a_neighbours_partial_sums_if_it_drops_the_result() {
    let step = "f16v4hihoamp $a2, $azeros, $a0, TAMP_F16V4_E1_P0";
    let flush = "f16v4hihoamp $a2, $azeros, $azero, TAMP_F16V4_E1_P0";
    let case = |steps: &str, mark: &str| {
        let worker = format!(
            "setzi $a0, 8\n uput $FP_CLR, $a0\n{WORKER_ID}\n add $m3, $m2, 1\n ld32 $a0, $m1, $m3
             {steps}\n stm32 $m3, $m1, $m2\n st32 $a2, $mworker_base, 0 {mark}"
        );
        supervised("setzi $m3, 4\n put $CR, $m3\n runall $m2, $m0, 0\n sync 2", &worker)
    };
    // With one engine, a partial sum comes out two steps after it goes in.
    case(&format!("{step}\n{flush}"), "").stays_quiet();
    case(&format!("{step}\n{flush}\n{flush}"), "//! race").check();
    case(&format!("{step}\n{flush}\n{flush}\n{flush}"), "").stays_quiet();
}

#[test]
fn a_launch_a_sync_and_the_end_of_a_vertex_order_accesses() {
    let (store, read) = ("st32 $m2, $m1, 0", "ld32 $m3, $m1, 0\n brz $m3, 1f\n1:");
    let racing_read = "ld32 $m3, $m1, 0\n brz $m3, 1f //! race\n1:";
    let (launch, sync) = ("runall $m2, $m0, 0", "sync 2");
    supervised(&format!("{store}\n{launch}\n{sync}\n st32 $m0, $m1, 0"), read).stays_quiet();
    supervised(&format!("{read}\n{launch}\n{sync}\n{read}"), "st32 $m1, $m1, 0").stays_quiet();
    supervised(&format!("{launch}\n{store}\n{sync}"), racing_read).check();
    supervised(&format!("{launch}\n{racing_read}\n{sync}"), "st32 $m1, $m1, 0").check();

    // Each worker counts its launches in `x`, and in the second stores where its neighbour did in the first.
    let rotate = "ld32 $m3, $m0, $m2\n add $m4, $m3, 1\n stm32 $m4, $m0, $m2\n add $m3, $m3, $m2\n stm32 $m2, $m1, $m3";
    Case { launches: 2, ..Case::multi(rotate) }.stays_quiet();
}

#[test]
fn a_value_kept_from_an_earlier_launch_is_no_racing_load() {
    let supervisor = "runall $m2, $m0, 0\n sync 2\n setzi $m2, again\n runall $m2, $m0, 0\n sync 2";
    let worker = format!("ld32 $m3, $m1, 5\n exitz $mzero\n again: brz $m3, 1f\n1: {WORKER_ID}\n stm32 $m2, $m1, $m2");
    supervised(supervisor, &worker).stays_quiet();
}

#[test]
fn state_that_is_written_before_each_run_is_ordered_when_slots_are_reused() {
    let eight_runs = "setzi $m3, 7\n setzi $m4, TMEM_REGION0_BASE_ADDR
        1: st32 $m2, $m1, 0\n sub $m5, $m1, $m4\n run $m2, $m5, 0\n add $m1, $m1, 4\n brnzdec $m3, 1b\n sync 2";
    supervised(eight_runs, "ld32 $m3, $mvertex_base, 0\n brz $m3, 2f\n2:").stays_quiet();
}

#[test]
fn weights_must_be_loaded_before_the_launch_that_uses_them() {
    let weights = "put $CCCSLOAD, $m1\n ld64putcs 0\n ld64putcs 4";
    let worker = "setzi $a0, 8\n uput $FP_CLR, $a0\n f16v4sisoamp $a0:1, $azeros, $azeros, TAMP_F16V4_E1_P0";
    let late = format!("{weights}\n runall $m2, $m0, 0\n{weights}\n sync 2");
    supervised(&late, &format!("{worker} //! race")).check();
    supervised(&late, "").stays_quiet();
    supervised(&format!("{weights}\n runall $m2, $m0, 0\n sync 2"), worker).stays_quiet();
}

#[test]
fn weights_must_not_change_before_a_sync_even_if_the_workers_are_done() {
    let weights = "put $CCCSLOAD, $m1\n ld64putcs 0\n ld64putcs 4";
    let worker = "setzi $a0, 8\n uput $FP_CLR, $a0\n f16v4sisoamp $a0:1, $azeros, $azeros, TAMP_F16V4_E1_P0";
    let reload = |between: &str| format!("{weights}\n run $m2, $m3, 0\n{between}\n{weights}\n sync 2");
    let offset = "setzi $m3, TMEM_REGION0_BASE_ADDR\n sub $m3, $m0, $m3";
    supervised(&format!("{offset}\n{}", reload(PAUSE)), &format!("{worker} //! race")).check();
    supervised(&format!("{offset}\n{}", reload("sync 2")), worker).stays_quiet();
    let other_weights = format!("{weights}\n runall $m2, $m0, 0\n{PAUSE}\n ld64putcs 1\n sync 2");
    supervised(&other_weights, worker).stays_quiet();
}

#[test]
fn the_verdict_does_not_depend_on_who_gets_there_first() {
    let (store, read) = ("st32 $m1, $m1, 0", "ld32 $m3, $m1, 0\n brz $m3, 1f //! race\n1:");
    for (early, late) in [("", PAUSE), (PAUSE, "")] {
        let launch = format!("runall $m2, $m0, 0\n{early}");
        let only_first = format!("{WORKER_ID}\n brz $m2, 2f\n exitz $mzero\n2:{late}");
        supervised(&format!("{launch}\n{store}\n sync 2"), &format!("{only_first}\n{read}")).check();
        supervised(&format!("{launch}\n{read}\n sync 2"), &format!("{only_first}\n{store}")).check();
    }
}

/// Starts `work` and then, long after it has exited and so in the same slot, `other`. Both have `y` in `$m1`.
fn in_one_slot(between: &str, work: &str, other: &str) -> Case {
    let supervisor = format!(
        "setzi $m3, TMEM_REGION0_BASE_ADDR\n sub $m3, $m0, $m3\n run $m2, $m3, 0\n{PAUSE}\n{between}
         setzi $m2, other\n run $m2, $m3, 0\n sync 2"
    );
    supervised(&supervisor, &format!("{work}\n exitz $mzero\n other: ld32 $m1, $mvertex_base, 1\n{other}"))
}

#[test]
fn workers_that_happen_to_share_a_slot_still_race() {
    let (store, read) = ("st32 $m1, $m1, 0", "ld32 $m4, $m1, 0\n brz $m4, 1f //! race\n1:");
    let finding = in_one_slot("", store, "st32 $mvertex_base, $m1, 0 //! race").finding();
    assert_eq!(finding.worker, Some(0));
    in_one_slot("", store, read).check();
    in_one_slot("", read, store).check();
    in_one_slot("sync 2", store, "st32 $mvertex_base, $m1, 0").stays_quiet();
    in_one_slot("", "ld32 $m4, $m1, 0\n brz $m4, 1f\n1: st32 $m1, $m1, 0", "st32 $m1, $m1, 1").stays_quiet();
}

#[test]
fn memory_that_belongs_to_a_slot_passes_from_worker_to_worker() {
    let count = |place: &str| format!("ld32 $m4, {place}\n brz $m4, 1f\n1: add $m4, $m4, 1\n st32 $m4, {place}");
    let by_number = format!("{WORKER_ID}\n shl $m2, $m2, 2\n{}", count("$m1, $m2, 0"));
    in_one_slot("", &by_number, &by_number).stays_quiet();
    let scratch = count("$mworker_base, 0");
    in_one_slot("", &format!("st32 $m1, $mworker_base, 0\n{scratch}"), &scratch).stays_quiet();
}

#[test]
fn workers_that_update_one_word_in_step_race_though_they_store_the_same() {
    Case::multi("ld32 $m3, $m1, 0\n add $m3, $m3, 1\n st32 $m3, $m1, 0 //! race").check();
}
