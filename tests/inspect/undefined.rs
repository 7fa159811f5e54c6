//! Undefined data: where it may go, where it may not, and what the report says of its origin.

use ipujit_inspect::{Allow, FindingKind, Lines, NamedRegion};

use crate::case::{Case, Y};

const CLEAR: &str = "setzi $a7, 8\n uput $FP_CLR, $a7";

#[test]
fn a_spare_lane_is_reported_with_its_load_and_element() {
    let case = Case::worker("ld32 $a0, $m0, 1\n f16v2mul $azero, $a0, $a0 //! undefined-value").x(&[1u16; 3]);
    let load = case.line_of("ld32 $a0");
    let finding = case.finding();
    assert_eq!((finding.tensor.as_deref(), finding.element, finding.worker), (Some("x"), Some(3), Some(0)));
    assert_eq!(finding.notes, [format!("test.S:{load} loaded it from `x[3]` (just past the end of `x`)")]);
}

#[test]
fn a_spare_lane_that_no_arithmetic_reads_is_harmless() {
    for use_of_it in [
        "sort4x16lo $a0, $a0, $azero\n f16v2mul $a0, $a0, $a0",
        "f16v2mul $a0, $a0:BL, $azero",
        "f16tof32 $a0, $a0",
        "swap16 $a0, $a0\n f16v4add $a2:3, $a0:BU, $azeros",
        "setzi $a1, 0xffff\n and $a0, $a0, $a1\n f16v2exp $a0, $a0",
        "f16v2class $a0, $a0\n atom $m2, $a0\n and $m2, $m2, 0xff\n brz $m2, 1f\n1:",
        "st32 $a0, $m1, 0",
    ] {
        Case::worker(&format!("ld32 $a0, $m0, 0\n{use_of_it}")).x(&[1u16]).stays_quiet();
    }
}

#[test]
fn every_kind_of_arithmetic_consumes_the_lanes_that_it_reads() {
    for operation in [
        "f16v2add $a2, $a0:BU, $azero",
        "f16v2max $a2, $azero, $a0",
        "f16v2cmpeq $a2, $a0, $azero",
        "f16v4clamp $a2:3, $azeros, $a0",
        "f16v2tof32 $a2:3, $a0",
        "f16v2sum $a2, $a0",
        "f16v2tanh $a2, $a0",
        "f16v2cmac $azero, $a0",
        "f16v2gina $a2, $a0, 0",
        "f32toi32 $a2, $a0",
    ] {
        Case::worker(&format!("{CLEAR}\n ld32 $a0, $m0, 0\n {operation} //! undefined-value")).x(&[1u16]).check();
    }
}

#[test]
fn with_traps_switched_off_only_lanes_that_are_kept_matter() {
    let widen = "ld32 $a0, $m0, 0\n f16v2tof32 $a0:1, $a0";
    let case = |mode: &str, rest: &str| Case::worker(&format!("{mode}\n{widen} {rest}")).x(&[1u16]).output(4, 1);
    for off in ["uput $FP_CTL, $azero", "uget $a0, $FP_CTL\n andc $a0, $a0, 7\n uput $FP_CTL, $a0"] {
        case(off, "\n st32 $a0, $m1, 0").stays_quiet();
        case(off, "\n st32 $a1, $m1, 0 //! undefined-value").check();
        let sum = format!("\n{CLEAR}\n f32v2mac $a0:1, $a0:1\n f32v2gina $a2:3, $azeros, 0");
        case(off, &format!("{sum}\n st32 $a2, $m1, 0")).stays_quiet();
        case(off, &format!("{sum}\n st32 $a3, $m1, 0 //! undefined-value")).check();
    }
    // The traps that the vertex was given may be on, even though they are off in this run.
    let restored = "uget $a2, $FP_CTL\n uput $FP_CTL, $azero\n uput $FP_CTL, $a2";
    case(restored, "//! undefined-value\n st32 $a0, $m1, 0").check();
}

#[test]
fn one_mistake_is_reported_once_and_counted() {
    let body = "setzi $m2, 4\n1: f32add $a1, $a0, $a0 //! undefined-value\n f32mul $a1, $a1, $a1\n brnzdec $m2, 1b";
    let finding = Case::multi(body).finding();
    assert_eq!(finding.count, 6 * 5);
    assert_eq!(finding.notes, ["it comes from $a0, which nothing has set"]);
}

#[test]
fn expansions_of_one_line_share_a_finding() {
    let body = ".macro ADD\n f32add $a1, $a0, $a0 //! undefined-value\n.endm\n ADD\n ADD\n.rept 3\n ADD\n.endr";
    assert_eq!(Case::worker(body).finding().count, 5);
}

#[test]
fn an_undefined_weight_pointer_matters_only_when_weights_are_loaded() {
    Case::supervisor("put $CCCSLOAD, $m5\n br $lr").stays_quiet();
    Case::supervisor("put $CCCSLOAD, $m5\n ld64putcs 0 //! undefined-value\n br $lr").check();
}

#[test]
fn branches_addresses_and_counts_need_defined_bits() {
    for body in [
        "brz $m5, 1f //! undefined-value\n1:",
        "shl $m2, $m5, 31\n brneg $m2, 1f //! undefined-value\n1:",
        "brnzdec $m5, 1f //! undefined-value\n1:",
        "and $m2, $m5, 1\n ld32 $m3, $m0, $m2 //! undefined-value",
        "ld32 $m3, $m5, 0 //! undefined-value",
        "movz $m0, $m5, $m1\n ld32 $m3, $m0, 0 //! undefined-value",
        "ld32step $m3, $mzero, $m0+=, $m5\n ld32 $m3, $m0, 0 //! undefined-value",
        "nop\n rpt $m5, 0 //! undefined-value\n { nop; fnop }",
        "uput $FP_CTL, $a3 //! undefined-value",
    ] {
        Case::worker(body).check();
    }
}

#[test]
fn bits_that_cannot_matter_decide_nothing() {
    for test in [
        "or $m2, $m5, 1",
        "shl $m2, $m5, 8\n add $m2, $m2, 77\n and $m2, $m2, 0xff",
        "shr $m2, $m5, 16\n shr $m2, $m2, 16",
        "xor $m2, $m5, $m5",
        "mul $m2, $m5, 0",
        "and $m2, $m5, 7\n cmpult $m2, $m2, 8",
        "setzi $m3, 1\n movz $m2, $m3, $m0",
        "mov $m2, $m0\n movz $m2, $m5, $m0",
    ] {
        Case::worker(&format!("{test}\n brz $m2, 1f\n1:")).stays_quiet();
    }
}

#[test]
fn narrow_loads_take_only_their_own_bytes() {
    let loads = "ldz8 $m2, $m0, 2\n brz $m2, 1f\n1: lds16 $m2, $m0, 1\n brneg $m2, 2f //! undefined-value\n2:";
    Case::worker(loads).x(&[1u8; 3]).check();
    Case::worker("ldz16 $m2, $m0, 1\n brneg $m2, 1f\n1:").x(&[1u8; 3]).stays_quiet();
}

#[test]
fn each_packed_address_and_stride_is_tracked_by_itself() {
    let unused_slot = "tapack $m2:3, $m0, $m7, $m1\n add $m2, $m2, 8\n ldst64pace $a0:1, $azeros, $m2:3+=, $mzero, 0";
    Case::worker(unused_slot).stays_quiet();
    Case::worker(&format!("{unused_slot}\n ld2x64pace $a0:1, $a2:3, $m2:3+=, $mzero, 0 //! undefined-value")).check();

    let half_set_strides = "tapack $m2:3, $m0, $mzero, $m1\n shl $m4, $m7, 10\n st64pace $azeros, $m2:3+=, $m4, 1";
    Case::worker(&format!("{half_set_strides}\n st64pace $azeros, $m2:3+=, $m4, 2")).stays_quiet();
    let again = "st64pace $azeros, $m2:3+=, $m4, 2\n st64pace $azeros, $m2:3+=, $mzero, 0 //! undefined-value";
    Case::worker(&format!("{half_set_strides}\n{again}")).check();
}

#[test]
fn a_gather_may_read_one_delta_too_many_but_not_use_it() {
    let gather = "ldz16step $m2, $mzero, $m0+=, 1\n ldd16a32 $a0, $m0++, $m1, $m2@";
    Case::worker(gather).x(&[4u16]).stays_quiet();
    Case::worker(&format!("{gather}\n ldd16a32 $a0, $m0++, $m1, $m2@ //! undefined-value")).x(&[4u16]).check();
}

#[test]
fn both_lanes_read_before_either_writes() {
    Case::worker("{ ld32 $a0, $m0, 0\n f32add $a1, $a0, $a0 } //! undefined-value").check();
    Case::worker("{ st32 $a0, $m1, 0 //! undefined-value\n setzi $a0, 1 }").output(4, 1).check();
}

#[test]
fn accumulators_must_be_cleared_before_they_are_added_to_or_narrowed() {
    let scale = "uput $TAS, $azero";
    for operation in ["f32v2mac $azeros, $azeros", "f16v4gacc $a0:1", "f16v4mix $azeros, $azeros, $azeros"] {
        let finding = Case::worker(&format!("{scale}\n{operation} //! undefined-value")).finding();
        assert!(finding.notes[0].contains("accumulator 0"), "{finding:?}");
        Case::worker(&format!("{CLEAR}\n{scale}\n{operation}")).stays_quiet();
    }
    Case::worker(&format!("{scale}\n f32v2axpy $a0:1, $azeros, $azeros\n f32v2mac $azeros, $azeros")).stays_quiet();
    Case::worker(&format!("{CLEAR}\n f32v2axpy $a0:1, $azeros, $azeros //! undefined-value")).check();
}

#[test]
fn a_shift_through_the_accumulators_keeps_its_order() {
    let push = "f32v2gina $a0:1, $azeros, 0\n";
    Case::worker(&format!("{} st64 $a0:1, $m1, 0 //! undefined-value", push.repeat(4))).output(4, 2).check();
    Case::worker(&format!("{} st64 $a0:1, $m1, 0", push.repeat(5))).output(4, 2).stays_quiet();
}

#[test]
fn a_transpose_moves_an_undefined_half_to_its_own_column() {
    // Every row is x[0..4], of which the last is undefined, so only the last column is.
    let transpose = "ld64 $a0:1, $m0, 0
        f16v4istacc $azeros, $a0:1, $a0:1, 0
        f16v4istacc $azeros, $a0:1, $a0:1, 1
        f16v4stacc $a2:3, 0
        f16v4add $azeros, $a2:3, $azeros
        f16v4stacc $a2:3, 1
        f16v4add $azeros, $a2:3, $azeros
        f16v4stacc $a2:3, 1
        f16v4add $azeros, $a2:3, $azeros
        f16v4stacc $a2:3, 1
        f16v4add $azeros, $a2:3, $azeros //! undefined-value";
    assert_eq!(Case::worker(transpose).x(&[1u16; 3]).finding().element, Some(3));
}

#[test]
fn the_matrix_unit_needs_the_weights_of_its_phase_and_engines() {
    let case = |flags: &str| {
        Case::supervisor(&format!(
            "ld32 $m1, $m0, 0\n put $CCCSLOAD, $m1\n ld64putcs 0\n ld64putcs 4
             setzi $m1, work\n runall $m1, $m0, 0\n sync 2\n br $lr
             .worker\n work: {CLEAR}\n f16v4sisoamp $a0:1, $azeros, $azeros, {flags}\n exitz $mzero"
        ))
    };
    case("TAMP_F16V4_E1_P0").stays_quiet();
    let twice = "TAMP_F16V4_E1_P1 //! undefined-value\n f16v4sisoamp $a0:1, $azeros, $azeros, TAMP_F16V4_E1_P1";
    assert!(case(twice).finding().notes[0].contains("$CWEI_0_1"));
    assert!(case("TAMP_F16V4_E2_P0 //! undefined-value").finding().notes[0].contains("$CWEI_2_0"));
}

#[test]
fn undefined_results_are_blamed_on_the_store_that_left_them() {
    let copy = "ld64 $a0:1, $m0, 0\n st64 $a0:1, $m1, 0";
    let finding = Case::worker(&format!("{copy} //! undefined-value")).x(&[1u16; 3]).output(2, 4).finding();
    assert_eq!((finding.tensor.as_deref(), finding.element), (Some("y"), Some(3)));
    Case::worker(&format!("{copy}\n st32 $mzero, $m1, 1")).x(&[1u16; 3]).output(2, 4).stays_quiet();
}

#[test]
fn a_result_that_is_never_written_is_named() {
    let y = NamedRegion::tensor("y", Y, 4, &[2, 2]).without_data().with_expectation();
    let findings = Case::worker("st64 $azeros, $m1, 0\n st32 $mzero, $m1, 3").y(y).findings();
    let messages: Vec<_> = findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!(messages, ["nothing writes `y[1, 0]`, which the job checks"]);
}

#[test]
fn stacks_and_blank_tensors_start_undefined_and_data_sections_do_not() {
    let branch_on = |load: &str, mark: &str| format!("{load}\n brz $m2, 1f {mark}\n1:");
    Case::worker(&branch_on("ld32 $m2, $mworker_base, 0", "//! undefined-value")).check();
    let blank = NamedRegion::tensor("y", Y, 4, &[1]).without_data();
    Case::worker(&branch_on("ld32 $m2, $m1, 0", "//! undefined-value")).y(blank).check();
    let table = ".data\n.align 4\n table: .int 3\n.text\n setzi $m2, table\n ld32 $m2, $m2, 0";
    Case::worker(&branch_on(table, "")).stays_quiet();
}

#[test]
fn registers_stay_defined_from_one_vertex_to_the_next() {
    let body = "ld32 $m2, $m0, 0\n brz $m2, 1f\n f32add $a0, $a0, $a0\n1: setzi $a0, 0\n st32 $m0, $m0, 0";
    Case { launches: 2, ..Case::worker(body) }.stays_quiet();
}

#[test]
fn a_job_allows_one_kind_at_a_line_or_at_its_invocation() {
    let case = || Case::worker(".macro TWICE\n f32add $a1, $a0, $a0\n.endm\n TWICE // call");
    let left = |kind, file: Option<&str>, text| {
        let mut case = case();
        let line = case.line_of(text);
        let lines = Lines { file: file.map(String::from), first: line, last: line };
        case.options.allow = [Allow::new(kind, lines)].into();
        case.findings().len()
    };
    assert_eq!(left(FindingKind::UndefinedValue, None, "f32add"), 0);
    assert_eq!(left(FindingKind::UndefinedValue, Some("test.S"), "// call"), 0);
    assert_eq!(left(FindingKind::UndefinedValue, Some("st.S"), "f32add"), 1);
    assert_eq!(left(FindingKind::UndefinedValue, None, ".endm"), 1);
    assert_eq!(left(FindingKind::Race, None, "f32add"), 1);
}

#[test]
fn the_repeat_registers_mean_nothing_until_a_loop_has_run() {
    let read = "get $m2, $REPEAT_END\n brz $m2, 1f";
    let after = |trips| format!(".align 8\n {{ rpt {trips}, 0; fnop }}\n {{ nop; fnop }}\n {read}");
    Case::worker(&format!("{read} //! undefined-value\n1:")).check();
    Case::worker(&format!("{} //! undefined-value\n1:", after(0))).check();
    Case::worker(&format!("{}\n1:", after(2))).stays_quiet();
}

#[test]
fn a_function_of_the_host_passes_on_what_is_undefined() {
    let after = |set: &str, mark: &str| format!("{set}\n call $lr, powf\n mov $m2, $a0\n brz $m2, 1f {mark}\n1:");
    Case::worker(&after("zero $a0", "//! undefined-value")).check();
    Case::worker(&after("zero $a0:1", "")).stays_quiet();
    Case::worker("call $lr, __floatsidf\n mov $m2, $m5\n call $lr, __adddf3\n brz $m1, 1f //! undefined-value\n1:")
        .check();
}

#[test]
fn an_extreme_is_defined_when_the_undefined_bits_cannot_decide_it() {
    let branch = |op: &str, mark: &str| Case::worker(&format!("ldz8 $m2, $m0, 32\n {op}\n brz $m2, 1f {mark}\n1:"));
    branch("min $m2, $m2, 0", "").stays_quiet();
    branch("max $m2, $m2, 255", "").stays_quiet();
    branch("min $m2, $m2, 1", "//! undefined-value").check();
}
