//! The values of expressions.

use std::borrow::Cow;

use half::f16;
use ipujit_tile::FpMode;

use crate::Number;
use crate::debug::Refusal;
use crate::values::Lanes;

/// One number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::debug) enum Scalar {
    Integer(i64),
    /// With the size in bytes of the format that it was read from.
    Float(f64, usize),
}

impl Scalar {
    pub(in crate::debug) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value, _) => value,
        }
    }

    pub(in crate::debug) fn is_true(self) -> bool {
        self.to_f64() != 0.0
    }

    /// Both as floats of the narrower format, so that `0.1` equals the half that is nearest to it.
    pub(super) fn alike(self, other: Self) -> (f64, f64) {
        let size = |scalar| if let Self::Float(_, bytes) = scalar { bytes } else { 8 };
        let round = |scalar: Self| match (scalar, size(self).min(size(other))) {
            (Self::Float(value, 8), 2) if f16::from_f64(value).is_finite() => f16::from_f64(value).into(),
            (Self::Float(value, 8), 4) if (value as f32).is_finite() => (value as f32).into(),
            _ => scalar.to_f64(),
        };
        (round(self), round(other))
    }
}

/// Bytes of the tile, and how to read them.
#[derive(Clone, Debug)]
pub(in crate::debug) struct Array<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub lanes: Lanes,
    pub shape: Vec<usize>,
    /// Where they lie, if in memory.
    pub address: Option<u32>,
}

impl<'a> Array<'a> {
    /// As many lanes as `bytes` hold. A single one has no axis.
    pub(in crate::debug) fn flat(bytes: impl Into<Cow<'a, [u8]>>, lanes: Lanes, address: Option<u32>) -> Self {
        let bytes = bytes.into();
        let shape = Vec::from_iter(Some(bytes.len() / lanes.bytes).filter(|&count| count != 1));
        Self { bytes, lanes, shape, address }
    }

    /// The rows `rows` of the first axis.
    pub(super) fn rows(mut self, rows: std::ops::Range<usize>) -> Self {
        let size = self.shape[1..].iter().product::<usize>() * self.lanes.bytes;
        let span = rows.start * size..rows.end * size;
        self.shape[0] = rows.len();
        let address = self.address.map(|address| address + span.start as u32);
        let bytes = match self.bytes {
            Cow::Borrowed(bytes) => Cow::Borrowed(&bytes[span]),
            Cow::Owned(bytes) => Cow::Owned(bytes[span].to_vec()),
        };
        Self { bytes, address, ..self }
    }
}

#[derive(Clone, Debug)]
pub(in crate::debug) enum Value<'a> {
    Scalar(Scalar),
    Array(Array<'a>),
}

impl<'a> Value<'a> {
    /// A word of no known type is a signed integer, as to a comparison in the tile.
    pub(in crate::debug) fn scalar(&self, mode: FpMode) -> Result<Scalar, Refusal> {
        let Array { bytes, lanes, .. } = match self {
            Self::Scalar(scalar) => return Ok(*scalar),
            Self::Array(array) => array,
        };
        if bytes.len() != lanes.bytes {
            let count = bytes.len() / lanes.bytes;
            return Err(format!("this needs one number, but there are {count}; pick one, as with `[0]`").into());
        }
        Ok(match lanes.number {
            Some(Number::Float) => Scalar::Float(crate::values::float(bytes, mode).into(), lanes.bytes),
            Some(Number::Unsigned) => Scalar::Integer(crate::values::unsigned(bytes).into()),
            Some(Number::Signed) | None => Scalar::Integer(crate::values::signed(bytes).into()),
        })
    }

    /// A computed number takes the form that a register would give it.
    pub(in crate::debug) fn into_array(self) -> Array<'a> {
        match self {
            Self::Array(array) => array,
            Self::Scalar(Scalar::Integer(value)) => {
                Array::flat((value as u32).to_le_bytes().to_vec(), Lanes::RAW, None)
            }
            Self::Scalar(Scalar::Float(value, _)) => {
                Array::flat((value as f32).to_le_bytes().to_vec(), Lanes::SINGLES, None)
            }
        }
    }

    pub(in crate::debug) fn cast(self, lanes: Lanes) -> Result<Self, Refusal> {
        let array = self.into_array();
        if !array.bytes.len().is_multiple_of(lanes.bytes) {
            return Err(format!("{} bytes cannot be read as lanes of {}", array.bytes.len(), lanes.bytes).into());
        }
        let keeps_shape = array.lanes.bytes == lanes.bytes;
        Ok(Self::Array(if keeps_shape {
            Array { lanes, ..array }
        } else {
            Array::flat(array.bytes, lanes, array.address)
        }))
    }
}
