//! The hardware's order, spin-waits and the step limit.

use ipujit::{Engine, Job};
use ipujit_ir::layout::MEMORY_BASE;
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, FaultKind, Interpreter};

use crate::supervisor::{SYNC, with_worker};

/// Each worker clears every sixth word of 36, and then adds 7 to six consecutive ones, most of which others cleared.
const CLEAR_THEN_ADD: &str = "
  get $m0, $WSR
  and $m0, $m0, CSR_W_WSR__CTXTID_M1__MASK
  shl $m1, $m0, 2
  rpt 6, 0
  { st32step $azero, $mvertex_base, $m1+=, 6; fnop }
  mul $m1, $m0, 24
  setzi $m2, 5
1:
  ld32 $m3, $mvertex_base, $m1, 0
  add $m3, $m3, 7
  st32step $m3, $mvertex_base, $m1+=, 1
  brnzdec $m2, 1b
  exitz $mzero
";

#[test]
fn workers_keep_pace_however_they_are_started() {
    for guest in [Guest::multi(CLEAR_THEN_ADD), with_worker(&format!("runall $m1, $m0, 0\n {SYNC}"), CLEAR_THEN_ADD)] {
        assert_eq!(guest.with_memory(DATA, &[100u32; 36]).run().memory::<u32>(DATA, 36), [7; 36]);
    }
}

#[test]
fn within_a_round_the_lowest_worker_goes_first() {
    // Each worker stores one round after the one before it, in the round in which that one's successor loads.
    let body = "get $m0, $WSR\n mov $m2, $m0\n1: brnzdec $m2, 1b
        ld32 $m1, $mvertex_base, 0\n st32 $m0, $mvertex_base, 0\n exitz $mzero";
    let guest = Guest::multi(body).with_memory(DATA, &[9u32]).run();
    assert_eq!(std::array::from_fn(|worker| guest.tile.contexts[worker].m[1]), [9, 0, 1, 2, 3, 4]);
}

#[test]
fn each_worker_reads_the_cycle_of_its_own_slot() {
    let guest = Guest::multi("nop\n get $m0, $COUNT_L\n exitz $mzero").run().run();
    assert_eq!(std::array::from_fn(|worker| guest.tile.contexts[worker].m[0]), [24, 25, 26, 27, 28, 29]);
}

#[test]
fn a_slow_instruction_lets_the_others_overtake() {
    // Worker 0 has the fewest bundles before its store, but a logarithm takes six turns.
    let body = "get $m0, $WSR\n brnz $m0, 1f\n f32ln $a0, $a0\n bri 2f\n1: nop\n nop\n nop\n nop
        2: st32 $m0, $mvertex_base, 0\n exitz $mzero";
    assert_eq!(Guest::multi(body).with_memory(DATA, &[100u32]).run().memory::<u32>(DATA, 1), [0]);
}

#[test]
fn the_earliest_fault_wins_and_the_others_have_got_no_further() {
    let body = "get $m0, $WSR\n sub $m0, 50, $m0\n1: st32step $m0, $mvertex_base, $m1+=, 0\n brnzdec $m0, 1b\n trap 0";
    let mut guest = Guest::multi(body);
    assert_eq!(guest.fault().context, ContextId::worker(5));
    // Worker 5 makes 46 trips. In the round of its trap, the others have stored once more.
    assert_eq!(std::array::from_fn(|worker| guest.tile.contexts[worker].steps), [95, 95, 95, 95, 95, 94]);
    assert_eq!(guest.memory::<u32>(DATA, 1), [0]);
}

#[test]
fn a_worker_sees_a_flag_in_the_round_after_a_later_one_sets_it() {
    let body = "get $m0, $WSR\n brz $m0, 1f\n st32 $m0, $mvertex_base, 0\n exitz $mzero
        1: ld32 $m1, $mvertex_base, 0\n nop\n brz $m1, 1b\n exitz $mzero";
    let guest = Guest::multi(body).run();
    assert_eq!((guest.context().m[1], guest.context().steps), (5, 2 + 3 * 2 + 1));
}

#[test]
fn the_supervisor_and_a_worker_can_wait_for_each_other() {
    let body = format!("run $m1, $m2, 0\n1: ld32 $m3, $m0, 0\n brz $m3, 1b\n st32 $m3, $m0, 1\n {SYNC}");
    let worker = "setzi $m0, 7\n st32 $m0, $mvertex_base, 0\n1: ld32 $m1, $mvertex_base, 1\n brz $m1, 1b
        st32 $m1, $mvertex_base, 2\n exitz $mzero";
    let guest = with_worker(&body, worker).with_m(2, &[DATA - MEMORY_BASE]).run();
    assert_eq!(guest.memory::<u32>(DATA, 3), [7, 7, 7]);
    assert!(guest.tile.cycles() < 200);
}

#[test]
fn the_step_limit_is_exact_at_every_point_of_a_nested_loop() {
    let body = "setzi $m0, 2\n nop\n1: { rpt 3, 1\n fnop }
        { add $m1, $m1, 1\n fnop }\n { add $m2, $m2, 1\n fnop }\n brnzdec $m0, 1b\n exitz $mzero";
    let total = 6 * (2 + 3 * (1 + 3 * 2 + 1) + 1);
    for limit in 0..total {
        let mut guest = Guest::multi(body).with_max_steps(limit);
        let fault = guest.fault();
        assert_eq!((fault.kind, guest.tile.steps()), (FaultKind::StepLimit, limit));
        assert_eq!(fault.context, ContextId::worker((limit % 6) as usize));
    }
    assert_eq!(Guest::multi(body).with_max_steps(total).run().run().tile.steps(), 2 * total, "it bounds each launch");
}

#[test]
fn endless_programs_reach_the_limit() {
    let limit = 2_200_005;
    let relaunching = with_worker(
        &format!("1: runall $m1, $m0, 0\n {SYNC}\n bri 1b"),
        "setzi $m0, 999\n1: brnzdec $m0, 1b\n exitz $mzero",
    );
    for guest in [
        Guest::multi("1: bri 1b"),
        Guest::worker("setzi $m0, 1f\n1: br $m0"),
        Guest::supervisor("1: call $lr, 1b"),
        relaunching,
    ] {
        let mut guest = guest.with_max_steps(limit);
        assert_eq!((guest.fault().kind, guest.tile.steps()), (FaultKind::StepLimit, limit));
    }
}

#[test]
fn a_launch_can_be_interrupted() {
    let Guest { code, mut tile, launch, .. } = Guest::worker("1: bri 1b");
    let mut answers = [false, true].into_iter();
    let fault = tile.launch_until(&code, &launch, &mut Interpreter, || answers.next().unwrap()).unwrap_err();
    assert_eq!(fault.kind, FaultKind::Interrupted);
    assert!((1..launch.max_steps).contains(&tile.steps()));
}

#[test]
fn a_job_may_ask_for_lockstep_and_needs_not() -> ipujit::Result<()> {
    // Every worker loads the counter before any stores it, so six increments count as one.
    let source = ".globl count\ncount:
        ld32 $m0, $mvertex_base, 0\n ld32 $m1, $m0, 0\n add $m1, $m1, 1\n st32 $m1, $m0, 0\n exitz $mzero";
    let job = r#"
      sources = ["count.S"]
      tensors.asked = { dtype = "u32", values = [0], expect = [1] }
      tensors.usual = { dtype = "u32", values = [0], expect = [1] }
      vertex = [
        { entry = "count", kind = "multi", state = [{ ptr = "asked" }], lockstep = true },
        { entry = "count", kind = "multi", state = [{ ptr = "usual" }] },
      ]"#;
    let job = Job::from_memory("job.toml", &[("job.toml", job.as_bytes()), ("count.S", source.as_bytes())])?;
    [Engine::Interp, Engine::Jit].into_iter().try_for_each(|engine| job.clone().engine(engine).run().map(drop))
}
