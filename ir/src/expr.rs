//! Symbolic values: polynomials over the registers at the entry of a loop.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use crate::{MPair, MReg, Operand, Place};

/// A quantity that is known when a loop is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A register.
    Register(MReg),
    /// Packed address 0, 1 or 2 of a pair.
    Slot(MPair, u8),
    /// The signed 10-bit stride field 0, 1 or 2 of a register.
    Field(MReg, u8),
}

/// A sum of products of atoms, wrapping at 32 bits. Equal polynomials compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(BTreeMap<Vec<Atom>, i32>);

impl Expr {
    /// Each product of atoms with its coefficient, never zero. The empty product is the constant term.
    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i32)> {
        self.0.iter().map(|(atoms, &coefficient)| (atoms.as_slice(), coefficient))
    }

    /// The value, if no register affects it.
    pub fn as_constant(&self) -> Option<i32> {
        let (variable, constant) = self.split_constant();
        variable.0.is_empty().then_some(constant)
    }

    /// The part that depends on registers, and the constant term.
    pub fn split_constant(&self) -> (Self, i32) {
        let mut variable = self.clone();
        let constant = variable.0.remove([].as_slice()).unwrap_or(0);
        (variable, constant)
    }

    /// The atom, if the expression is nothing else.
    pub(crate) fn as_atom(&self) -> Option<Atom> {
        let mut terms = self.terms();
        match (terms.next(), terms.next()) {
            (Some((&[atom], 1)), None) => Some(atom),
            _ => None,
        }
    }

    /// The value, given that of each atom.
    pub fn evaluate(&self, value_of: impl Fn(Atom) -> u32) -> u32 {
        let product = |(atoms, coefficient): (&[Atom], i32)| {
            atoms.iter().fold(coefficient.cast_unsigned(), |product, &atom| product.wrapping_mul(value_of(atom)))
        };
        self.terms().map(product).fold(0, u32::wrapping_add)
    }

    fn sum(terms: impl Iterator<Item = (Vec<Atom>, i32)>) -> Self {
        let mut sum = BTreeMap::<_, i32>::new();
        for (atoms, coefficient) in terms {
            let total = sum.entry(atoms).or_default();
            *total = total.wrapping_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}

impl From<i32> for Expr {
    fn from(constant: i32) -> Self {
        Self::sum([(vec![], constant)].into_iter())
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Self {
        Self([(vec![atom], 1)].into())
    }
}

impl From<Operand> for Expr {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Register(register) if register.is_zero() => Self::default(),
            Operand::Register(register) => Atom::Register(register).into(),
            Operand::Constant(value) => value.cast_signed().into(),
        }
    }
}

impl From<Place> for Atom {
    fn from(place: Place) -> Self {
        match place {
            Place::Register(register) => Self::Register(register),
            Place::Slot(pair, slot) => Self::Slot(pair, slot),
        }
    }
}

impl Add for &Expr {
    type Output = Expr;

    fn add(self, other: Self) -> Expr {
        Expr::sum(self.0.clone().into_iter().chain(other.0.clone()))
    }
}

impl Sub for &Expr {
    type Output = Expr;

    fn sub(self, other: Self) -> Expr {
        self + &(other * &Expr::from(-1))
    }
}

impl Mul for &Expr {
    type Output = Expr;

    fn mul(self, other: Self) -> Expr {
        Expr::sum(self.terms().flat_map(|(left, a)| {
            other.terms().map(move |(right, b)| {
                let mut atoms = [left, right].concat();
                atoms.sort();
                (atoms, a.wrapping_mul(b))
            })
        }))
    }
}
