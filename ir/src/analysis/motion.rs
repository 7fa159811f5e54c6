//! Turns what one trip does into facts about all of them.

use super::registers::Carries;
use super::trip::{Trip, Visit};
use super::value::Value;
use crate::{Address, Atom, Expr, Induction, LoopKind, MPair, MReg, Place, Progression, Stream, Walk};

/// How each atom changes from the top of one trip to the top of the next.
pub(super) struct Motion<'a> {
    trip: &'a Trip,
    counter: Option<MReg>,
    /// The change in each register over one trip, which need not be the same on every trip.
    changes: [Value; 16],
}

impl<'a> Motion<'a> {
    pub(super) fn new(trip: &'a Trip, kind: LoopKind) -> Self {
        let counter = match kind {
            LoopKind::CountDown(counter) => Some(counter),
            LoopKind::Repeat(_) => None,
        };
        let changes = std::array::from_fn(|index| match MReg(index as u8) {
            register if Some(register) == counter => (-1).into(),
            register if register.is_writable() && trip.written.contains(register) => {
                &trip.registers.value(register) - &Atom::Register(register).into()
            }
            _ => 0.into(),
        });
        Self { trip, counter, changes }
    }

    pub(super) fn streams(&self) -> Vec<Stream> {
        let stream = |visit: &Visit| Stream {
            bundle: visit.bundle,
            access: visit.position,
            width: visit.access.width,
            store: visit.access.transfer.is_store(),
            walk: match (visit.access.address, self.progression(&visit.address)) {
                (Address::Gather { .. }, Some(base)) if base.stride == Expr::default() => Walk::Gather(base.start),
                (Address::Gather { .. }, _) | (_, None) => Walk::Irregular,
                (_, Some(addresses)) => Walk::Strided(addresses),
            },
        };
        self.trip.visits.iter().map(stream).collect()
    }

    pub(super) fn nested(&self) -> Vec<Stream> {
        let stream =
            |(inner, first): &(Stream, Value)| Some(Stream { walk: Walk::Strided(self.progression(first)?), ..*inner });
        self.trip.nested.iter().filter_map(stream).collect()
    }

    pub(super) fn inductions(&self) -> Vec<Induction> {
        let induction = |place: Place| Some(Induction { place, stride: self.stride(place.into()).known()?.clone() });
        let mut inductions = Vec::new();
        for register in self.trip.written.main_registers() {
            let pair = MPair(register);
            if !register.is_writable() || Some(register) == self.counter {
                continue;
            }
            inductions.extend(induction(Place::Register(register)));
            // A third address cannot survive a `tapack`, so three moving slots also mean that the spare bit is kept.
            if register.0 % 2 == 0 && self.trip.registers.is_packed(pair) {
                let slots: Option<Vec<_>> = (0..3).map(|slot| induction(Place::Slot(pair, slot))).collect();
                inductions.extend(slots.into_iter().flatten());
            }
        }
        inductions
    }

    /// The conditions that the trip assumed, if all of them are progressions.
    pub(super) fn carry_free(&self) -> Option<Vec<Progression>> {
        let Carries::Absent(in_range) = &self.trip.carries else { return Some(Vec::new()) };
        let mut distinct: Vec<_> = in_range.iter().collect();
        distinct.sort_by_key(|value| value.known());
        distinct.dedup();
        distinct.into_iter().map(|value| self.progression(value)).collect()
    }

    fn is_invariant(&self, register: MReg) -> bool {
        self.changes[register.index()].is_zero()
    }

    /// The change in `atom` on each trip, where that is always the same.
    fn stride(&self, atom: Atom) -> Value {
        let change = match atom {
            Atom::Register(register) => self.changes[register.index()].clone(),
            Atom::Field(register, _) if self.is_invariant(register) => 0.into(),
            Atom::Field(..) => Value::UNKNOWN,
            Atom::Slot(pair, _) if self.is_invariant(pair.low()) && self.is_invariant(pair.high()) => 0.into(),
            Atom::Slot(pair, slot) => &self.trip.registers.slot(pair, slot) - &atom.into(),
        };
        let fixed =
            |atom: &Atom| matches!(*atom, Atom::Register(source) | Atom::Field(source, _) if self.is_invariant(source));
        match change.known() {
            Some(expr) if expr.terms().all(|(atoms, _)| atoms.iter().all(fixed)) => change,
            _ => Value::UNKNOWN,
        }
    }

    /// `value` over all trips, if no term of it multiplies two things that move.
    fn progression(&self, value: &Value) -> Option<Progression> {
        let start = value.known()?;
        let mut stride = Value::from(0);
        for (atoms, coefficient) in start.terms() {
            let mut term = Value::from(coefficient);
            let mut moving = 0;
            for &atom in atoms {
                let change = self.stride(atom);
                moving += usize::from(!change.is_zero());
                term = &term * &if change.is_zero() { atom.into() } else { change };
            }
            match moving {
                0 => {}
                1 => stride = &stride + &term,
                _ => return None,
            }
        }
        Some(Progression { start: start.clone(), stride: stride.known()?.clone() })
    }
}
