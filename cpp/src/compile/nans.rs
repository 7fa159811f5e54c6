//! Finds the operators whose NaNs could be seen. Hosts differ in the NaNs that they make, so those must be replaced.

use wasmparser::Operator;

use super::straight::arity;

/// The type of a floating-point operand or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Float {
    F32,
    F64,
    F32x4,
    F64x2,
}

/// How many operators are searched for the one that takes a result.
const LOOK_AHEAD: usize = 32;

/// The type of the result of `operator`, if that may be a NaN whose bits matter to what follows.
pub(super) fn exposed<'a>(operator: &Operator, following: impl Iterator<Item = &'a Operator<'a>>) -> Option<Float> {
    let (_, result) = arithmetic(operator)?;
    let taken_as =
        taker(following).and_then(|taker| arithmetic(taker).map(|(operand, _)| operand).or(comparison(taker)));
    (taken_as != Some(result)).then_some(result)
}

/// The operator that takes the value on top of the stack, unless a branch or a call comes first.
fn taker<'a>(following: impl Iterator<Item = &'a Operator<'a>>) -> Option<&'a Operator<'a>> {
    let mut above = 0;
    for operator in following.take(LOOK_AHEAD) {
        let (taken, given) = arity(operator)?;
        if taken > above {
            return Some(operator);
        }
        above = above - taken + given;
    }
    None
}

/// The types of the operands and of the result, for an operator that may make a NaN and treats all NaNs alike.
#[rustfmt::skip]
fn arithmetic(operator: &Operator) -> Option<(Float, Float)> {
    use Float::*;
    use Operator::*;
    Some(match operator {
        F32Add | F32Sub | F32Mul | F32Div | F32Min | F32Max | F32Sqrt | F32Ceil | F32Floor | F32Trunc
        | F32Nearest => (F32, F32),
        F64Add | F64Sub | F64Mul | F64Div | F64Min | F64Max | F64Sqrt | F64Ceil | F64Floor | F64Trunc
        | F64Nearest => (F64, F64),
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max | F32x4Sqrt | F32x4Ceil | F32x4Floor
        | F32x4Trunc | F32x4Nearest => (F32x4, F32x4),
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max | F64x2Sqrt | F64x2Ceil | F64x2Floor
        | F64x2Trunc | F64x2Nearest => (F64x2, F64x2),
        F32DemoteF64 => (F64, F32),
        F64PromoteF32 => (F32, F64),
        F32x4DemoteF64x2Zero => (F64x2, F32x4),
        F64x2PromoteLowF32x4 => (F32x4, F64x2),
        _ => return None,
    })
}

/// The type of the operands of a comparison.
fn comparison(operator: &Operator) -> Option<Float> {
    use Operator::*;
    Some(match operator {
        F32Eq | F32Ne | F32Lt | F32Gt | F32Le | F32Ge => Float::F32,
        F64Eq | F64Ne | F64Lt | F64Gt | F64Le | F64Ge => Float::F64,
        F32x4Eq | F32x4Ne | F32x4Lt | F32x4Gt | F32x4Le | F32x4Ge => Float::F32x4,
        F64x2Eq | F64x2Ne | F64x2Lt | F64x2Gt | F64x2Le | F64x2Ge => Float::F64x2,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use Operator::*;

    use super::*;

    #[test]
    fn a_nan_is_left_alone_only_on_its_way_into_arithmetic_of_its_own_type() {
        let (get, keep) = (LocalGet { local_index: 0 }, LocalTee { local_index: 0 });
        let is_exposed = |code: &[Operator]| exposed(&code[0], code[1..].iter()).is_some();
        assert!(!is_exposed(&[F32Mul, F32Add]));
        assert!(!is_exposed(&[F32Mul, get.clone(), get.clone(), F32Copysign, F32Lt]));
        assert!(is_exposed(&[F32Mul, get.clone(), get.clone(), F32Add, F32Copysign]));
        assert!(is_exposed(&[F32Mul, keep, F32Add]));
        assert!(is_exposed(&[F32Mul, F32Neg]));
        assert!(is_exposed(&[F32x4Mul, F64x2Add]));
        assert!(is_exposed(&[F32Mul, get, BrIf { relative_depth: 0 }, F32Add]));
        assert!(is_exposed(&[F32Mul, Return, F32Add]));
    }
}
