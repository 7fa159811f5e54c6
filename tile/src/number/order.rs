//! Comparing and classifying. Halves are widened first, and an infinity is ordered as usual.

use std::num::FpCategory;

use ipujit_ir::Relation;

use super::singles::NAN;
use super::{flush, is_signalling};
use crate::Fpu;

/// The lesser operand, with -0 below +0.
#[inline]
pub(crate) fn min(x: f32, y: f32) -> f32 {
    choose(x, y, |x, y| x.total_cmp(&y).is_le())
}

/// The greater operand, with -0 below +0.
#[inline]
pub(crate) fn max(x: f32, y: f32) -> f32 {
    choose(x, y, |x, y| x.total_cmp(&y).is_ge())
}

/// One quiet NaN gives the other operand. Two NaNs, or a signalling one, give NaN.
#[inline]
fn choose(x: f32, y: f32, prefer_first: impl Fn(f32, f32) -> bool) -> f32 {
    let (x, y) = (flush(x), flush(y));
    match (x.is_nan(), y.is_nan()) {
        (false, false) if prefer_first(x, y) => x,
        (false, false) => y,
        (true, false) if !is_signalling(x) => y,
        (false, true) if !is_signalling(y) => x,
        _ => NAN,
    }
}

/// The code that `class` gives. Only 1, 2 and 5 are known.
pub(crate) fn class(category: FpCategory, value: f32) -> u8 {
    let positive = u8::from(value.is_sign_positive());
    match category {
        FpCategory::Nan if is_signalling(value) => 1,
        FpCategory::Nan => 2,
        FpCategory::Infinite => 3 + positive,
        FpCategory::Zero => 5 + positive,
        FpCategory::Subnormal => 7 + positive,
        FpCategory::Normal => 9 + positive,
    }
}

impl Fpu {
    /// [`min`] or [`max`], with its flag.
    #[inline]
    pub(crate) fn select(&mut self, op: impl Fn(f32, f32) -> f32, x: f32, y: f32) -> f32 {
        let result = op(x, y);
        if result.is_nan() {
            self.check_signalling(&[x, y]);
        }
        result
    }

    /// `min(max(x, low), high)`, except that a NaN in `x` stays NaN.
    #[inline]
    pub(crate) fn clamp(&mut self, x: f32, low: f32, high: f32) -> f32 {
        let raised = self.select(max, x, low);
        let result = self.select(min, raised, high);
        if x.is_nan() { NAN } else { result }
    }

    /// Whether the relation holds. Any NaN is invalid, even a quiet one.
    #[inline]
    pub(crate) fn compare(&mut self, relation: Relation, x: f32, y: f32) -> bool {
        let (x, y) = (flush(x), flush(y));
        if x.is_nan() || y.is_nan() {
            self.status |= Self::INVALID;
        }
        match relation {
            Relation::Equal => x == y,
            Relation::NotEqual => x != y,
            Relation::Less => x < y,
            Relation::LessEqual => x <= y,
            Relation::Greater => x > y,
            Relation::GreaterEqual => x >= y,
        }
    }
}
