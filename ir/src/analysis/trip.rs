//! Runs one trip of a loop on symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use super::registers::{Carries, Registers, Word};
use super::value::Value;
use super::writes;
use crate::flow::repeat_body;
use crate::layout::REPEAT_COUNT_MASK;
use crate::{
    Access, Address, Atom, IntOp, Loop, LoopKind, MainOp, Operand, Place, Program, StateSet, Stream, Stride, Successor,
    Transfer, Walk, successors,
};

/// One access, as a trip meets it.
pub(super) struct Visit {
    pub(super) bundle: usize,
    pub(super) position: usize,
    pub(super) access: Access,
    /// Its address, or for a gather its base.
    pub(super) address: Value,
}

/// What one trip does, in terms of the registers at its top.
pub(super) struct Trip {
    pub(super) written: StateSet,
    pub(super) visits: Vec<Visit>,
    /// The strided streams of inner loops, each with its first address.
    pub(super) nested: Vec<(Stream, Value)>,
    pub(super) carries: Carries,
    /// The registers at the point reached, and in the end at the bottom of the body.
    pub(super) registers: Registers,
}

impl Trip {
    /// Runs the bundles of `work`, which hold the loops `inner`. No path leads back from one of its
    /// knots to an earlier one, so a single pass sees all the ways into each.
    pub(super) fn run(
        program: &Program,
        work: Range<usize>,
        written: StateSet,
        inner: &[Loop],
        carries: Carries,
    ) -> Self {
        let mut trip =
            Self { written, visits: Vec::new(), nested: Vec::new(), carries, registers: Registers::at_top() };
        let mut jumps = BTreeMap::<usize, Registers>::new();
        let mut falls_through = true;
        for knot in knots(program, &work) {
            let later = jumps.split_off(&knot.bundles.end);
            let entries = std::mem::replace(&mut jumps, later);
            let entered_at_top = entries.keys().all(|&index| index == knot.bundles.start);
            trip.join(falls_through, entries.into_values());

            let exits = exits(program, &knot.bundles);
            falls_through = exits.contains(&Successor::Next(knot.bundles.end));
            let whole = entered_at_top && exits.iter().all(|exit| exit.bundle() == Some(knot.bundles.end));
            trip.run_knot(program, &knot, inner, whole);
            for exit in exits {
                if let Successor::Jump(target) = exit
                    && (knot.bundles.end..=work.end).contains(&target)
                {
                    let here = trip.registers.clone();
                    let all = jumps.remove(&target).into_iter().fold(here, Registers::join);
                    jumps.insert(target, all);
                }
            }
        }
        trip.join(falls_through, jumps.into_values());
        trip
    }

    /// Merges the paths that meet at a point.
    fn join(&mut self, falls_through: bool, jumps: impl Iterator<Item = Registers>) {
        match jumps.reduce(Registers::join) {
            Some(jumped) if falls_through => self.registers = jumped.join(self.registers.clone()),
            Some(jumped) => self.registers = jumped,
            None if falls_through => {}
            None => self.registers.forget(self.written),
        }
    }

    /// `whole` says that the knot is entered only at its top, and left only for the next.
    fn run_knot(&mut self, program: &Program, knot: &Knot, inner: &[Loop], whole: bool) {
        let Range { start, end } = knot.bundles;
        let written = writes(program, start..end);
        if !knot.cyclic {
            return self.execute(start, program.bundles[start].main_op(), written);
        }
        let inner = &inner[inner.partition_point(|inner| inner.body.end <= start)..];
        let inner = &inner[..inner.partition_point(|inner| inner.span().start < end)];
        match inner {
            [only] if whole && only.span() == knot.bundles && !jumps_to_end(program, only) => {
                self.run_inner(only, written);
            }
            _ => {
                self.registers.forget(written);
                for index in (start..end).filter(|index| !inner.iter().any(|inner| inner.body.contains(index))) {
                    if let MainOp::Memory(accesses) = program.bundles[index].main_op() {
                        self.visit(index, accesses);
                    }
                }
            }
        }
    }

    /// Applies all the trips of an inner loop at once.
    fn run_inner(&mut self, inner: &Loop, written: StateSet) {
        let before = self.registers.clone();
        let trips = match inner.kind {
            LoopKind::Repeat(count) => {
                let count = before.operand(count);
                count.as_constant().map_or(count, |count| (count & REPEAT_COUNT_MASK.cast_signed()).into())
            }
            LoopKind::CountDown(counter) => &before.value(counter) + &1.into(),
        };
        let value_of = |atom| match atom {
            Atom::Register(register) => before.value(register),
            Atom::Field(register, field) => before.field(register, field),
            Atom::Slot(..) => Value::UNKNOWN,
        };
        let address_of =
            |atom| if let Atom::Slot(pair, slot) = atom { before.slot(pair, slot) } else { value_of(atom) };
        for stream in inner.streams.iter().chain(&inner.nested) {
            if let Walk::Strided(addresses) = &stream.walk {
                self.nested.push((stream.clone(), Value::substituted(&addresses.start, address_of)));
            }
        }
        let mut lost = written;
        for induction in &inner.inductions {
            let amount = &Value::substituted(&induction.stride, value_of) * &trips;
            let moved = match induction.place {
                Place::Register(register) => {
                    self.registers.add(register, &amount, &mut self.carries);
                    StateSet::from(register)
                }
                Place::Slot(pair, slot) => {
                    self.registers.step_slot(pair, slot, &amount, &mut self.carries);
                    pair.into()
                }
            };
            lost.main &= !moved.main;
        }
        self.registers.forget(lost);
        if let LoopKind::CountDown(counter) = inner.kind {
            self.registers.set(counter, Word::Plain(0.into()));
        }
    }

    fn execute(&mut self, index: usize, op: &MainOp, written: StateSet) {
        match *op {
            MainOp::Int { op, dst, x, y } => {
                let word = self.integer(op, x, y);
                self.registers.set(dst, word);
            }
            MainOp::Pack { dst, addresses } => self.registers.pack(dst, addresses),
            MainOp::Memory(ref accesses) => self.access(index, accesses, written),
            _ => self.registers.forget(written),
        }
    }

    fn integer(&mut self, op: IntOp, x: Operand, y: Operand) -> Word {
        let (left, right) = (self.registers.operand(x), self.registers.operand(y));
        let mut plus = |operand, amount: &Value| self.registers.word(operand).plus(amount, &mut self.carries);
        match (op, left.as_constant(), right.as_constant()) {
            (IntOp::Or, Some(left), Some(right)) => Word::Plain((left | right).into()),
            (IntOp::Or, _, Some(0)) => plus(x, &right),
            (IntOp::Or, Some(0), _) => plus(y, &left),
            (IntOp::Add, ..) if right.known().is_some() => plus(x, &right),
            (IntOp::Add, ..) => plus(y, &left),
            (IntOp::Sub, ..) => plus(x, &(&Value::from(0) - &right)),
            (IntOp::Mul, ..) => Word::Plain(&left * &right),
            (IntOp::ShiftLeft, _, Some(bits @ 0..32)) => Word::Plain(&left * &(1 << bits).into()),
            _ => Word::Plain(Value::UNKNOWN),
        }
    }

    fn access(&mut self, index: usize, accesses: &[Access], written: StateSet) {
        for access in accesses {
            if let Address::Packed { pair, .. } = access.address {
                self.registers.unpack(pair, &mut self.carries);
            }
        }
        self.visit(index, accesses);
        let steps: Vec<_> = accesses.iter().filter_map(|access| self.step(access)).collect();
        if !independent(&steps) {
            return self.registers.forget(written);
        }
        for (place, amount) in steps {
            match place {
                Place::Register(pointer) => self.registers.add(pointer, &amount, &mut self.carries),
                Place::Slot(pair, slot) => self.registers.step_slot(pair, slot, &amount, &mut self.carries),
            }
        }
        for access in accesses {
            if let Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst) = access.transfer {
                self.registers.forget(dst.into());
            }
        }
    }

    fn visit(&mut self, bundle: usize, accesses: &[Access]) {
        let registers = &self.registers;
        self.visits.extend(accesses.iter().enumerate().map(|(position, &access)| {
            let address = match access.address {
                Address::Indexed { base, delta, index } => {
                    let offset = &registers.operand(index) * &i32::from(access.width).into();
                    &(&registers.value(base) + &registers.value(delta)) + &offset
                }
                Address::Stepped { base, pointer, .. } => &registers.value(base) + &registers.value(pointer),
                Address::Packed { pair, slot, .. } => registers.slot(pair, slot),
                Address::Gather { base, .. } => registers.value(base),
            };
            Visit { bundle, position, access, address }
        }));
    }

    /// What `access` moves, and by how many bytes.
    fn step(&self, access: &Access) -> Option<(Place, Value)> {
        let (place, elements) = match access.address {
            Address::Stepped { pointer, step, .. } => (Place::Register(pointer), self.registers.operand(step)),
            Address::Packed { pair, slot, stride } => {
                let elements = match stride {
                    Stride::Unit => 1.into(),
                    Stride::Field(strides, _) if self.written.contains(strides) => Value::UNKNOWN,
                    Stride::Field(strides, field) => self.registers.field(strides, field),
                };
                (Place::Slot(pair, slot), elements)
            }
            Address::Indexed { .. } | Address::Gather { .. } => return None,
        };
        Some((place, &elements * &i32::from(access.width).into()))
    }
}

/// Whether the order in which one operation makes these steps cannot matter.
fn independent(steps: &[(Place, Value)]) -> bool {
    steps.iter().enumerate().all(|(index, (later, _))| {
        steps[..index].iter().all(|(earlier, _)| {
            matches!((earlier, later), (Place::Slot(pair, slot), Place::Slot(same, other)) if pair == same && slot != other)
        })
    })
}

/// Whether a branch cuts the trips of `inner` short by jumping to the bundle after it.
fn jumps_to_end(program: &Program, inner: &Loop) -> bool {
    inner.body.clone().any(|index| successors(program, index).contains(&Successor::Jump(inner.body.end)))
}

/// The ways out of `bundles`.
fn exits(program: &Program, bundles: &Range<usize>) -> Vec<Successor> {
    let all = bundles.clone().flat_map(|index| successors(program, index));
    all.filter(|successor| !successor.bundle().is_some_and(|target| bundles.contains(&target))).collect()
}

/// One bundle, or a run of them that backward edges tie together.
struct Knot {
    bundles: Range<usize>,
    cyclic: bool,
}

fn knots(program: &Program, work: &Range<usize>) -> Vec<Knot> {
    let mut knots: Vec<Knot> = Vec::new();
    for index in work.clone() {
        let mut cycle = repeat_body(&program.bundles, index).map(|body| index..body.end);
        for successor in successors(program, index) {
            match successor {
                Successor::Jump(target) if (work.start..=index).contains(&target) => cycle = Some(target..index + 1),
                Successor::Computed => cycle = Some(work.clone()),
                _ => {}
            }
        }
        let mut knot = Knot { cyclic: cycle.is_some(), bundles: cycle.unwrap_or(index..index + 1) };
        while let Some(earlier) = knots.pop_if(|earlier| earlier.bundles.end > knot.bundles.start) {
            let (start, end) = (earlier.bundles.start, earlier.bundles.end);
            knot = Knot { bundles: start.min(knot.bundles.start)..end.max(knot.bundles.end), cyclic: true };
        }
        knots.push(knot);
    }
    knots
}
