//! The numbers of one type that lie between two bounds.

use ipujit_ir::class::Scalar;

use crate::tensor::Number;

/// Multiples of a quarter are exact in a `float` up to this.
const GREATEST_OF_QUARTERS: f64 = (1 << 22) as f64;

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Range {
    Integers(i128, i128),
    /// Floats that are whole numbers of quarters, so that most sums are exact in any order.
    Quarters(i64, i64),
    Floats(f64, f64),
}

impl Range {
    /// Nothing if `kind` has no value between the bounds. A second bound below the first counts as the first.
    pub(super) fn new(kind: Scalar, least: Number, most: Number) -> Option<Self> {
        if least.to_f64().is_nan() || most.to_f64().is_nan() {
            return None;
        }
        let most = if most.to_f64() < least.to_f64() { least } else { most };
        let (lowest, highest) = match kind {
            Scalar::Float(2) => return Self::of_floats(least, most, 0.5f64.powi(24), 65504.0),
            Scalar::Float(4) => return Self::of_floats(least, most, f32::from_bits(1).into(), f32::MAX.into()),
            Scalar::Float(3..) => return Self::of_floats(least, most, 0.0, f64::MAX),
            _ => integer_limits(kind),
        };
        let whole = |bound, round: fn(f64) -> f64| match bound {
            Number::Integer(value) => value,
            Number::Float(value) => round(value) as i128,
        };
        let (least, most) = (whole(least, f64::ceil).max(lowest), whole(most, f64::floor).min(highest));
        (least <= most).then_some(Self::Integers(least, most))
    }

    /// The magnitudes of the type's values, but for zero, run from `smallest` to `largest`.
    fn of_floats(least: Number, most: Number, smallest: f64, largest: f64) -> Option<Self> {
        let (least, most) = (least.to_f64().max(-largest), most.to_f64().min(largest));
        let reach = least.abs().max(most.abs());
        if least > most || (reach > 0.0 && reach < smallest) {
            return None;
        }
        let are_quarters = reach <= GREATEST_OF_QUARTERS && [least, most].iter().all(|end| (end * 4.0).fract() == 0.0);
        Some(match are_quarters {
            true => Self::Quarters((least * 4.0) as i64, (most * 4.0) as i64),
            false => Self::Floats(least, most),
        })
    }

    pub(super) fn draw(self, random: &mut fastrand::Rng) -> Number {
        match self {
            Self::Integers(least, most) => Number::Integer(least + i128::from(random.u64(..=(most - least) as u64))),
            Self::Quarters(least, most) => Number::Float(random.i64(least..=most) as f64 / 4.0),
            Self::Floats(least, most) => {
                let share = random.f64();
                Number::Float((least * (1.0 - share) + most * share).clamp(least, most))
            }
        }
    }
}

/// The least and the greatest integer that `kind` holds, within 64 bits.
pub(super) fn integer_limits(kind: Scalar) -> (i128, i128) {
    let bits = 8 * kind.bytes().clamp(1, 8);
    match kind {
        Scalar::Bool => (0, 1),
        Scalar::Signed(_) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        _ => (0, (1 << bits) - 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_fill_their_range_and_stay_within_it() {
        let (half, float, top) = (Scalar::Float(2), Scalar::Float(4), u64::MAX as f64);
        for (kind, given, (least, most)) in [
            (float, (0.01, 0.2), (0.01, 0.2)),
            (float, (1e30, 2e30), (1e30, 2e30)),
            (float, (-2.0, 2.0), (-2.0, 2.0)),
            (half, (-1e30, 1e30), (-65504.0, 65504.0)),
            (Scalar::Signed(4), (0.5, 3.5), (1.0, 3.0)),
            (Scalar::Unsigned(1), (-5.0, 1e9), (0.0, 255.0)),
            (Scalar::Unsigned(8), (0.0, top), (0.0, top)),
        ] {
            let range = Range::new(kind, Number::Float(given.0), Number::Float(given.1)).unwrap();
            let mut random = fastrand::Rng::with_seed(1);
            let mut draws = Vec::from_iter((0..500).map(|_| range.draw(&mut random).to_f64()));
            draws.sort_by(f64::total_cmp);
            let margin = (most - least) / 20.0;
            assert!((least..least + margin).contains(&draws[0]), "{range:?}");
            assert!((most - margin..=most).contains(&draws[499]), "{range:?}");
        }
    }

    #[test]
    fn a_range_may_hold_no_value_of_the_type() {
        let (half, int) = (Scalar::Float(2), Scalar::Signed(4));
        for (kind, least, most) in [(half, 1e30, 2e30), (half, 1e-10, 1e-9), (int, 0.1, 0.9), (int, f64::NAN, 1.0)] {
            assert!(Range::new(kind, Number::Float(least), Number::Float(most)).is_none(), "{least}");
        }
    }
}
