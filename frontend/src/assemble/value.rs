//! The values of expressions, and LLVM's operators on them.

use crate::Diagnostic;
use crate::object::{Address, Base};

/// `plus - minus + offset`. Addresses in one section cancel, so their difference is a number.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value {
    plus: Option<Base>,
    minus: Option<Base>,
    offset: i64,
}

impl Value {
    pub(super) fn number(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub(super) fn at(base: Base, offset: u32) -> Self {
        Self { plus: Some(base), minus: None, offset: offset.into() }
    }

    pub(super) fn as_number(self) -> Option<i64> {
        self.base().is_none().then_some(self.offset)
    }

    /// The value in a form that the linker can complete, if it has one.
    pub(super) fn as_address(self) -> Result<Address, NotRelocatable> {
        if self.minus.is_some() {
            return Err(NotRelocatable::between(self, self));
        }
        Ok(Address { base: self.plus, offset: self.offset })
    }

    /// Follows the sections that have `moved` into others, each to an offset there.
    pub(super) fn relocate(&mut self, moved: impl Fn(u32) -> Option<(u32, u32)>) {
        for (base, sign) in [(&mut self.plus, 1), (&mut self.minus, -1)] {
            if let Some(Base::Section(section)) = base
                && let Some((whole, start)) = moved(*section)
            {
                (*section, self.offset) = (whole, self.offset.wrapping_add(sign * i64::from(start)));
            }
        }
        if self.plus == self.minus {
            (self.plus, self.minus) = (None, None);
        }
    }

    fn base(self) -> Option<Base> {
        self.plus.or(self.minus)
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    fn add(mut self, mut other: Self) -> Result<Self, NotRelocatable> {
        if self.plus == other.minus {
            (self.plus, other.minus) = (None, None);
        }
        if self.minus == other.plus {
            (self.minus, other.plus) = (None, None);
        }
        if self.plus.and(other.plus).or(self.minus.and(other.minus)).is_some() {
            return Err(NotRelocatable::between(self, other));
        }
        let offset = self.offset.wrapping_add(other.offset);
        Ok(Self { plus: self.plus.or(other.plus), minus: self.minus.or(other.minus), offset })
    }
}

/// Arithmetic on an address that no linker could complete.
#[derive(Debug)]
pub(super) struct NotRelocatable {
    /// The index of an external symbol that takes part.
    pub(super) external: Option<u32>,
}

impl NotRelocatable {
    fn between(x: Value, y: Value) -> Self {
        let external = |base| if let Some(Base::External(index)) = base { Some(index) } else { None };
        Self { external: [x.plus, x.minus, y.plus, y.minus].into_iter().find_map(external) }
    }
}

/// Why an expression has no value.
#[derive(Debug)]
pub(super) enum NoValue {
    /// The symbol with this index is not defined yet.
    Unknown(u32),
    NotRelocatable(NotRelocatable),
    Error(Diagnostic),
}

impl From<NotRelocatable> for NoValue {
    fn from(cause: NotRelocatable) -> Self {
        Self::NotRelocatable(cause)
    }
}

impl From<Diagnostic> for NoValue {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unary {
    Negate,
    Invert,
    Not,
}

impl Unary {
    pub(super) fn apply(self, x: Value) -> Result<Value, NoValue> {
        match (self, x.as_number()) {
            (Self::Negate, _) => Ok(x.negated()),
            (Self::Invert, Some(x)) => Ok(Value::number(!x)),
            (Self::Not, Some(x)) => Ok(Value::number((x == 0).into())),
            (_, None) => Err(NotRelocatable::between(x, x).into()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Binary {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    And,
    Xor,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Binary {
    /// The operator with which `text` begins, its length, and how tightly it binds. The order is not C's.
    pub(super) fn read(text: &str) -> Option<(Self, usize, u8)> {
        Some(match text.as_bytes() {
            [b'|', b'|', ..] => (Self::LogicalOr, 2, 1),
            [b'&', b'&', ..] => (Self::LogicalAnd, 2, 2),
            [b'<', b'<', ..] => (Self::ShiftLeft, 2, 6),
            [b'>', b'>', ..] => (Self::ShiftRight, 2, 6),
            [b'=', b'=', ..] => (Self::Equal, 2, 3),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Self::NotEqual, 2, 3),
            [b'<', b'=', ..] => (Self::LessOrEqual, 2, 3),
            [b'>', b'=', ..] => (Self::GreaterOrEqual, 2, 3),
            [b'<', ..] => (Self::Less, 1, 3),
            [b'>', ..] => (Self::Greater, 1, 3),
            [b'+', ..] => (Self::Add, 1, 4),
            [b'-', ..] => (Self::Subtract, 1, 4),
            [b'|', ..] => (Self::Or, 1, 5),
            [b'!', ..] => (Self::OrNot, 1, 5),
            [b'&', ..] => (Self::And, 1, 5),
            [b'^', ..] => (Self::Xor, 1, 5),
            [b'*', ..] => (Self::Multiply, 1, 6),
            [b'/', ..] => (Self::Divide, 1, 6),
            [b'%', ..] => (Self::Remainder, 1, 6),
            _ => return None,
        })
    }

    pub(super) fn apply(self, left: Value, right: Value) -> Result<Value, NoValue> {
        let numbers = || left.as_number().zip(right.as_number()).ok_or_else(|| NotRelocatable::between(left, right));
        let on_numbers = |operate: fn(i64, i64) -> i64| numbers().map(|(x, y)| Value::number(operate(x, y)));
        // A true comparison is -1.
        let compare = |holds: fn(&i64, &i64) -> bool| numbers().map(|(x, y)| Value::number(-i64::from(holds(&x, &y))));
        Ok(match self {
            Self::Add => left.add(right),
            Self::Subtract => left.add(right.negated()),
            Self::LogicalOr => on_numbers(|x, y| (x != 0 || y != 0).into()),
            Self::LogicalAnd => on_numbers(|x, y| (x != 0 && y != 0).into()),
            Self::Equal => compare(i64::eq),
            Self::NotEqual => compare(i64::ne),
            Self::Less => compare(i64::lt),
            Self::LessOrEqual => compare(i64::le),
            Self::Greater => compare(i64::gt),
            Self::GreaterOrEqual => compare(i64::ge),
            Self::Or => on_numbers(|x, y| x | y),
            Self::OrNot => on_numbers(|x, y| x | !y),
            Self::And => on_numbers(|x, y| x & y),
            Self::Xor => on_numbers(|x, y| x ^ y),
            Self::Multiply => on_numbers(i64::wrapping_mul),
            Self::Divide | Self::Remainder if right.as_number() == Some(0) => {
                return Err(Diagnostic::error("the expression divides by zero").into());
            }
            Self::Divide => on_numbers(i64::wrapping_div),
            Self::Remainder => on_numbers(i64::wrapping_rem),
            Self::ShiftLeft => on_numbers(|x, y| x.wrapping_shl(y as u32)),
            Self::ShiftRight => on_numbers(|x, y| (x as u64).wrapping_shr(y as u32) as i64),
        }?)
    }
}
