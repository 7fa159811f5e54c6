//! Expressions that may be unknown, and that become so when they grow too large.

use std::ops::{Add, Mul, Sub};

use crate::{Atom, Expr};

/// The most terms that a known value has.
const MAX_TERMS: usize = 24;
/// The most atoms in one of them.
const MAX_DEGREE: usize = 5;

/// A small expression, or nothing known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value(Option<Expr>);

impl Value {
    pub(super) const UNKNOWN: Self = Self(None);

    pub(super) fn known(&self) -> Option<&Expr> {
        self.0.as_ref()
    }

    pub(super) fn as_constant(&self) -> Option<i32> {
        self.known()?.as_constant()
    }

    pub(super) fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// `expr` with a value in place of each atom.
    pub(super) fn substituted(expr: &Expr, value_of: impl Fn(Atom) -> Self) -> Self {
        expr.terms().fold(0.into(), |sum, (atoms, coefficient)| {
            &sum + &atoms.iter().fold(coefficient.into(), |product, &atom| &product * &value_of(atom))
        })
    }

    fn combine(&self, other: &Self, op: impl Fn(&Expr, &Expr) -> Expr) -> Self {
        let result = self.known().zip(other.known()).map(|(x, y)| op(x, y));
        Self(result.filter(|expr| {
            expr.terms().count() <= MAX_TERMS && expr.terms().all(|(atoms, _)| atoms.len() <= MAX_DEGREE)
        }))
    }
}

impl<T: Into<Expr>> From<T> for Value {
    fn from(expr: T) -> Self {
        Self(Some(expr.into()))
    }
}

impl Add for &Value {
    type Output = Value;

    fn add(self, other: Self) -> Value {
        self.combine(other, |x, y| x + y)
    }
}

impl Sub for &Value {
    type Output = Value;

    fn sub(self, other: Self) -> Value {
        self.combine(other, |x, y| x - y)
    }
}

impl Mul for &Value {
    type Output = Value;

    fn mul(self, other: Self) -> Value {
        self.combine(other, |x, y| x * y)
    }
}
