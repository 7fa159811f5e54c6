//! Checks what the loop analysis predicts against what the interpreter does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use ipujit_generator::{Case, Family};
use ipujit_ir::layout::stride_field;
use ipujit_ir::layout::{PACKED_ADDRESS_MASK, REPEAT_COUNT_MASK};
use ipujit_ir::{
    Address, Atom, Expr, Loop, LoopKind, MainOp, Place, Program, Progression, Walk, find_loops, loop_at, verify,
};
use ipujit_testkit::guest::Guest;
use ipujit_testkit::{report, subject};
use ipujit_tile::number::slot;
use ipujit_tile::{Context, ContextId, Core, Event, EventKind, Observed, Observer};

/// How much of each run is checked.
const CHECKED_STEPS: u32 = 5000;

/// How many predictions of each kind have been checked.
type Tally = BTreeMap<&'static str, u64>;

/// One execution of a loop, from the top of its body.
struct Pass<'a> {
    facts: &'a Loop,
    entry: Context,
    trip: u32,
    /// The bundles of inner loops that this trip has run.
    seen: Vec<usize>,
}

fn value_of(atom: Atom, context: &Context) -> u32 {
    match atom {
        Atom::Register(register) => context.get(register),
        Atom::Slot(pair, index) => slot(context.pair(pair), index),
        Atom::Field(register, field) => stride_field(context.get(register), field).cast_unsigned(),
    }
}

impl Pass<'_> {
    fn evaluate(&self, expr: &Expr) -> u32 {
        expr.evaluate(|atom| value_of(atom, &self.entry))
    }

    fn now(&self, progression: &Progression) -> u32 {
        self.evaluate(&progression.start).wrapping_add(self.trip.wrapping_mul(self.evaluate(&progression.stride)))
    }

    fn is_carry_free(&self) -> bool {
        self.facts.carry_free.iter().all(|address| self.now(address) <= PACKED_ADDRESS_MASK)
    }

    fn trips(&self) -> u32 {
        match self.facts.kind {
            LoopKind::Repeat(count) => self.entry.operand(count) & REPEAT_COUNT_MASK,
            LoopKind::CountDown(counter) => self.entry.get(counter).wrapping_add(1),
        }
    }
}

struct Checker<'a> {
    /// Each loop before those inside it.
    loops: Vec<&'a Loop>,
    /// For each context, the loops that it is in and the bundle that it last ran.
    contexts: [(Vec<Pass<'a>>, Option<usize>); ContextId::COUNT],
    steps: u32,
    verdict: Verdict<'a>,
}

struct Verdict<'a> {
    tally: &'a mut Tally,
    complaint: Option<String>,
}

impl Verdict<'_> {
    fn expect(&mut self, pass: &Pass, kind: &'static str, holds: bool) {
        *self.tally.entry(kind).or_default() += 1;
        if !holds && self.complaint.is_none() {
            self.complaint = Some(format!("wrong {kind} on trip {} of the loop at {:?}", pass.trip, pass.facts.body));
        }
    }

    fn check_inductions(&mut self, pass: &Pass, context: &Context) {
        for induction in &pass.facts.inductions {
            let atom = Atom::from(induction.place);
            let predicted = pass.now(&Progression { start: atom.into(), stride: induction.stride.clone() });
            let error = predicted ^ value_of(atom, context);
            match induction.place {
                Place::Register(_) if pass.facts.inner.is_empty() => self.expect(pass, "induction", error == 0),
                Place::Register(_) => self.expect(pass, "outer induction", error == 0),
                Place::Slot(pair, _) => {
                    let spare_bit = (pass.entry.get(pair.high()) ^ context.get(pair.high())) >> 31;
                    let kind =
                        if pass.facts.carry_free.is_empty() { "packed induction" } else { "carry-free induction" };
                    self.expect(pass, kind, error & PACKED_ADDRESS_MASK == 0 && spare_bit == 0);
                }
            }
        }
    }

    /// A branch may skip a stream's first access, so only those that none can skip are checked.
    fn check_nested(&mut self, pass: &Pass, index: usize, op: &MainOp, addresses: &[u32]) {
        let MainOp::Memory(accesses) = op else { return };
        let is_certain = pass.facts.inner.iter().any(|inner| inner.straight && inner.body.contains(&index));
        for stream in pass.facts.nested.iter().filter(|stream| stream.bundle == index && is_certain) {
            let Walk::Strided(walk) = &stream.walk else { panic!("a nested stream is strided") };
            let is_packed = matches!(accesses[stream.access].address, Address::Packed { .. });
            let predicted = pass.now(walk) & if is_packed { PACKED_ADDRESS_MASK } else { u32::MAX };
            self.expect(pass, "nested address", predicted == addresses[stream.access]);
        }
    }

    fn check_streams(&mut self, pass: &Pass, index: usize, op: &MainOp, addresses: &[u32]) {
        let MainOp::Memory(accesses) = op else { return };
        let streams: Vec<_> = pass.facts.streams.iter().filter(|stream| stream.bundle == index).collect();
        let in_inner = pass.facts.inner.iter().any(|inner| inner.body.contains(&index));
        self.expect(pass, "list of streams", streams.len() == if in_inner { 0 } else { accesses.len() });
        for stream in streams {
            let address = addresses[stream.access];
            match (&stream.walk, accesses[stream.access].address) {
                (Walk::Strided(walk), Address::Packed { .. }) => {
                    self.expect(pass, "packed address", pass.now(walk) & PACKED_ADDRESS_MASK == address);
                }
                (Walk::Strided(walk), _) => {
                    let kind = if pass.facts.straight { "address" } else { "address among branches" };
                    self.expect(pass, kind, pass.now(walk) == address);
                }
                (Walk::Gather(base), _) => {
                    self.expect(pass, "gather", address.wrapping_sub(pass.evaluate(base)) < 1 << 16)
                }
                (Walk::Irregular, _) => self.expect(pass, "irregular address", true),
            }
        }
    }
}

impl Observer for Checker<'_> {
    fn before(&mut self, core: &Core, addresses: &[u32]) {
        let (context, index) = (&*core.context, core.context.pc as usize);
        let op = core.code.program().bundles[index].main_op();
        let (passes, previous) = &mut self.contexts[context.id.index()];
        let previous = previous.replace(index);
        self.steps += 1;

        for pass in passes.iter_mut() {
            let Range { start, end } = pass.facts.body;
            if previous == Some(end - 1) {
                pass.trip += 1;
                pass.seen.clear();
                self.verdict.check_inductions(pass, context);
                self.verdict.expect(pass, "trip count", index == if pass.trip == pass.trips() { end } else { start });
            } else if pass.facts.straight {
                self.verdict.expect(pass, "straightness", previous == Some(index - 1));
            }
        }
        passes.retain(|pass| pass.facts.body.contains(&index));
        for &facts in self.loops.iter().filter(|facts| facts.body.start == index) {
            let by_its_rpt = !matches!(facts.kind, LoopKind::Repeat(_))
                || previous == Some(index - 1) && context.repeat.remaining > 0;
            if by_its_rpt && !passes.iter().any(|pass| std::ptr::eq(pass.facts, facts)) {
                passes.push(Pass { facts, entry: context.clone(), trip: 0, seen: Vec::new() });
            }
        }
        // When an assumption fails, so do those of the loops around it.
        let cut = matches!(*op, MainOp::Repeat { count, .. } if context.operand(count) > REPEAT_COUNT_MASK);
        let broken: Vec<_> = passes.iter().filter(|pass| !pass.is_carry_free()).map(|pass| pass.facts.span()).collect();
        let encloses = |pass: &Pass, inner: &Range<usize>| {
            pass.facts.span().start <= inner.start && inner.end <= pass.facts.body.end
        };
        passes.retain(|pass| !cut && !broken.iter().any(|inner| encloses(pass, inner)));
        for pass in passes {
            self.verdict.check_streams(pass, index, op, addresses);
            if !pass.seen.contains(&index) {
                self.verdict.check_nested(pass, index, op, addresses);
                pass.seen.push(index);
            }
        }
    }

    fn event(&mut self, event: Event) {
        if event.kind == EventKind::Start {
            self.contexts[event.context.id.index()] = Default::default();
        }
    }

    fn has_seen_enough(&self) -> bool {
        self.verdict.complaint.is_some() || self.steps >= CHECKED_STEPS
    }
}

fn flatten(loops: &[Loop]) -> Vec<&Loop> {
    loops.iter().flat_map(|outer| [vec![outer], flatten(&outer.inner)].concat()).collect()
}

/// The JIT asks for loops one at a time, and must be told the same.
fn check_lookup(program: &Program, loops: &[&Loop]) -> Result<(), String> {
    let mut straight = loops.iter().filter(|found| found.straight);
    let lost = straight.find(|&&found| loop_at(program, found.span().start).as_ref() != Some(found));
    lost.map_or(Ok(()), |lost| Err(format!("`loop_at` disagrees about the loop at {:?}", lost.body)))
}

fn check(guest: &Guest, tally: &mut Tally) -> Result<(), String> {
    let program = guest.code.program();
    verify(program).map_err(|violation| violation.to_string())?;
    let outermost = find_loops(program, 0..program.bundles.len());
    let loops = flatten(&outermost);
    check_lookup(program, &loops)?;
    let mut checker =
        Checker { loops, contexts: Default::default(), steps: 0, verdict: Verdict { tally, complaint: None } };
    subject::run(guest, &mut Observed(&mut checker));
    checker.verdict.complaint.map_or(Ok(()), Err)
}

fn check_cases(cases: impl Iterator<Item = Case>) -> Tally {
    let tally = RefCell::new(Tally::new());
    cases.for_each(|case| report::assert_passes(case, |guest: &Guest| check(guest, &mut tally.borrow_mut())));
    tally.into_inner()
}

#[test]
fn predictions_come_true() {
    let tally = check_cases((0..2000).map(Case::new).chain((0..200).map(|seed| Family::OverReads.case(seed))));
    let streams = ["address", "packed address", "address among branches", "gather", "nested address"];
    let inductions = ["induction", "outer induction", "packed induction", "carry-free induction"];
    for kind in streams.into_iter().chain(inductions).chain(["trip count", "straightness"]) {
        assert!(tally.get(kind) > Some(&1000), "few predictions of this kind: {kind}");
    }
}

#[test]
#[ignore = "takes minutes"]
fn predictions_come_true_in_a_long_run() {
    assert!(!check_cases(subject::long_run_cases()).is_empty(), "no loop ran");
}
