//! Launching workers, and the state that the supervisor holds for them.

use ipujit_ir::layout::{MEMORY_BASE, RETURN_ADDRESS};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, FaultKind, Tile, stacks};

/// A supervisor's `body` with `worker` in `$m1`.
pub(crate) fn with_worker(body: &str, worker: &str) -> Guest {
    Guest::supervisor(&format!("setzi $m1, work\n{body}\n br $lr\n.worker\n.align 8\nwork:\n{worker}"))
}

pub(crate) const SYNC: &str = "sync TEXCH_SYNCZONE_LOCAL";
const STORE_ID: &str = "get $m0, $WSR\n add $m0, $m0, 10\n st32 $m0, $mvertex_base, 0\n exitz $mzero";

#[test]
fn a_supervisor_vertex_is_called_with_its_state_and_a_stack() {
    let guest = Guest::supervisor("add $m1, $sp, -8\n st32 $m0, $m1, 0\n br $lr").run();
    let top = stacks::stack(ContextId::SUPERVISOR).end;
    assert_eq!(guest.context().m[10..12], [RETURN_ADDRESS, top]);
    assert_eq!(guest.memory::<u32>(top - 8, 1), [DATA]);
}

#[test]
fn runall_spreads_the_state_by_words() {
    let guest = with_worker(&format!("runall $m1, $m0, 2\n {SYNC}"), STORE_ID).run();
    assert_eq!(guest.memory::<u32>(DATA, 12), [10, 0, 11, 0, 12, 0, 13, 0, 14, 0, 15, 0]);
}

#[test]
fn run_counts_the_state_from_the_base_of_memory_and_waits_for_a_free_worker() {
    let runs: String = (0..8).map(|word| format!("run $m1, $m2, {word}\n")).collect();
    let guest = with_worker(&format!("{runs}{SYNC}"), STORE_ID).with_m(2, &[DATA - MEMORY_BASE]).run();
    let ids = guest.memory::<u32>(DATA, 8);
    assert!(ids.iter().all(|id| (10..16).contains(id)), "{ids:?}");
}

#[test]
fn the_supervisor_sees_the_workers_stores_after_a_sync() {
    let guest = with_worker(&format!("runall $m1, $m0, 1\n {SYNC}\n ld32 $m2, $m0, 5"), STORE_ID).run();
    assert_eq!(guest.context().m[2], 15);
}

#[test]
fn workers_finish_even_if_the_supervisor_returns_first() {
    assert_eq!(with_worker("runall $m1, $m0, 1", STORE_ID).run().memory::<u32>(DATA, 6), [10, 11, 12, 13, 14, 15]);
}

#[test]
fn runall_needs_every_worker_idle() {
    let mut guest = with_worker("run $m1, $mzero, 0\n runall $m1, $m0, 0", "1: bri 1b");
    let fault = guest.fault();
    assert_eq!((fault.kind, guest.line_of(&fault)), (FaultKind::WorkersActive, Some(3)));
    assert_eq!(with_worker(&format!("runall $m1, $m0, 0\n {SYNC}\n runall $m1, $m0, 0"), STORE_ID).try_run(), Ok(()));
}

#[test]
fn a_launch_needs_code_and_an_aligned_state() {
    let fault = |body| with_worker(body, STORE_ID).fault().kind;
    assert_eq!(fault("runall $m0, $m0, 0"), FaultKind::InvalidPc { address: DATA });
    assert_eq!(fault("add $m0, $m0, 2\n runall $m1, $m0, 0"), FaultKind::Misaligned { address: DATA + 2, width: 4 });
}

#[test]
fn stacks_and_scratch_do_not_overlap() {
    let mut parts: Vec<_> = ContextId::ALL.map(stacks::stack).into_iter().chain((0..6).map(stacks::scratch)).collect();
    parts.sort_by_key(|part| part.start);
    assert!(parts.windows(2).all(|pair| pair[0].end <= pair[1].start));
    assert!(parts.iter().all(|part| part.end % 8 == 0 && part.end <= stacks::RESERVED.end));
}

#[test]
fn workers_start_with_the_base_and_mode_that_the_supervisor_set() {
    let body = "put 0x23, $m0\n put $FP_ICTL, $m2\n put $FP_INFMT, $m2\n put $FP_ISCL, $m2\n runall $m1, $m0, 0";
    let worker = "uget $a0, $FP_CTL\n uget $a1, $FP_NFMT\n uget $a2, $FP_SCL\n mov $m0, $mworker_base\n exitz $mzero";
    let guest = with_worker(body, worker).with_m(2, &[u32::MAX]).run();
    assert_eq!(guest.a::<u32>(0, 3), [0x1f_0007, 3, 63]);
    assert_eq!([1, 2].map(|worker| guest.tile.contexts[worker].m[0]), [stacks::scratch(1).start, DATA]);
}

#[test]
fn workers_see_each_change_of_the_weights() {
    let launch = format!("runall $m1, $m0, 0\n {SYNC}");
    let body = format!(
        "put $CCCSLOAD, $m0\n ld64putcs 0\n {launch}\n ld64putcs 0\n {launch}\n setzi $m2, 4\n put $CR, $m2\n {launch}"
    );
    // Phase 1 would use other weights, and phase 0 swaps the sum away, so each launch drains its own result.
    let worker = "f16v4sisoamp $a2:3, $a0:1, $azeros, TAMP_F16V4_E1_P0
        f16v4sisoamp $a2:3, $azeros, $azeros, TAMP_F16V4_E1_P0
        st32step $a2, $mzero, $m3+=, 1\n exitz $mzero";
    let halves = |values: &[f32]| values.iter().copied().map(half::f16::from_f32).collect::<Vec<_>>();
    let guest = with_worker(&body, worker).with_m(3, &[DATA + 64]).with_a(0, &halves(&[1.0, 10.0, 100.0, 1000.0]));
    let guest = guest.with_memory(DATA, &halves(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])).run();
    assert_eq!(guest.memory::<f32>(DATA + 64, 3), [4321.0, 8765.0, 0.0]);
}

#[test]
fn a_false_exit_status_clears_the_consensus_and_stops_nothing() {
    let body = format!("runall $m1, $m0, 0\n {SYNC}\n get $m2, $SSR");
    assert_eq!(with_worker(&body, "exitz $mzero").run().context().m[2], 1);
    assert_eq!(with_worker(&body, "get $m0, $WSR\n exitnz $m0").run().context().m[2], 0);
}

#[test]
fn the_status_register_can_be_written_back() {
    let body = format!("get $m2, $SSR\n runall $m1, $m0, 0\n {SYNC}\n put $SSR, $m2\n get $m3, $SSR");
    assert_eq!(with_worker(&body, "exitz $mzero").run().context().m[2..4], [1, 1]);
}

#[test]
fn only_an_idle_worker_can_be_given_another_base() {
    let guest =
        |body: &str| with_worker(body, "setzi $m0, 50\n1: brnzdec $m0, 1b\n exitz $mzero").with_m(2, &[0, DATA]);
    let fault = guest("run $m1, $m2, 0\n put $WORKER0_BASE, $m3").fault();
    assert_eq!((fault.kind, fault.kind.name()), (FaultKind::ActiveWorkerBase, "invalid-operation"));
    for (between, worker) in [(SYNC, 0), ("nop", 1)] {
        let guest = guest(&format!("run $m1, $m2, 0\n {between}\n put $WORKER{worker}_BASE, $m3")).run();
        assert_eq!(guest.tile.shared.worker_bases[worker], DATA);
    }
}

#[test]
fn a_tile_knows_its_number() {
    let mut guest = Guest::supervisor("get $m1, $TILE_ID\n br $lr");
    guest.tile = Tile::new(&guest.code, 1471);
    assert_eq!(guest.run().context().m[1], 1471);
}
