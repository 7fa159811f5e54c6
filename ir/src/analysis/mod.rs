//! Finds loops, and works out how their accesses move.
//!
//! One trip is run on symbols that stand for the registers at its top (`trip`, over `registers` and
//! `value`). Comparing its end with its top shows what moves by a fixed amount (`motion`), and an address
//! that is linear in such things is a progression. Each step gives up, rather than guess.
//!
//! The cost is linear: expressions are bounded in size, and since nested loops need counters of their
//! own, no bundle lies in more than 13 loops.

mod motion;
mod registers;
mod trip;
mod value;

use std::ops::Range;

use self::motion::Motion;
use self::registers::Carries;
use self::trip::Trip;
use crate::flow::repeat_body;
use crate::{Condition, Loop, LoopKind, MainOp, Operand, Program, StateSet};

/// The longest body of a `brnzdec` loop. It bounds the search for a loop's end.
const MAX_BODY_BUNDLES: usize = 4096;

/// The outermost loops that lie wholly within `range`, in order. Of two that overlap without nesting,
/// only the one that ends first is a loop.
pub fn find_loops(program: &Program, range: Range<usize>) -> Vec<Loop> {
    let mut found: Vec<Loop> = Vec::new();
    for index in range.clone() {
        let Some((kind, body)) = opened_by(program, index).or_else(|| closed_by(program, index)) else { continue };
        let start = body.start.min(index);
        let before = found.partition_point(|earlier| earlier.span().start < start);
        let overlaps = found[..before].last().is_some_and(|earlier| earlier.body.end > start);
        if range.start <= start && body.end <= range.end && !overlaps {
            let inner = found.split_off(before);
            found.push(analyse(program, kind, body, inner));
        }
    }
    found
}

/// The loop of the `rpt` at `index`, or else the shortest `brnzdec` loop whose body starts there.
pub fn loop_at(program: &Program, index: usize) -> Option<Loop> {
    let top = Operand::Constant(program.bundles.get(index)?.address());
    let (kind, body) = opened_by(program, index).or_else(|| {
        (index..program.bundles.len())
            .take(MAX_BODY_BUNDLES)
            .filter(|&last| matches!(program.bundles[last].main_op(), MainOp::Branch { target, .. } if *target == top))
            .find_map(|last| closed_by(program, last))
    })?;
    let inner = find_loops(program, repeated(kind, &body));
    Some(analyse(program, kind, body, inner))
}

fn opened_by(program: &Program, index: usize) -> Option<(LoopKind, Range<usize>)> {
    let MainOp::Repeat { count, .. } = *program.bundles[index].main_op() else { return None };
    Some((LoopKind::Repeat(count), repeat_body(&program.bundles, index)?))
}

fn closed_by(program: &Program, last: usize) -> Option<(LoopKind, Range<usize>)> {
    let MainOp::Branch { when: Condition::CountDown(counter), target: Operand::Constant(top) } =
        *program.bundles[last].main_op()
    else {
        return None;
    };
    let first = program.bundle_at(top).filter(|&first| first <= last && last - first < MAX_BODY_BUNDLES)?;
    // Searching backwards stops at the previous loop on this counter, which keeps the total linear.
    let disturbs = |index: usize| program.bundles[index].main_op().effects().writes.contains(counter);
    (counter.is_writable() && !(first..last).rev().any(disturbs))
        .then_some((LoopKind::CountDown(counter), first..last + 1))
}

/// The body without its closing `brnzdec`.
fn repeated(kind: LoopKind, body: &Range<usize>) -> Range<usize> {
    body.start..body.end - usize::from(matches!(kind, LoopKind::CountDown(_)))
}

/// What the main lane may write in `range`. A callee may write any register.
fn writes(program: &Program, range: Range<usize>) -> StateSet {
    program.bundles[range].iter().fold(StateSet::NONE, |mut all, bundle| {
        if matches!(bundle.main_op(), MainOp::Call { .. }) {
            all.main = !0;
        }
        all | bundle.main_op().effects().writes
    })
}

fn analyse(program: &Program, kind: LoopKind, body: Range<usize>, inner: Vec<Loop>) -> Loop {
    let work = repeated(kind, &body);
    let straight = !program.bundles[work.clone()].iter().any(|bundle| bundle.main_op().is_control());
    let attempt = |carries| {
        let trip = Trip::run(program, work.clone(), writes(program, body.clone()), &inner, carries);
        let motion = Motion::new(&trip, kind);
        Some((motion.carry_free()?, motion.streams(), motion.nested(), motion.inductions()))
    };
    // Where the absence of carries cannot be stated as progressions, do without assuming it.
    let (carry_free, streams, nested, inductions) =
        attempt(Carries::assumed_absent()).or_else(|| attempt(Carries::Possible)).unwrap_or_default();
    Loop { kind, body, straight, inner, streams, nested, inductions, carry_free }
}
