//! Values of the main lane, as sums over what the registers held at the top of a trip.

use std::fmt;

use arrayvec::ArrayVec;
use ipujit_ir::Place;
use ipujit_tile::{Context, number};

use super::{Guard, Reading};

/// `constant + factor * place + ...`, wrapping at 32 bits. The terms are sorted, so equal sums compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    pub(super) terms: ArrayVec<(Place, u32), 4>,
    pub(super) constant: u32,
}

impl Linear {
    pub(super) fn constant(constant: u32) -> Self {
        Self { terms: ArrayVec::new(), constant }
    }

    pub(super) fn of(place: Place) -> Self {
        Self { terms: [(place, 1)].into_iter().collect(), constant: 0 }
    }

    pub(super) fn as_constant(&self) -> Option<u32> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn plus(&self, constant: u32) -> Self {
        Self { terms: self.terms.clone(), constant: self.constant.wrapping_add(constant) }
    }

    /// `self + factor * other`, unless that has too many terms.
    pub(super) fn plus_times(&self, other: &Self, factor: u32) -> Option<Self> {
        let mut sum = self.plus(other.constant.wrapping_mul(factor));
        for &(place, times) in &other.terms {
            let times = times.wrapping_mul(factor);
            match sum.terms.binary_search_by_key(&place, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.wrapping_add(times),
                Err(at) => sum.terms.try_insert(at, (place, times)).ok()?,
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        Some(sum)
    }

    /// Its value for `context`, which becomes one of the `guards`.
    pub(super) fn pin(&self, context: &Context, guards: &mut Vec<Guard>) -> u32 {
        self.pin_bits(u32::MAX, context, guards)
    }

    /// The same for only its lowest bits, those of `mask`.
    pub(super) fn pin_bits(&self, mask: u32, context: &Context, guards: &mut Vec<Guard>) -> u32 {
        let expression = Self { terms: self.terms.clone(), constant: 0 };
        let guard = Guard { value: expression.at(context) & mask, reading: Reading::Bits(mask), expression };
        if self.as_constant().is_none() && !guards.contains(&guard) {
            guards.push(guard);
        }
        self.at(context) & mask
    }

    /// Its value for a context that stands at the top of a trip.
    #[inline]
    pub(crate) fn at(&self, context: &Context) -> u32 {
        let value = |place| match place {
            Place::Register(register) => context.get(register),
            Place::Slot(pair, slot) => number::slot(context.pair(pair), slot),
        };
        let term = |&(place, factor): &(Place, u32)| value(place).wrapping_mul(factor);
        match &self.terms[..] {
            [only] => self.constant.wrapping_add(term(only)),
            terms => terms.iter().map(term).fold(self.constant, u32::wrapping_add),
        }
    }
}

impl fmt::Display for Linear {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut is_first = true;
        let mut sign = |f: &mut fmt::Formatter, value: u32| {
            let signs = if std::mem::take(&mut is_first) { ["", "-"] } else { [" + ", " - "] };
            f.write_str(signs[(value >> 31) as usize]).map(|()| (value as i32).unsigned_abs())
        };
        for &(place, factor) in &self.terms {
            match sign(f, factor)? {
                1 => {}
                factor => write!(f, "{factor} * ")?,
            }
            match place {
                Place::Register(register) => write!(f, "{register}")?,
                Place::Slot(pair, slot) => write!(f, "{pair}[{slot}]")?,
            }
        }
        if self.constant != 0 || self.terms.is_empty() {
            let magnitude = sign(f, self.constant)?;
            write!(f, "{magnitude}")?;
        }
        Ok(())
    }
}
