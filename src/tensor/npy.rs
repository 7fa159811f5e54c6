//! NumPy's `.npy` files: their element types and their data.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytemuck::pod_read_unaligned;
use npyz::{Endianness, TypeChar, TypeStr};

use super::npy_header::{self, Header};
use super::{DType, Form, Number, Tensor};
use crate::{Error, Result};

/// An element type as a file stores it.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Tile(DType),
    Float64,
    Int64,
    Uint64,
}

impl Stored {
    fn of(stored: &TypeStr) -> Option<Self> {
        Some(match (stored.type_char(), stored.size_field()) {
            (TypeChar::Float, 8) => Self::Float64,
            (TypeChar::Int, 8) => Self::Int64,
            (TypeChar::Uint, 8) => Self::Uint64,
            // This is how NumPy saves the FP8 types of `ml_dtypes`.
            (TypeChar::RawData, 1) => Self::Tile(DType::U8),
            (kind, size) => {
                let same = |dtype: &&DType| type_char(**dtype) == kind && dtype.size() as u64 == size;
                Self::Tile(*DType::ALL.iter().find(same)?)
            }
        })
    }

    fn size(self) -> usize {
        if let Self::Tile(dtype) = self { dtype.size() } else { 8 }
    }

    fn decode(self, bytes: &[u8]) -> Number {
        match self {
            Self::Tile(dtype) => dtype.decode(bytes),
            Self::Float64 => Number::Float(pod_read_unaligned(bytes)),
            Self::Int64 => Number::Integer(pod_read_unaligned::<i64>(bytes).into()),
            Self::Uint64 => Number::Integer(pod_read_unaligned::<u64>(bytes).into()),
        }
    }

    fn tile_type(self, name: &str) -> Result<DType> {
        let (stored, nearest) = match self {
            Self::Tile(dtype) => return Ok(dtype),
            Self::Float64 => ("float64", DType::F32),
            Self::Int64 => ("int64", DType::I32),
            Self::Uint64 => ("uint64", DType::U32),
        };
        Err(Error::input(format!("{name} holds {stored}, which the tile lacks"))
            .help(format!("give a `dtype` to convert to, such as `dtype = \"{nearest}\"`")))
    }
}

fn type_char(dtype: DType) -> TypeChar {
    match dtype {
        DType::F16 | DType::F32 => TypeChar::Float,
        DType::U8 | DType::U16 | DType::U32 => TypeChar::Uint,
        DType::I8 | DType::I16 | DType::I32 => TypeChar::Int,
        DType::Bool => TypeChar::Bool,
    }
}

/// Reads the file that messages call `name`, converting to `dtype` if there is one.
pub(crate) fn read(file: &mut dyn Read, dtype: Option<DType>, name: &str) -> Result<Tensor> {
    let unreadable = |cause: io::Error| match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(format!("{name} is not a whole .npy file: it ends early")),
        _ => Error::input(format!("cannot read {name} as .npy: {cause}")).help("save one array with `numpy.save`"),
    };
    let Header { element, fortran_order, shape } = Header::read(file).map_err(unreadable)?;
    let type_str = element.ok_or_else(|| Error::input(format!("{name} holds records, not real numbers")))?;
    let unsupported = || Error::input(format!("{name} holds '{type_str}', not real numbers"));
    let stored = Stored::of(&type_str).ok_or_else(unsupported)?;
    let form = Form { dtype: dtype.map_or_else(|| stored.tile_type(name), Ok)?, shape };

    let mut bytes = Vec::new();
    let size = form.checked()?.len() * stored.size();
    if file.take(size as u64).read_to_end(&mut bytes).map_err(unreadable)? < size {
        return Err(unreadable(io::ErrorKind::UnexpectedEof.into()));
    }
    if type_str.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(stored.size()).for_each(<[u8]>::reverse);
    }
    if fortran_order {
        bytes = row_major(&bytes, &form, stored.size());
    }
    if stored == Stored::Tile(form.dtype) {
        return Ok(Tensor { form, bytes: Arc::new(bytes) });
    }
    Tensor::from_numbers(form, bytes.chunks_exact(stored.size()).map(|bytes| stored.decode(bytes)))
}

/// Reorders column-major elements of `size` bytes.
fn row_major(bytes: &[u8], form: &Form, size: usize) -> Vec<u8> {
    let element = |mut index: usize| {
        let mut stored = 0;
        for extent in form.shape.iter().rev() {
            stored = stored * extent + index % extent;
            index /= extent;
        }
        &bytes[stored * size..][..size]
    };
    (0..form.len()).flat_map(element).copied().collect()
}

/// Writes what comes before the row-major, little-endian bytes of a tensor.
pub(crate) fn write_header(form: &Form, file: &mut dyn Write) -> io::Result<()> {
    let order = if form.dtype.size() == 1 { '|' } else { '<' };
    let type_str = format!("{order}{}{}", type_char(form.dtype).to_str(), form.dtype.size());
    npy_header::write(type_str.parse().map_err(io::Error::other)?, &form.shape, file)
}
