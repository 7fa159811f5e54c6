//! The functions of the C library that the host computes, in place of code that is not public.

use std::ops::RangeFrom;

use serde::Serialize;

use crate::{ARegs, MReg, StateSet};

/// One such function. It takes its arguments, and leaves its result, where a compiled worker would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct HostCall {
    /// What it computes.
    pub function: Math,
    /// The type of its arguments, but for an exponent.
    pub from: CType,
    /// The type of its result.
    pub to: CType,
}

/// The type of an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum CType {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

/// A function by its name in `<math.h>`, or an operation for which a compiler calls a helper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "these are C's names")]
pub enum Math {
    /// A cast.
    Convert,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    Cbrt,
    Ceil,
    Cos,
    Cosh,
    Erf,
    Erfc,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Floor,
    Lgamma,
    Log,
    Log10,
    Log1p,
    Log2,
    Rint,
    Round,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
    Tgamma,
    Trunc,
    Add,
    Sub,
    Mul,
    Div,
    Atan2,
    Fmax,
    Fmin,
    Fmod,
    Hypot,
    Pow,
    Remainder,
    /// -1, 0 or 1 as the first is less, equal or greater. With a NaN it is this number.
    Compare(i8),
    /// 1 if either is a NaN, and otherwise 0.
    Unordered,
    Ldexp,
    /// A power with an integer exponent.
    Powi,
    Fma,
}

/// Where one argument or result lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// An f32.
    Aux(ARegs),
    /// A 32-bit integer.
    Word(MReg),
    /// A 64-bit value, low word first.
    Words([MReg; 2]),
}

impl HostCall {
    /// The type and the place of each argument. An f32 takes the next auxiliary register, and all else main ones.
    pub fn arguments(self) -> impl Iterator<Item = (CType, Passed)> {
        use Math::*;
        let (count, exponent) = match self.function {
            Add | Sub | Mul | Div | Atan2 | Fmax | Fmin | Fmod | Hypot | Pow | Remainder | Compare(_) | Unordered => {
                (2, None)
            }
            Ldexp | Powi => (1, Some(CType::I32)),
            Fma => (3, None),
            Convert | Acos | Acosh | Asin | Asinh | Atan | Atanh | Cbrt | Ceil | Cos | Cosh | Erf | Erfc | Exp
            | Exp2 | Exp10 | Expm1 | Floor | Lgamma | Log | Log10 | Log1p | Log2 | Rint | Round | Sin | Sinh | Sqrt
            | Tan | Tanh | Tgamma | Trunc => (1, None),
        };
        let (mut main, mut aux) = (0.., 0..);
        std::iter::repeat_n(self.from, count).chain(exponent).map(move |kind| (kind, kind.take(&mut main, &mut aux)))
    }

    /// The place of the result.
    pub fn result(self) -> Passed {
        self.to.take(&mut (0..), &mut (0..))
    }
}

impl CType {
    fn take(self, main: &mut RangeFrom<u8>, aux: &mut RangeFrom<u8>) -> Passed {
        let next = |free: &mut RangeFrom<u8>| free.next().expect("the range has no end");
        match self {
            Self::F32 => Passed::Aux(ARegs::new(next(aux), 1)),
            Self::I32 | Self::U32 => Passed::Word(MReg(next(main))),
            Self::I64 | Self::U64 | Self::F64 => Passed::Words([MReg(next(main)), MReg(next(main))]),
        }
    }
}

impl From<Passed> for StateSet {
    fn from(place: Passed) -> Self {
        match place {
            Passed::Aux(register) => register.into(),
            Passed::Word(register) => register.into(),
            Passed::Words([low, high]) => Self::from(low) | high.into(),
        }
    }
}
