//! The main registers as expressions over their values at the top of a trip.

use super::value::Value;
use crate::layout::stride_field;
use crate::{Atom, MPair, MReg, Operand, StateSet};

/// What is known of one register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// All 32 bits.
    Plain(Value),
    /// Its fields, as half of a packed pair.
    Packed(Half),
}

/// Half of a packed pair. Both values are right only modulo 2^21.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Half {
    /// The low 21 bits.
    address: Value,
    /// The address of which the upper bits hold a part.
    third: Value,
    /// Which part that is: the one that the high register of a pair holds, or the low.
    high: bool,
}

/// What plain arithmetic on a packed register does to the third address.
pub(super) enum Carries {
    /// Nothing, provided that these values lie within 21 bits.
    Absent(Vec<Value>),
    /// Anything.
    Possible,
}

impl Carries {
    pub(super) const fn assumed_absent() -> Self {
        Self::Absent(Vec::new())
    }
}

impl Word {
    const UNKNOWN: Self = Self::Plain(Value::UNKNOWN);

    /// The result of a 32-bit addition.
    pub(super) fn plus(&self, amount: &Value, carries: &mut Carries) -> Self {
        match self {
            Self::Plain(value) => Self::Plain(value + amount),
            Self::Packed(half) => Self::Packed(half.plus(amount, carries)),
        }
    }

    fn address(&self) -> &Value {
        match self {
            Self::Plain(address) | Self::Packed(Half { address, .. }) => address,
        }
    }

    /// The same bits as fields, where `register` holds them.
    fn unpacked(&self, register: MReg, carries: &mut Carries) -> Half {
        let value = match self {
            Self::Packed(half) => return half.clone(),
            Self::Plain(value) => value,
        };
        let own = Atom::Register(register);
        match value.known().map(|expr| (expr.as_atom(), expr.terms().any(|term| term == (&[own], 1)))) {
            Some((Some(Atom::Register(source)), _)) => Half::at_top(source),
            Some((_, true)) => Half::at_top(register).plus(&(value - &own.into()), carries),
            _ => Half { address: value.clone(), third: Value::UNKNOWN, high: register.0 & 1 == 1 },
        }
    }
}

impl Half {
    fn at_top(register: MReg) -> Self {
        let (pair, slot) = (MPair(MReg(register.0 & !1)), register.0 & 1);
        Self { address: Atom::Slot(pair, slot).into(), third: Atom::Slot(pair, 2).into(), high: slot == 1 }
    }

    fn plus(&self, amount: &Value, carries: &mut Carries) -> Self {
        if amount.is_zero() {
            return self.clone();
        }
        let address = &self.address + amount;
        match carries {
            Carries::Absent(in_range) if address.known().is_some() && self.third.known().is_some() => {
                // The sum is the true field only if the addend was, so both must be in range.
                in_range.extend([self.address.clone(), address.clone()]);
                Self { address, ..self.clone() }
            }
            _ => Self { address, third: Value::UNKNOWN, high: self.high },
        }
    }
}

/// What is known of every main register.
#[derive(Clone)]
pub(super) struct Registers([Word; 16]);

impl Registers {
    pub(super) fn at_top() -> Self {
        Self(std::array::from_fn(|index| Word::Plain(Operand::Register(MReg(index as u8)).into())))
    }

    pub(super) fn word(&self, operand: Operand) -> Word {
        match operand {
            Operand::Register(register) => self.0[register.index()].clone(),
            Operand::Constant(_) => Word::Plain(operand.into()),
        }
    }

    /// All 32 bits of `operand`.
    pub(super) fn operand(&self, operand: Operand) -> Value {
        match self.word(operand) {
            Word::Plain(value) => value,
            Word::Packed(_) => Value::UNKNOWN,
        }
    }

    /// All 32 bits of `register`.
    pub(super) fn value(&self, register: MReg) -> Value {
        self.operand(Operand::Register(register))
    }

    /// Stride field `field` of `register`.
    pub(super) fn field(&self, register: MReg, field: u8) -> Value {
        let value = self.value(register);
        match (value.as_constant(), value.known().and_then(|expr| expr.as_atom())) {
            (Some(bits), _) => stride_field(bits.cast_unsigned(), field).into(),
            (_, Some(Atom::Register(source))) => Atom::Field(source, field).into(),
            _ => Value::UNKNOWN,
        }
    }

    /// Address `slot` of `pair`, modulo 2^21.
    pub(super) fn slot(&self, pair: MPair, slot: u8) -> Value {
        match (slot, self.halves(pair)) {
            (0, _) => self.0[pair.low().index()].address().clone(),
            (1, _) => self.0[pair.high().index()].address().clone(),
            (_, Some([low, high])) if low.third == high.third && !low.high && high.high => low.third.clone(),
            _ => Value::UNKNOWN,
        }
    }

    pub(super) fn is_packed(&self, pair: MPair) -> bool {
        self.halves(pair).is_some()
    }

    fn halves(&self, pair: MPair) -> Option<[&Half; 2]> {
        match (&self.0[pair.low().index()], &self.0[pair.high().index()]) {
            (Word::Packed(low), Word::Packed(high)) => Some([low, high]),
            _ => None,
        }
    }

    pub(super) fn set(&mut self, register: MReg, word: Word) {
        if register.is_writable() {
            self.0[register.index()] = word;
        }
    }

    pub(super) fn forget(&mut self, state: StateSet) {
        state.main_registers().for_each(|register| self.set(register, Word::UNKNOWN));
    }

    /// Keeps only what `other` agrees with.
    pub(super) fn join(mut self, other: Self) -> Self {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            if *word != other {
                *word = Word::UNKNOWN;
            }
        }
        self
    }

    pub(super) fn add(&mut self, register: MReg, amount: &Value, carries: &mut Carries) {
        self.set(register, self.0[register.index()].plus(amount, carries));
    }

    pub(super) fn pack(&mut self, pair: MPair, addresses: [MReg; 3]) {
        let [first, second, third] = addresses.map(|register| self.0[register.index()].address().clone());
        for (register, address, high) in [(pair.low(), first, false), (pair.high(), second, true)] {
            self.set(register, Word::Packed(Half { address, third: third.clone(), high }));
        }
    }

    /// Sees `pair` as three addresses from now on.
    pub(super) fn unpack(&mut self, pair: MPair, carries: &mut Carries) {
        for register in [pair.low(), pair.high()] {
            self.set(register, Word::Packed(self.0[register.index()].unpacked(register, carries)));
        }
    }

    /// Moves one address of `pair`, as a paced access does.
    pub(super) fn step_slot(&mut self, pair: MPair, slot: u8, amount: &Value, carries: &mut Carries) {
        self.unpack(pair, carries);
        let moved = &self.slot(pair, slot) + amount;
        for (own_slot, register) in [(0, pair.low()), (1, pair.high())] {
            match &mut self.0[register.index()] {
                Word::Packed(half) if slot == 2 => half.third = moved.clone(),
                Word::Packed(half) if slot == own_slot => half.address = moved.clone(),
                _ => {}
            }
        }
    }
}
