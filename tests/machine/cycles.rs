//! The cycle model.

use ipujit_frontend::{Options, Source, assemble};
use ipujit_ir::Arch;
use ipujit_ir::layout::MEMORY_BASE;
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::VertexKind;

use crate::supervisor::{SYNC, with_worker};

/// Counts down from the word at the vertex state, in that many turns and 3 more.
const DELAY: &str = "ld32 $m0, $mvertex_base, 0\n1: brnzdec $m0, 1b\n exitz $mzero";

fn supervisor_cycles(body: &str) -> u64 {
    Guest::supervisor(&format!("{body}\n br $lr")).run().tile.cycles() - 6
}

#[test]
fn a_workers_bundle_takes_six_cycles_and_loops_cost_nothing_more() {
    let body = "1: { rpt 5, 1\n fnop }\n { mul $m1, $m1, $m1\n f32mul $a0, $a0, $a0 }
        { ld32 $a1, $mvertex_base, 0\n fnop }\n brnzdec $m0, 1b\n exitz $mzero";
    let guest = Guest::worker(body).with_m(0, &[3]).run();
    assert_eq!(guest.tile.cycles(), 6 * (4 * (1 + 5 * 2 + 1) + 1));
}

#[test]
fn slow_functions_hold_the_worker_and_exponentials_are_quick_on_ipu21() {
    let costs = [
        ("f32div $a0, $a0,", [3, 3]),
        ("f32oox $a0,", [3, 3]),
        ("f32oorx $a0,", [4, 4]),
        ("f32sqrt $a0,", [5, 5]),
        ("f32exp $a0,", [3, 1]),
        ("f32exp2 $a0,", [3, 1]),
        ("f32ln $a0,", [6, 6]),
        ("f32tanh $a0,", [5, 5]),
        ("f32sigm $a0,", [5, 5]),
        ("f16v2exp $a0,", [2, 1]),
        ("f16v2ln $a0,", [2, 2]),
        ("f16v2sigm $a0,", [2, 2]),
        ("f16v2tanh $a0,", [1, 1]),
    ];
    for (op, turns) in costs {
        let text = format!(".globl main\n.align 8\nmain: {{ rpt 10, 0; fnop }}\n {{ nop; {op} $a1 }}\n exitz $mzero");
        for (arch, turns) in [Arch::Ipu2, Arch::Ipu21].into_iter().zip(turns) {
            let program = assemble(&[Source::text("test.S", &text)], &Options::for_arch(arch), &[]).unwrap();
            let entry = program.entries().next().unwrap().address;
            let guest = Guest::from_program(program, VertexKind::Worker, entry).run();
            assert_eq!((guest.tile.steps(), guest.tile.cycles()), (12, 6 * (2 + 10 * turns)), "{op} on {arch:?}");
        }
    }
}

#[test]
fn the_tile_takes_as_long_as_its_slowest_worker_and_launches_add_up() {
    let guest = Guest::multi("get $m0, $WSR\n1: brnzdec $m0, 1b\n exitz $mzero").run();
    assert_eq!(std::array::from_fn(|worker| guest.tile.contexts[worker].cycles()), [18, 24, 30, 36, 42, 48]);
    assert_eq!(guest.tile.cycles(), 48);
    assert_eq!(guest.run().tile.cycles(), 96);
}

#[test]
fn the_counter_shows_tile_time() {
    let guest = Guest::worker("get $m0, $COUNT_L\n f32oox $a0, $a0\n get $m1, $COUNT_L\n exitz $mzero").run().run();
    assert_eq!(guest.context().m[..2], [36, 36 + 6 * 4]);
}

#[test]
fn the_supervisor_issues_every_cycle_but_pays_for_a_taken_branch() {
    assert_eq!(supervisor_cycles("setzi $m1, 1\n setzi $m2, 1\n brnz $mzero, 1f\n1:"), 3);
    assert_eq!(supervisor_cycles("brz $mzero, 1f\n1:"), 6);
    assert_eq!(supervisor_cycles("put $CCCSLOAD, $m0\n ld64putcs 0\n ld64putcs 1"), 8);
    assert_eq!(supervisor_cycles("put $FP_ICTL, $mzero\n get $m1, $FP_ICTL"), 7);
}

#[test]
fn the_supervisor_stalls_on_a_result_less_than_six_cycles_old() {
    for (gap, stall) in [(0, 6), (4, 6), (5, 0)] {
        let body = format!("setzi $m1, 1\n{} add $m2, $m1, 1", "nop\n".repeat(gap));
        assert_eq!(supervisor_cycles(&body), 2 + gap as u64 + stall);
    }
    assert_eq!(supervisor_cycles("setzi $m1, 1\n bri 1f\n1: add $m2, $m1, 1"), 8, "a branch hides the wait");
}

/// What the supervisor spends besides waiting: the worker's address, its use, the launch, the rest of that round, the
/// sync and the return.
const WRAPPER: u64 = 1 + 6 + 6 + 5 + 10 + 6;

#[test]
fn a_sync_waits_for_the_slowest_worker() {
    let guest = with_worker(&format!("runall $m1, $m0, 1\n {SYNC}"), DELAY);
    assert_eq!(guest.with_memory(DATA, &[1u32, 2, 97, 4, 5, 6]).run().tile.cycles(), WRAPPER + 6 * 100);
}

#[test]
fn the_supervisor_works_only_once_a_slot_is_free() {
    let cycles = |delays: [u32; 6]| {
        let body = format!("runall $m1, $m0, 1\n{}{SYNC}", "nop\n".repeat(40));
        with_worker(&body, DELAY).with_memory(DATA, &delays).run().tile.cycles()
    };
    // By then the exits are long past, and the sync takes 6 cycles in place of 10.
    assert_eq!(cycles([97; 6]), WRAPPER + 6 * 100 + 40 - 4);
    assert_eq!(cycles([97, 97, 97, 7, 97, 97]), WRAPPER + 6 * 100);
}

#[test]
fn the_supervisor_is_as_fast_as_the_slots_that_it_has() {
    for free in [1, 2, 3, 5] {
        let delays: [u32; 6] = std::array::from_fn(|worker| if worker < free { 0 } else { 500 });
        let work = "nop\n".repeat(59);
        let body = format!("runall $m1, $m0, 1\n{work} get $m2, $SCOUNT_L\n{work} get $m3, $SCOUNT_L\n {SYNC}");
        let guest = with_worker(&body, DELAY).with_memory(DATA, &delays).run();
        assert_eq!((guest.context().m[3] - guest.context().m[2]) as usize, 60 * 6 / free, "{free} free slots");
    }
}

#[test]
fn further_runs_go_to_whichever_worker_is_free_first() {
    let delays = [997u32, 997, 97, 997, 997, 997, 97, 97];
    let runs: String = (0..delays.len()).map(|word| format!("run $m1, $m2, {word}\n")).collect();
    let guest = with_worker(&format!("{runs}{SYNC}"), DELAY).with_m(2, &[DATA - MEMORY_BASE]);
    let guest = guest.with_memory(DATA, &delays).run();
    assert_eq!(std::array::from_fn(|worker| guest.tile.contexts[worker].steps), [1000, 1000, 300, 1000, 1000, 1000]);
    assert_eq!(guest.tile.cycles(), WRAPPER + 5 * 6 + 6 * 1000);
}

#[test]
fn a_leading_sync_takes_the_same_time_whatever_came_before() {
    let mut guest = Guest::supervisor(&format!("{SYNC}\n br $lr"));
    for _ in 0..3 {
        let before = guest.tile.cycles();
        guest = guest.run();
        // Ten for the sync, and six for the return.
        assert_eq!(guest.tile.cycles() - before, 16);
    }
}
