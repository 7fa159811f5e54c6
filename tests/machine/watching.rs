//! What tools are told: an observer's calls, the pauses of `run_until`, and differences between tiles.

use ipujit_tile::{Core, Engine, Event, FaultKind, Observed, Observer, Stop, Tile, interp};

use crate::common::{DATA, Guest};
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
    let expected = ["Start the supervisor at 0", "Start worker 0 at 13", "Exit worker 0 at 25"];
    assert_eq!(log.lines, [&expected[..], &["Sync the supervisor at 31", "Exit the supervisor at 37"]].concat());
    assert_eq!(tile, guest.run().tile);
}

#[test]
fn an_observer_can_end_the_launch() {
    let Guest { code, mut tile, launch, .. } = Guest::worker("1: bri 1b");
    let fault = tile.launch(&code, &launch, &mut Observed(&mut Log { enough: Some(7), ..Log::default() })).unwrap_err();
    assert_eq!((fault.kind, tile.steps()), (FaultKind::Interrupted, 3));
}

/// Leaves the interpreter whenever it may, and notes where.
struct Pauses(Vec<u32>);

impl Engine for Pauses {
    fn resume(&mut self, core: &mut Core) -> Stop {
        loop {
            match interp::run_until(core, |_| true) {
                Some(stop) => return stop,
                None => self.0.push(core.context.pc),
            }
        }
    }
}

#[test]
fn the_interpreter_can_be_left_and_resumed_at_branches_and_within_loops() {
    let guest = Guest::worker("bri 1f\n1: nop\n { rpt 3, 0\n fnop }\n { add $m0, $m0, 1\n fnop }\n exitz $mzero");
    let (mut tile, mut pauses) = (guest.tile.clone(), Pauses(vec![]));
    tile.launch(&guest.code, &guest.launch, &mut pauses).unwrap();
    assert_eq!(pauses.0, [1, 2, 3, 3]);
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
