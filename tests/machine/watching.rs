//! What tools are told: an observer's calls, a run that pauses, and differences between tiles.

use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{Core, Event, FaultKind, Interpreter, Observed, Observer, Run, Tile};

use crate::supervisor::{SYNC, with_worker};

#[derive(Default)]
struct Log {
    lines: Vec<String>,
    enough: Option<usize>,
}

impl Observer for Log {
    fn before(&mut self, core: &Core, addresses: &[u32]) {
        self.lines.push(format!("before {} {addresses:x?}", core.context.pc));
    }

    fn after(&mut self, core: &Core, bundle: u32, _: &[u32]) {
        self.lines.push(format!("after {bundle}: {:x}", core.context.m[0]));
    }

    fn event(&mut self, event: Event) {
        self.lines.push(format!("{:?} {} at {}", event.kind, event.context.id, event.context.now()));
    }

    fn has_seen_enough(&self) -> bool {
        self.enough.is_some_and(|enough| self.lines.len() >= enough)
    }
}

#[test]
fn an_observer_sees_each_bundle_and_the_start_of_one_that_faults() {
    let Guest { code, mut tile, launch, .. } =
        Guest::worker("ld32step $m1, $mzero, $m0+=, 1\n st32 $m0, $m1, 2").with_m(0, &[DATA]);
    let mut log = Log::default();
    assert!(tile.launch(&code, &launch, &mut Observed(&mut log)).is_err());
    assert_eq!(log.lines, ["Start worker 0 at 0", "before 0 [80000]", "after 0: 80004", "before 1 [8]"]);
}

#[test]
fn an_observer_hears_of_launches_and_syncs_and_changes_nothing() {
    let guest = with_worker(&format!("run $m1, $mzero, 0\n {SYNC}"), "nop\n exitz $mzero");
    let (mut tile, mut log) = (guest.tile.clone(), Log::default());
    tile.launch(&guest.code, &guest.launch, &mut Observed(&mut log)).unwrap();
    log.lines.retain(|line| line.contains(" at "));
    let expected = ["Start the supervisor at 0", "Start worker 0 at 18", "Exit worker 0 at 30"];
    assert_eq!(log.lines, [&expected[..], &["Sync the supervisor at 40", "Exit the supervisor at 46"]].concat());
    assert_eq!(tile, guest.run().tile);
}

#[test]
fn an_observer_can_end_the_launch() {
    let Guest { code, mut tile, launch, .. } = Guest::worker("1: bri 1b");
    let fault = tile.launch(&code, &launch, &mut Observed(&mut Log { enough: Some(7), ..Log::default() })).unwrap_err();
    assert_eq!((fault.kind, tile.steps()), (FaultKind::Interrupted, 3));
}

#[test]
fn a_run_can_be_put_aside_after_any_bundle_and_resumed() {
    let worker = "{ rpt 3, 0\n fnop }\n { add $m0, $m0, 1\n f32oox $a0, $a0 }\n exitz $mzero";
    let guest = with_worker(&format!("run $m1, $mzero, 0\n run $m1, $mzero, 0\n nop\n {SYNC}"), worker);
    let mut tile = guest.tile.clone();
    let mut schedule = Run::start(&mut tile, &guest.code, &guest.launch, &mut Interpreter).unwrap().schedule;
    let mut turns = Vec::new();
    loop {
        let mut run = Run { code: &guest.code, tile: &mut tile, schedule };
        let Some(turn) = run.next() else { break };
        run.step(&mut Interpreter, 1).unwrap();
        turns.push((turn.cycle, turn.context.index()));
        schedule = run.schedule;
    }
    // The `nop` is ready in the slot of worker 1, and waits a cycle. Each reciprocal takes three rounds.
    let start = [(0, 6), (1, 6), (13, 6), (18, 0), (20, 6), (21, 6), (24, 0), (25, 1), (31, 1), (42, 0), (49, 1)];
    assert_eq!(turns, [&start[..], &[(60, 0), (67, 1), (78, 0), (85, 1), (100, 6)]].concat());
    assert_eq!(tile, guest.run().tile);
}

fn difference(body: &str, change: impl FnOnce(&mut Tile)) -> Option<String> {
    let guest = Guest::worker(body);
    let mut changed = guest.tile.clone();
    change(&mut changed);
    guest.tile.first_difference(&changed, &guest.code).map(|difference| difference.to_string())
}

#[test]
fn a_difference_is_named() {
    let named = |change: fn(&mut Tile)| difference("nop", change).unwrap();
    assert_eq!(named(|tile| tile.contexts[6].m[3] = 1), "$m3 of the supervisor is 0x0 against 0x1");
    assert_eq!(named(|tile| tile.contexts[2].staged[4] = 1), "$AACC_9 of worker 2 is 0x0 against 0x1");
    assert_eq!(named(|tile| tile.shared.weights.set(63, 1)), "weight 63 is 0x0 against 0x1");
    assert_eq!(
        named(|tile| tile.shared.memory.get_mut(DATA + 5, 1).unwrap()[0] = 1),
        "the word at 0x80004 is 0x0 against 0x100"
    );
}

#[test]
fn flags_differ_only_if_the_program_reads_them() {
    let raise = |tile: &mut Tile| tile.contexts[0].fpu.status = 1;
    assert_eq!(difference("nop", raise), None);
    assert!(difference("uget $a0, $FP_STS", raise).is_some());
}
