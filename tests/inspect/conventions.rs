//! Saved registers, declared stacks and repeat counts.

use crate::case::Case;

const DECLARE: &str = "#include \"poplar/StackSizeDefs.hpp\"\nDEF_STACK_USAGE";

#[test]
fn a_supervisor_must_restore_three_registers() {
    for (change, name) in [
        ("setzi $m9, 0 MARK\n br $lr", "$m9"),
        ("add $m9, $m9, 4 MARK\n br $lr", "$m9"),
        ("mov $m1, $lr\n setzi $m10, 1 MARK\n br $m1", "$m10"),
        ("add $sp, $sp, -8 MARK\n br $lr", "$sp"),
    ] {
        let finding = Case::supervisor(&change.replace("MARK", "//! clobbered-register")).finding();
        assert_eq!((finding.message, finding.worker), (format!("the vertex returns with {name} changed"), None));
    }
}

#[test]
fn a_register_must_be_saved_before_it_is_used() {
    let (save, change) = ("add $sp, $sp, -8\n st32 $m9, $sp, 0", "setzi $m9, 0\n setzi $m7, 1\n setzi $m8, 1");
    let restore = "ld32 $m9, $sp, 0\n add $sp, $sp, 8\n br $lr";
    Case { launches: 2, ..Case::supervisor(&format!("{save}\n{change}\n{restore}")) }.stays_quiet();
    let restore = restore.replacen('\n', " //! clobbered-register\n", 1);
    Case::supervisor(&format!("{change}\n{save}\n{restore}")).check();
}

#[test]
fn a_stack_may_go_as_deep_as_its_entry_declares() {
    let worker = |depth: u32| format!("{DECLARE} 16 main\n add $sp, $mworker_base, -{depth}\n st32 $m0, $sp, 0");
    Case::worker(&worker(16)).stays_quiet();
    let finding = Case::worker(&format!("{} //! stack-overflow", worker(20))).finding();
    assert_eq!(finding.message, "a store goes 20 bytes down the stack, but the entry declares 16 bytes");

    let supervisor = |depth: u32| format!("{DECLARE} 8 main\n add $m1, $sp, -{depth}\n st32 $m0, $m1, 0");
    Case::supervisor(&format!("{}\n br $lr", supervisor(8))).stays_quiet();
    Case::supervisor(&format!("{} //! stack-overflow\n br $lr", supervisor(12))).check();
}

#[test]
fn a_launched_worker_has_its_own_declaration() {
    Case::supervisor(&format!(
        "{DECLARE} 64 main\nDEF_STACK_USAGE 0 work\n setzi $m1, work\n runall $m1, $m0, 0\n sync 2\n br $lr
         .worker\n work: add $sp, $mworker_base, -8\n st32 $mzero, $sp, 0 //! stack-overflow\n exitz $mzero"
    ))
    .check();
}

#[test]
fn without_a_declaration_only_the_end_of_the_stack_counts() {
    Case::worker("add $sp, $mworker_base, -1024\n st32 $m0, $sp, 0").stays_quiet();
    Case::worker("add $sp, $mworker_base, -2048\n st32 $m0, $sp, 0 //! stack-overflow").check();
}

#[test]
fn a_worker_may_use_its_stack_pointer_for_anything() {
    Case::worker(&format!("{DECLARE} 0 main\n mov $sp, $m0\n st32 $m0, $sp, 0")).stays_quiet();
}

#[test]
fn a_repeat_count_must_fit_16_bits() {
    Case::worker("setzi $m2, 65535\n rpt $m2, 0\n { nop; fnop }").stays_quiet();
    let finding = Case::worker("setzi $m2, 65538\n rpt $m2, 0 //! repeat-overflow\n { nop; fnop }").finding();
    assert_eq!(finding.notes, ["only the low bits count here, so the body runs 2 times"]);
}
