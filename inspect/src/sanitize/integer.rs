//! Which bits of an integer result are undefined.
//!
//! The rules never call an undefined bit defined. They are exact for bitwise operations, shifts, sums and
//! comparisons, which is what masks and packed addresses need.

use ipujit_ir::{BitOp, IntOp, IntUnaryOp, Pattern};
use ipujit_tile::number;

use super::shadow::Shadow;

const SIGN: u32 = 1 << 31;

/// A value with its shadow.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub value: u32,
    pub shadow: &'a Shadow,
}

impl Known<'_> {
    pub(super) fn constant(value: u32) -> Self {
        Self { value, shadow: &Shadow::DEFINED }
    }

    /// The bits that are certainly one, and so the least unsigned value that it could have.
    pub(super) fn least(self) -> u32 {
        self.value & !self.shadow.undefined
    }

    /// The bits that could be one, and so the greatest.
    fn greatest(self) -> u32 {
        self.value | self.shadow.undefined
    }

    fn flipped(self, bits: u32) -> Self {
        Self { value: self.value ^ bits, ..self }
    }
}

/// The shadow of `op(x, y)`.
#[inline]
pub(super) fn binary(op: IntOp, x: Known, y: Known) -> Shadow {
    match op {
        IntOp::Or if y.greatest() == 0 => *x.shadow,
        IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned if y.shadow.undefined & 31 == 0 => {
            shift(op, x.shadow, y.value)
        }
        _ if x.shadow.undefined | y.shadow.undefined == 0 => Shadow::DEFINED,
        IntOp::MinSigned | IntOp::MaxSigned if let Some((lesser, greater)) = in_order(x, y) => {
            *if op == IntOp::MinSigned { lesser } else { greater }.shadow
        }
        _ => x.shadow.combine(y.shadow, undefined_bits(op, x, y)),
    }
}

/// Whether `op` gives the same result for every value when both operands are one register.
pub(super) fn cancels(op: IntOp) -> bool {
    use IntOp::*;
    matches!(op, Sub | Xor | Xnor | AndNot | Equal | NotEqual | LessSigned | LessUnsigned)
}

/// The main lane's operation that does what `op` does.
pub(super) fn from_bit_op(op: BitOp) -> IntOp {
    match op {
        BitOp::And => IntOp::And,
        BitOp::AndNot => IntOp::AndNot,
        BitOp::Or => IntOp::Or,
        BitOp::Xor => IntOp::Xor,
    }
}

/// The shadow of `op(x)`.
pub(super) fn unary(op: IntUnaryOp, x: &Shadow) -> Shadow {
    match op {
        IntUnaryOp::ReverseBitsInBytes => {
            Shadow::derive(number::int_unary(op, x.undefined), |bits| (x, number::int_unary(op, bits)))
        }
        IntUnaryOp::Abs => x.spread(u32::MAX),
        IntUnaryOp::LeadingZeros | IntUnaryOp::LeadingSignBits | IntUnaryOp::CountOnes => {
            Shadow::derive(x.spread(u32::MAX).undefined & 63, |_| (x, u32::MAX))
        }
    }
}

/// The shadow of word `index` of a permutation of the words `[x0, x1, y0, y1]`.
#[inline]
pub(super) fn permute(pattern: Pattern, words: [&Shadow; 4], index: usize) -> Shadow {
    let pick = |byte: usize| (words[byte / 4 * 2], byte % 4);
    match pattern {
        Pattern::Bytes(lanes) => Shadow::gather(|byte| pick(lanes[byte].into())),
        Pattern::Halves(lanes) => Shadow::gather(|byte| pick(2 * usize::from(lanes[byte / 2]) + byte % 2)),
        Pattern::Words(lanes) => *words[usize::from(lanes[index])],
    }
}

/// The lesser and the greater of two signed values, if their undefined bits cannot change which is which.
fn in_order<'a>(x: Known<'a>, y: Known<'a>) -> Option<(Known<'a>, Known<'a>)> {
    [(x, y), (y, x)]
        .into_iter()
        .find(|(lesser, greater)| lesser.flipped(SIGN).greatest() <= greater.flipped(SIGN).least())
}

fn and(x: Known, y: Known) -> u32 {
    (x.shadow.undefined | y.shadow.undefined) & x.greatest() & y.greatest()
}

fn shift(op: IntOp, x: &Shadow, amount: u32) -> Shadow {
    let back = if op == IntOp::ShiftLeft { IntOp::ShiftRight } else { IntOp::ShiftLeft };
    Shadow::derive(number::int(op, x.undefined, amount), |bits| (x, number::int(back, bits, amount)))
}

/// The undefined bits of a result, given that an operand has some.
fn undefined_bits(op: IntOp, x: Known, y: Known) -> u32 {
    let either = x.shadow.undefined | y.shadow.undefined;
    let varies = |[a, b]: [u32; 2], [c, d]: [u32; 2]| number::int(op, a, b) ^ number::int(op, c, d);
    let across = |x: Known, y: Known| ([x.least(), y.greatest()], [x.greatest(), y.least()]);
    let is_order_open = |x: Known, y: Known| x.least() < y.greatest() && x.greatest() >= y.least();
    match op {
        IntOp::And => and(x, y),
        IntOp::AndNot => and(x, y.flipped(u32::MAX)),
        IntOp::Or => and(x.flipped(u32::MAX), y.flipped(u32::MAX)),
        IntOp::Xor | IntOp::Xnor => either,
        // A carry is in doubt exactly where the two extremes differ.
        IntOp::Add => either | varies([x.least(), y.least()], [x.greatest(), y.greatest()]),
        IntOp::Sub => either | varies(across(x, y).0, across(x, y).1),
        IntOp::Mul => {
            let lowest = |x: Known, y: Known| x.shadow.undefined.trailing_zeros() + y.greatest().trailing_zeros();
            u32::MAX.unbounded_shl(lowest(x, y).min(lowest(y, x)))
        }
        IntOp::Equal | IntOp::NotEqual => u32::from((x.value ^ y.value) & !either == 0),
        IntOp::LessUnsigned => is_order_open(x, y).into(),
        IntOp::LessSigned => is_order_open(x.flipped(SIGN), y.flipped(SIGN)).into(),
        _ => u32::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::super::source::ShadowSource;
    use super::*;

    /// Every value that `value` could have if the bits `undefined` were anything.
    fn possibilities(value: u32, undefined: u32) -> impl Iterator<Item = u32> + Clone {
        let next = move |&subset: &u32| (subset != 0).then(|| (subset - 1) & undefined);
        std::iter::successors(Some(undefined), next).map(move |subset| value & !undefined | subset)
    }

    #[test]
    fn rules_agree_with_trying_every_value_of_the_undefined_bits() {
        use IntOp::*;
        let exact = [Add, Sub, And, AndNot, Or, Xor, Xnor, Equal, NotEqual, LessSigned, LessUnsigned];
        let cautious = [Mul, MinSigned, MaxSigned, ShiftLeft, ShiftRight, ShiftRightSigned];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let a = random.u32(..) >> random.u32(..32);
            let b = [a, !a, random.u32(..)][random.usize(..3)];
            let [left, right] = [(); 2].map(|()| {
                let undefined = (0..random.u32(..4)).fold(0, |bits, _| bits | 1 << random.u32(..32));
                Shadow::partly_unset(undefined, ShadowSource::Main(0))
            });
            for op in exact.into_iter().chain(cautious) {
                let pairs = possibilities(a, left.undefined)
                    .flat_map(|x| possibilities(b, right.undefined).map(move |y| (x, y)));
                let varying = pairs.fold(0, |bits, (x, y)| bits | (number::int(op, x, y) ^ number::int(op, a, b)));
                let result = binary(op, Known { value: a, shadow: &left }, Known { value: b, shadow: &right });
                let case = format!("{op:?} {a:#x}/{:#x} {b:#x}/{:#x}", left.undefined, right.undefined);
                assert_eq!(varying & !result.undefined, 0, "missed: {case}");
                assert!(cautious.contains(&op) || varying == result.undefined, "too cautious: {case}");
                assert!(
                    result.culprit(u32::MAX).is_none_or(|source| source == ShadowSource::Main(0)),
                    "no source: {case}"
                );
            }
        }
    }
}
