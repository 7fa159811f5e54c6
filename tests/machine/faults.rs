//! Each kind of fault: that it is raised, where it is blamed, and that it changes nothing.

use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END, RETURN_ADDRESS};
use ipujit_ir::{Bundle, MainOp, Operand, Program};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, FaultKind, Fpu};

#[test]
fn memory_ends_exactly_where_it_should() {
    let load = |address| Guest::worker("ld64 $a0:1, $m0, 0\n exitz $mzero").with_m(0, &[address]).try_run();
    for address in [MEMORY_BASE, MEMORY_END - 8] {
        assert_eq!(load(address), Ok(()));
    }
    for address in [0, MEMORY_BASE - 8, MEMORY_END, MEMORY_END + 1, DATA | 1 << 21, u32::MAX - 7] {
        assert_eq!(load(address).unwrap_err().kind, FaultKind::InvalidAddress { address, width: 8 });
    }
}

#[test]
fn every_width_needs_natural_alignment() {
    let accesses = [("ldz16 $m1", 2), ("ld32 $m1", 4), ("st32 $a0", 4), ("st64 $a0:1", 8), ("ld128 $a0:3", 16)];
    for (access, width) in accesses {
        let address = DATA + u32::from(width) / 2;
        let fault = Guest::worker(&format!("{access}, $m0, $mzero, 0\n exitz $mzero")).with_m(0, &[address]).fault();
        assert_eq!(fault.kind, FaultKind::Misaligned { address, width });
        assert_eq!(fault.kind.name(), "misaligned");
    }
}

#[test]
fn wide_loads_need_the_interleaved_region() {
    let address = INTERLEAVED_BASE - 16;
    let expected = FaultKind::NotInterleaved { address, width: 16 };
    assert_eq!(Guest::worker("ld128 $a0:3, $m0, $mzero, 0").with_m(0, &[address]).fault().kind, expected);
    assert_eq!(Guest::supervisor("put $CCCSLOAD, $m1\n ld128putcs 0").with_m(1, &[address]).fault().kind, expected);
}

#[test]
fn a_load_that_is_thrown_away_still_faults() {
    assert_eq!(Guest::worker("ld64step $azeros, $mzero, $m0+=, 1").fault().kind.name(), "invalid-address");
}

#[test]
fn a_bad_store_leaves_the_load_the_pointers_and_the_other_lane_undone() {
    let body = "tapack $m2:3, $m0, $mzero, $m1
        { ldst64pace $a0:1, $a2:3, $m2:3+=, $mzero, 0\n f32add $a4, $a2, $a2 }";
    let guest = || Guest::worker(body).with_m(0, &[DATA, MEMORY_END]).with_a(2, &[1f32]).with_memory(DATA, &[7u64]);
    let (mut faulted, mut stopped_before) = (guest(), guest().with_max_steps(1));
    let fault = faulted.fault();
    assert_eq!((fault.kind.address(), faulted.line_of(&fault)), (Some(MEMORY_END), Some(2)));
    stopped_before.fault();
    assert_eq!(faulted.tile.first_difference(&stopped_before.tile, &faulted.code), None);
}

#[test]
fn a_trap_leaves_the_main_lane_undone_and_is_blamed_on_its_own_line() {
    let guest = Guest::worker("{ st32step $a0, $mzero, $m0+=, 1\n f32div $a1, $a0, $azero }");
    let mut guest = guest.with_m(0, &[DATA]).with_a(0, &[1f32]).with_fp_control(Fpu::DIVIDE_BY_ZERO);
    let fault = guest.fault();
    assert_eq!((fault.kind.name(), guest.line_of(&fault)), ("floating-point", Some(2)));
    assert_eq!((guest.context().m[0], guest.context().a[1], guest.context().fpu.status), (DATA, 0, 0));
    assert_eq!((guest.memory::<u32>(DATA, 1)[0], guest.tile.steps()), (0, 0));
}

#[test]
fn a_fault_in_mid_loop_keeps_the_trips_before_it_and_the_tile_can_run_again() {
    let body = "{ rpt 10, 0\n fnop }\n { st32step $a0, $mzero, $m0+=, 1\n fnop }\n exitz $mzero";
    let mut guest = Guest::worker(body).with_m(0, &[MEMORY_END - 12]).with_a(0, &[5u32]);
    assert_eq!(guest.fault().kind.address(), Some(MEMORY_END));
    assert_eq!(guest.memory::<u32>(MEMORY_END - 16, 4), [0, 5, 5, 5]);
    assert_eq!((guest.tile.steps(), guest.context().repeat.remaining), (4, 7));
    assert_eq!(guest.with_m(0, &[DATA]).run().context().m[0], DATA + 40);
}

#[test]
fn the_fault_names_the_worker() {
    let fault = Guest::multi("get $m0, $WSR\n cmpeq $m0, $m0, 4\n brz $m0, 1f\n trap 3\n1: exitz $mzero").fault();
    assert_eq!((fault.kind, fault.context), (FaultKind::Trap(3), ContextId::worker(4)));
}

#[test]
fn a_bad_target_is_blamed_on_the_branch() {
    let entry = Guest::worker("br $m0").launch.entry;
    let inside_the_bundle = entry + 8;
    for address in [0, entry + 2, inside_the_bundle, DATA, RETURN_ADDRESS, u32::MAX] {
        let mut guest = Guest::worker("br $m0\n { nop\n fnop }").with_m(0, &[address]);
        let fault = guest.fault();
        assert_eq!((fault.kind, guest.line_of(&fault)), (FaultKind::InvalidPc { address }, Some(1)));
    }
}

#[test]
fn a_missing_symbol_faults_only_when_reached_and_is_named() {
    let guest = |test| Guest::worker("brz $m0, 1f\n call $lr, elsewhere\n1: exitz $mzero").with_m(0, &[test]);
    assert_eq!(guest(0).try_run(), Ok(()));
    let mut guest = guest(1);
    let fault = guest.fault();
    assert_eq!(fault.kind.name(), "missing-symbol");
    assert!(fault.message(guest.code.program()).contains("`elsewhere`"));
    assert_eq!(guest.context().m[10], 0, "the call left no link");
}

#[test]
fn an_offset_from_a_missing_symbol_is_blamed_on_that_symbol() {
    for name in ["first", "second"] {
        let body = format!("setzi $m0, first\n setzi $m0, second\n setzi $m0, {name}\n ld32 $m1, $m0, 100");
        let mut guest = Guest::worker(&body);
        let fault = guest.fault();
        assert!(fault.message(guest.code.program()).contains(&format!("`{name}`")), "{fault}");
    }
    let unrelated = Guest::worker("setzi $m0, first\n ld32 $m0, $m1, 0").with_m(1, &[MEMORY_BASE - 4]).fault();
    assert_eq!(unrelated.kind.name(), "invalid-address");
}

#[test]
fn a_register_that_is_not_modelled_is_unsupported_and_named() {
    let fault = Guest::supervisor("get $m0, $CTXT_STS").fault();
    assert_eq!(fault.kind.name(), "unsupported");
    assert!(fault.to_string().contains("$CTXT_STS"), "{fault}");
}

#[test]
fn a_bad_entry_has_no_bundle_to_blame() {
    let mut guest = Guest::worker("exitz $mzero");
    guest.launch.entry = DATA;
    let fault = guest.fault();
    assert_eq!((fault.kind, fault.bundle), (FaultKind::InvalidPc { address: DATA }, None));
}

#[test]
fn execution_cannot_leave_the_code() {
    assert_eq!(Guest::worker("nop").fault().kind, FaultKind::EndOfSection);
    assert_eq!(Guest::worker("nop\n .int 5\n exitz $mzero").fault().kind, FaultKind::ExecutedData);
}

#[test]
fn a_context_runs_only_what_its_mode_has() {
    for theirs in ["exitz $mzero", "ld64 $a0:1, $m0, 0", "f32add $a0, $a0, $a0", "tapack $m0:1, $m0, $m0, $m0"] {
        let mut guest = Guest::supervisor(&format!(".worker\n add $m1, $m1, 1\n {theirs}"));
        assert_eq!((guest.fault().kind, guest.context().m[1]), (FaultKind::WrongMode, 1), "{theirs}");
    }
    for theirs in ["sync TEXCH_SYNCZONE_LOCAL", "ld64putcs 0", "runall $m0, $m0, 0"] {
        assert_eq!(Guest::worker(&format!(".supervisor\n {theirs}")).fault().kind, FaultKind::WrongMode, "{theirs}");
    }
}

/// Runs `body` after `edit` has changed its bundles into something that the assembler refuses.
fn edited_fault(body: &str, edit: impl FnOnce(&mut [Bundle])) -> FaultKind {
    let Guest { code, launch, .. } = Guest::worker(body);
    let mut program = Program::clone(code.program());
    edit(&mut program.bundles);
    Guest::from_program(program, launch.kind, launch.entry).with_m(0, &[DATA, DATA]).fault().kind
}

#[test]
fn a_dual_load_needs_two_destinations() {
    let kind = edited_fault("ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0", |bundles| {
        let MainOp::Memory(accesses) = &mut bundles[0].main.as_mut().unwrap().op else { panic!("it is a load") };
        accesses[1].transfer = accesses[0].transfer;
    });
    assert_eq!(kind, FaultKind::SameDestination);
}

#[test]
fn a_rpt_body_cannot_exit_or_leave_its_section() {
    let body = "{ rpt 2, 0\n fnop }\n { nop\n fnop }\n exitz $mzero";
    for bundles in [2, 9] {
        let longer = MainOp::Repeat { count: Operand::Constant(2), bundles };
        assert_eq!(edited_fault(body, |all| all[0].main.as_mut().unwrap().op = longer), FaultKind::InvalidRepeatBody);
    }
}

#[test]
fn control_registers_must_exist_and_allow_the_access() {
    for body in ["get $m0, 0x50", "put $WSR, $m0", "put 0x20, $m0", "uget $a0, 0x30", "uput $FP_STS, $a0"] {
        assert!(matches!(Guest::worker(body).fault().kind, FaultKind::InvalidCsr { .. }), "{body}");
    }
}

#[test]
fn a_sync_beyond_the_tile_is_unsupported() {
    assert_eq!(Guest::supervisor("sync 3").fault().kind.name(), "unsupported");
}
