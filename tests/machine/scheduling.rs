//! Turns, spin-waits and the step limit.

use ipujit_tile::{ContextId, FaultKind, Interpreter, QUANTUM};

use crate::common::{DATA, Guest};
use crate::supervisor::{SYNC, with_worker};

#[test]
fn workers_run_in_order_each_to_its_end() {
    let body = "get $m0, $WSR\n ld32 $m1, $mvertex_base, 0\n shl $m1, $m1, 4\n or $m1, $m1, $m0
        st32 $m1, $mvertex_base, 0\n exitz $mzero";
    assert_eq!(Guest::multi(body).run().memory::<u32>(DATA, 1), [0x012345]);
}

#[test]
fn a_worker_that_waits_for_a_later_one_yields_at_the_first_branch_after_its_quantum() {
    let body = "get $m0, $WSR\n brz $m0, 1f\n st32 $m0, $mvertex_base, 0\n exitz $mzero
        1: ld32 $m1, $mvertex_base, 0\n nop\n brz $m1, 1b\n exitz $mzero";
    let guest = Guest::multi(body).run();
    assert_eq!(guest.context().m[1], 5);
    let trips_before_yielding = (QUANTUM - 2).div_ceil(3);
    assert_eq!(guest.context().steps, 2 + 3 * (trips_before_yielding + 1) + 1);
}

#[test]
fn the_supervisor_and_a_worker_can_wait_for_each_other() {
    let body = format!("run $m1, $m2, 0\n1: ld32 $m3, $m0, 0\n brz $m3, 1b\n st32 $m3, $m0, 1\n {SYNC}");
    let worker = "setzi $m0, 7\n st32 $m0, $mvertex_base, 0\n1: ld32 $m1, $mvertex_base, 1\n brz $m1, 1b
        st32 $m1, $mvertex_base, 2\n exitz $mzero";
    let guest = with_worker(&body, worker).with_m(2, &[DATA - ipujit_ir::layout::MEMORY_BASE]).run();
    assert_eq!(guest.memory::<u32>(DATA, 3), [7, 7, 7]);
}

#[test]
fn neither_a_long_rpt_nor_a_forward_branch_yields() {
    let body = format!(
        "get $m0, $WSR\n brnz $m0, 2f\n {{ rpt $m2, 16\n fnop }}\n{}
        bri 1f\n1: ld32 $m1, $mvertex_base, 0\n exitz $mzero
        2: st32 $m0, $mvertex_base, 0\n exitz $mzero",
        "{ nop\n fnop }\n".repeat(17)
    );
    let guest = Guest::multi(&body).with_m(2, &[0xffff]).run();
    assert!(guest.context().steps > QUANTUM);
    assert_eq!(guest.context().m[1], 0, "no other worker ran in between");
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
        assert_eq!(fault.context, ContextId::worker((limit / (total / 6)) as usize));
    }
    assert_eq!(Guest::multi(body).with_max_steps(total).run().run().tile.steps(), 2 * total, "it bounds each launch");
}

#[test]
fn endless_programs_reach_the_limit() {
    let limit = 2 * QUANTUM + 5;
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
fn a_launch_can_be_interrupted_between_turns() {
    let Guest { code, mut tile, launch, .. } = Guest::worker("1: bri 1b");
    let mut answers = [false, true].into_iter();
    let fault = tile.launch_until(&code, &launch, &mut Interpreter, || answers.next().unwrap()).unwrap_err();
    assert_eq!((fault.kind, tile.steps()), (FaultKind::Interrupted, QUANTUM));
}
