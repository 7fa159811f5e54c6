//! Element types, and exact conversion of single numbers to and from them.

use std::fmt;

use bytemuck::{NoUninit, pod_read_unaligned};
use half::f16;

use crate::named::named_enum;
use crate::{Error, Result};

named_enum! {
    /// The type of a tensor's elements. FP8 data is held as [`DType::U8`].
    DType as "dtype" {
        /// IEEE half precision.
        F16 = "f16",
        /// IEEE single precision.
        F32 = "f32",
        /// Unsigned, 8 bits.
        U8 = "u8",
        /// Signed, 8 bits.
        I8 = "i8",
        /// Unsigned, 16 bits.
        U16 = "u16",
        /// Signed, 16 bits.
        I16 = "i16",
        /// Unsigned, 32 bits.
        U32 = "u32",
        /// Signed, 32 bits.
        I32 = "i32",
        /// One byte, 0 or 1.
        Bool = "bool",
    }
}

/// A value of any element type, or of a wider one that the tile lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn to_integer<T: TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            Self::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
            Self::Float(_) => None,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl DType {
    /// The bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::Bool => 1,
            Self::F16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
        }
    }

    pub(crate) fn number(self) -> ipujit_inspect::Number {
        match self {
            Self::F16 | Self::F32 => ipujit_inspect::Number::Float,
            Self::I8 | Self::I16 | Self::I32 => ipujit_inspect::Number::Signed,
            Self::U8 | Self::U16 | Self::U32 | Self::Bool => ipujit_inspect::Number::Unsigned,
        }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Number {
        match self {
            Self::F16 => Number::Float(pod_read_unaligned::<f16>(bytes).into()),
            Self::F32 => Number::Float(pod_read_unaligned::<f32>(bytes).into()),
            Self::U8 | Self::Bool => Number::Integer(bytes[0].into()),
            Self::I8 => Number::Integer(bytes[0].cast_signed().into()),
            Self::U16 => Number::Integer(pod_read_unaligned::<u16>(bytes).into()),
            Self::I16 => Number::Integer(pod_read_unaligned::<i16>(bytes).into()),
            Self::U32 => Number::Integer(pod_read_unaligned::<u32>(bytes).into()),
            Self::I32 => Number::Integer(pod_read_unaligned::<i32>(bytes).into()),
        }
    }

    /// Appends `number` to `out`. Floats round to nearest; nothing wraps, truncates or overflows.
    pub(crate) fn encode(self, number: Number, out: &mut Vec<u8>) -> Result<()> {
        fn push<T: NoUninit>(value: Option<T>, out: &mut Vec<u8>) -> bool {
            value.map(|value| out.extend_from_slice(bytemuck::bytes_of(&value))).is_some()
        }
        let float = number.to_f64();
        let fits = match self {
            Self::F16 => push(Some(nearest_f16(float)).filter(|value| value.is_finite() == float.is_finite()), out),
            Self::F32 => push(Some(float as f32).filter(|value| value.is_finite() == float.is_finite()), out),
            Self::U8 => push(number.to_integer::<u8>(), out),
            Self::I8 => push(number.to_integer::<i8>(), out),
            Self::U16 => push(number.to_integer::<u16>(), out),
            Self::I16 => push(number.to_integer::<i16>(), out),
            Self::U32 => push(number.to_integer::<u32>(), out),
            Self::I32 => push(number.to_integer::<i32>(), out),
            Self::Bool => push(number.to_integer::<u8>().filter(|&value| value <= 1), out),
        };
        if fits { Ok(()) } else { Err(Error::input(format!("{number} does not fit in {self}"))) }
    }
}

/// `f16::from_f64` rounds twice on some hosts. Rounding to odd first makes the second rounding exact.
fn nearest_f16(value: f64) -> f16 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return f16::from_f32(nearest);
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f16::from_f32(f32::from_bits(truncated | 1))
}

/// A Rust type that a [`Tensor`](crate::Tensor) can hold: one for each [`DType`].
pub trait Element: sealed::Bytes {
    /// The matching element type.
    const DTYPE: DType;
}

pub(crate) mod sealed {
    /// Keeps [`Element`](super::Element) closed to other crates.
    pub trait Bytes: Copy {
        fn to_bytes(values: &[Self]) -> &[u8];
        fn from_bytes(bytes: &[u8]) -> Self;
    }
}

macro_rules! elements {
    ($($type:ty => $dtype:ident by $from_bytes:expr),+) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Bytes for $type {
            fn to_bytes(values: &[Self]) -> &[u8] {
                bytemuck::cast_slice(values)
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                $from_bytes(bytes)
            }
        }
    )+};
}

elements! {
    f16 => F16 by pod_read_unaligned,
    f32 => F32 by pod_read_unaligned,
    u8 => U8 by pod_read_unaligned,
    i8 => I8 by pod_read_unaligned,
    u16 => U16 by pod_read_unaligned,
    i16 => I16 by pod_read_unaligned,
    u32 => U32 by pod_read_unaligned,
    i32 => I32 by pod_read_unaligned,
    bool => Bool by |bytes| bytes != [0]
}
