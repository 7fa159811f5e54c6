//! Accesses outside tensors, and accesses that share a bank.

use ipujit_inspect::NamedRegion;

use crate::case::{Case, X, Y};

#[test]
fn a_store_outside_every_region_is_reported_with_its_element() {
    let past = Case::worker("st32 $mzero, $m1, 7\n st32 $mzero, $m1, 8 //! out-of-bounds-write").finding();
    assert_eq!((past.tensor.as_deref(), past.element, past.address), (Some("y"), Some(8), Some(Y + 32)));
    let before = Case::worker("add $m1, $m1, -8\n st64 $azeros, $m1, 0 //! out-of-bounds-write").finding();
    assert_eq!((before.element, before.count), (Some(-2), 1));
    Case::worker("st32 $mzero, $mvertex_base, 2 //! out-of-bounds-write").check();
    Case::worker("st32 $mzero, $mworker_base, 64 //! out-of-bounds-write").check();
    Case::worker("setzi $m2, main\n st32 $mzero, $m2, 0 //! out-of-bounds-write").check();
}

#[test]
fn state_scratch_stack_and_data_may_be_written() {
    let stores = "st32 $m0, $mvertex_base, 1\n st32 $m0, $mworker_base, 63
        add $sp, $mworker_base, -8\n st32 $m0, $sp, 0\n setzi $m2, cell\n st32 $m0, $m2, 0";
    Case::worker(&format!(".data\n.align 4\n cell: .int 0\n.text\n{stores}")).stays_quiet();
}

#[test]
fn the_rest_of_a_last_word_may_be_put_back() {
    for merge in [
        "ldb16 $a1, $m1, 1\n sort4x16lo $a0, $azero, $a1\n st32 $a0, $m1, 0",
        "ld32 $m2, $m1, 0\n shr $m2, $m2, 16\n shl $m2, $m2, 16\n or $m2, $m2, 5\n st32 $m2, $m1, 0",
        "ld32 $m2, $m1, 0\n setzi $m3, 0xffff\n andc $m2, $m2, $m3\n add $m2, $m2, 5\n st32 $m2, $m1, 0",
        "ldz16 $m2, $m1, 1\n st32 $m2, $mworker_base, 0\n ld32 $a1, $mworker_base, 0
         sort4x16lo $a0, $azero, $a1\n st32 $a0, $m1, 0",
        "ldb16 $a1, $m1, 1\n st32 $m0, $m1, 0\n sort4x16lo $a0, $azero, $a1\n st32 $a0, $m1, 0",
    ] {
        Case::worker(merge).output(2, 1).stays_quiet();
    }
}

#[test]
fn the_rest_of_a_first_word_may_be_put_back() {
    let y = || NamedRegion::tensor("y", Y + 2, 2, &[1]);
    let start = "andc $m1, $m1, 3\n ld32 $a0, $m1, 0";
    Case::worker(&format!("{start}\n sort4x16lo $a0, $a0, $azero\n st32 $a0, $m1, 0")).y(y()).stays_quiet();
    let finding = Case::worker(&format!("{start}\n st32 $azero, $m1, 0 //! out-of-bounds-write")).y(y()).finding();
    assert_eq!(finding.element, Some(-1));
}

#[test]
fn an_equal_value_from_elsewhere_is_not_putting_back() {
    let y = || NamedRegion::tensor("y", Y, 2, &[1]).without_data();
    for wrong in ["setzi $a0, 0", "ldb16 $a0, $m1, 0", "ldb16 $a0, $m1, 3"] {
        let case = Case::worker(&format!("{wrong}\n st32 $a0, $m1, 0 //! out-of-bounds-write"));
        assert_eq!(case.y(y()).finding().element, Some(1));
    }
    let flipped = "ld32 $m2, $m1, 0\n xnor $m2, $m2, $mzero\n st32 $m2, $m1, 0 //! out-of-bounds-write";
    Case::worker(flipped).y(y()).check();
}

#[test]
fn a_whole_word_outside_has_no_excuse() {
    Case::worker("ld64 $a0:1, $m0, 0\n st64 $a0:1, $m0, 0 //! out-of-bounds-write").x(&[1u32]).check();
}

#[test]
fn a_vertex_with_the_tile_to_itself_may_put_back_the_rest_of_64_bits() {
    let case = |worker: &str| {
        Case::supervisor(&format!(
            "setzi $m2, work\n setzi $m3, TMEM_REGION0_BASE_ADDR\n sub $m3, $m0, $m3\n run $m2, $m3, 0\n sync 2\n br $lr
             .worker\n work: ld32 $m0, $mvertex_base, 0\n{worker}\n exitz $mzero"
        ))
        .x(&[1u32])
    };
    case("ld64 $a0:1, $m0, 0\n st64 $a0:1, $m0, 0").stays_quiet();
    Case::multi("brnz $m2, 1f\n ld64 $a0:1, $m0, 0\n st64 $a0:1, $m0, 0\n 1:").x(&[1u32]).stays_quiet();
    case("st64 $azeros, $m0, 0 //! out-of-bounds-write").check();
    case("ld32 $a0, $m0, 2\n st32 $a0, $m0, 2 //! out-of-bounds-write").check();
}

#[test]
fn a_load_may_go_24_bytes_beyond_a_tensor() {
    Case::worker("ld64 $a0:1, $m0, 6\n ldz8 $m2, $m0, 55\n add $m0, $m0, -24\n ld32 $m2, $m0, 0").stays_quiet();
    let finding = Case::worker("ldz8 $m2, $m0, 56 //! out-of-bounds-read").finding();
    assert_eq!((finding.tensor.as_deref(), finding.address), (Some("x"), Some(X + 56)));
    let partly = Case::worker("ld64 $a0:1, $m0, 3 //! out-of-bounds-read").x(&[0u32]).finding();
    assert_eq!(partly.message, "a load ends 28 bytes past the end of `x`");
    Case::worker("add $m0, $m0, -28\n ld32 $m2, $m0, 0 //! out-of-bounds-read").check();
}

#[test]
fn a_dummy_load_counts_where_it_reads_and_not_where_it_steps() {
    let there = "ld64step $azeros, $mzero, $m0+=, 100";
    Case::worker(there).stays_quiet();
    Case::worker(&format!("{there}\n ld64step $azeros, $mzero, $m0+=, -100 //! out-of-bounds-read")).check();
}

#[test]
fn loads_of_weights_are_checked() {
    let load = "ld32 $m1, $m0, 0\n add $m1, $m1, 48\n put $CCCSLOAD, $m1\n ld64putcs 0";
    Case::supervisor(&format!("{load}\n ld64putcs 1 //! out-of-bounds-read\n br $lr")).check();
}

#[test]
fn a_job_can_widen_the_over_read() {
    let mut case = Case::worker("ld64 $a0:1, $m0, 10\n ld64 $a0:1, $m0, 11 //! out-of-bounds-read");
    case.options.over_read = 56;
    case.check();
}

#[test]
fn accesses_of_one_instruction_clash_only_in_one_bank() {
    let pairs = [
        (0x60000, 0x63ff8, true),
        (0x63ff8, 0x64000, false),
        (0x7fff8, 0x80010, false),
        (0x90000, 0x90008, false),
        (0x90000, 0x97ff0, true),
        (0x90008, 0x94008, true),
        (0x90000, 0x98000, false),
    ];
    for (x, y, clash) in pairs {
        let mark = if clash { "//! memory-conflict" } else { "" };
        for access in ["ld2x64pace $a0:1, $azeros", "ldst64pace $a0:1, $azeros"] {
            let case = Case::worker(&format!("tapack $m2:3, $m0, $m1, $m1\n {access}, $m2:3+=, $mzero, 0 {mark}"));
            Case { x: NamedRegion::tensor("x", x, 4, &[2]), y: NamedRegion::tensor("y", y, 4, &[2]), ..case }.check();
        }
    }
}

#[test]
fn a_gather_clashes_with_its_own_deltas() {
    Case::worker("setzi $m2, 0\n ldd16a32 $a0, $m0++, $m0, $m2@ //! memory-conflict").check();
}
