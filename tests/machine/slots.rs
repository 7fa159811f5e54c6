//! Checks whole runs against the rules of the slots, as the manual states them.

use ipujit_ir::layout::MEMORY_BASE;
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, Core, Event, EventKind, FaultKind, Observed, Observer, Tile, VertexKind};

use crate::supervisor::{SYNC, with_worker};

/// Works out who must issue when from the contexts' own clocks, and from nothing in the scheduler.
#[derive(Default)]
struct Referee {
    origin: u64,
    /// For each slot, the cycle until which a worker holds it.
    held_until: [u64; 6],
    supervisor_ready: u64,
    /// Each bundle's cycle from the start of the launch, and its context.
    turns: Vec<(u64, ContextId)>,
}

impl Referee {
    fn is_free(&self, cycle: u64) -> bool {
        self.held_until[((cycle - self.origin) % 6) as usize] <= cycle
    }
}

impl Observer for Referee {
    fn before(&mut self, core: &Core, _: &[u32]) {
        let (now, who) = (core.context.now(), core.context.id);
        assert!(self.turns.last().is_none_or(|&(last, _)| self.origin + last < now), "two bundles in one cycle");
        match who.as_worker() {
            Some(worker) => assert_eq!((now - self.origin) % 6, worker as u64),
            None => assert_eq!((self.supervisor_ready..=now).find(|&cycle| self.is_free(cycle)), Some(now)),
        }
        self.turns.push((now - self.origin, who));
    }

    fn after(&mut self, core: &Core, _: u32, _: &[u32]) {
        if core.context.id == ContextId::SUPERVISOR {
            self.supervisor_ready = core.context.now();
        }
    }

    fn event(&mut self, Event { kind, context, .. }: Event) {
        match (kind, context.id.as_worker()) {
            (EventKind::Start, Some(worker)) => {
                assert_eq!(self.held_until.iter().position(|&until| until <= self.supervisor_ready), Some(worker));
                let round = context.now() - worker as u64;
                assert!((self.supervisor_ready..self.supervisor_ready + 6).contains(&round));
                self.held_until[worker] = u64::MAX;
            }
            (EventKind::Exit, Some(worker)) => self.held_until[worker] = context.now(),
            (EventKind::Sync, _) => self.supervisor_ready = context.now(),
            _ => {}
        }
    }
}

fn turns(guest: &Guest, tile: &mut Tile) -> Vec<(u64, ContextId)> {
    let mut referee = Referee { origin: tile.cycles(), supervisor_ready: tile.cycles(), ..Referee::default() };
    tile.launch(&guest.code, &guest.launch, &mut Observed(&mut referee)).unwrap();
    referee.turns
}

#[test]
fn a_busy_supervisor_takes_the_first_free_slot_wherever_the_launch_begins() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..150 {
        let pieces =
            ["nop\n", "nop\n nop\n nop\n", "run $m1, $m2, 0\n", "run $m1, $m2, 0\n", "add $m3, $m3, 1\n", "sync 2\n"];
        let body: String = (0..random.usize(4..30)).map(|_| random.choice(pieces).unwrap()).collect();
        let last = random.choice(["fnop", "f32exp $a0, $a0", "f32ln $a0, $a0", "f16v2exp $a0, $a0"]).unwrap();
        let worker = format!("{}{last}\n exitz $mzero", "nop\n".repeat(random.usize(..14)));
        let guest = with_worker(&format!("run $m1, $m2, 0\n{body}{SYNC}"), &worker).with_m(2, &[DATA - MEMORY_BASE]);
        let first = turns(&guest, &mut guest.tile.clone());
        let mut later = guest.tile.clone();
        later.contexts[random.usize(..7)].wait_until(random.u64(7..40));
        assert_eq!(turns(&guest, &mut later), first, "{body}{worker}");
    }
}

#[test]
fn a_launch_after_a_fault_inherits_no_worker_and_no_loop() {
    let body = "rpt 9, 0\n { ld32step $m1, $mzero, $m0+=, 1; fnop }\n exitz $mzero";
    let mut guest = Guest::multi(&format!("nop\n{body}"));
    guest.fault();
    (guest.launch.kind, guest.launch.entry) = (VertexKind::Worker, guest.launch.entry + 8);
    let before = guest.tile.steps();
    assert_eq!(guest.with_m(0, &[DATA]).run().tile.steps() - before, 2);
}

#[test]
fn a_bad_entry_is_the_fault_of_the_context_that_would_have_run_it() {
    for (mut guest, who) in
        [(Guest::multi("nop"), ContextId::worker(0)), (Guest::supervisor("nop"), ContextId::SUPERVISOR)]
    {
        guest.launch.entry = DATA;
        let fault = guest.fault();
        assert_eq!((fault.kind, fault.context), (FaultKind::InvalidPc { address: DATA }, who));
    }
}

#[test]
fn a_worker_takes_only_the_bits_of_its_mode_that_exist() {
    let guest = Guest::worker("uget $a0, $FP_CTL\n exitz $mzero").with_fp_control(u32::MAX).run();
    assert_eq!(guest.a::<u32>(0, 1), [0x1f_0007]);
}
