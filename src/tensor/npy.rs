//! NumPy's `.npy` files: their element types and their data.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytemuck::pod_read_unaligned;

use super::npy_header::{self, Header};
use super::{DType, Number, Tensor, TensorForm};
use crate::{Error, Result};

/// An element type as a file stores it.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Tile(DType),
    /// Bytes whose format the file does not say.
    Raw,
    Float64,
    Int64,
    Uint64,
}

impl Stored {
    /// `element` is NumPy's name for a type, as in `<f4`.
    fn of(element: &str) -> Option<Self> {
        Some(match element.strip_prefix(['<', '>', '|', '=']).unwrap_or(element) {
            "f8" => Self::Float64,
            "i8" => Self::Int64,
            "u8" => Self::Uint64,
            // This is how NumPy saves the FP8 types of `ml_dtypes`.
            "V1" | "f1" => Self::Raw,
            code => Self::Tile(*DType::ALL.iter().find(|&&dtype| code_of(dtype) == code)?),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::Tile(dtype) => dtype.size(),
            Self::Raw => 1,
            _ => 8,
        }
    }

    /// Whether a tensor of `dtype` takes its bytes as they are.
    fn is_held_by(self, dtype: DType) -> bool {
        self == Self::Tile(dtype) || self == Self::Raw && matches!(dtype, DType::U8 | DType::I8)
    }

    fn decode(self, bytes: &[u8]) -> Number {
        match self {
            Self::Tile(dtype) => dtype.decode(bytes),
            Self::Raw => DType::U8.decode(bytes),
            Self::Float64 => Number::Float(pod_read_unaligned(bytes)),
            Self::Int64 => Number::Integer(pod_read_unaligned::<i64>(bytes).into()),
            Self::Uint64 => Number::Integer(pod_read_unaligned::<u64>(bytes).into()),
        }
    }

    fn tile_type(self, name: &str) -> Result<DType> {
        let (stored, nearest) = match self {
            Self::Tile(dtype) => return Ok(dtype),
            Self::Raw => return Ok(DType::U8),
            Self::Float64 => ("float64", DType::F32),
            Self::Int64 => ("int64", DType::I32),
            Self::Uint64 => ("uint64", DType::U32),
        };
        Err(Error::input(format!("{name} holds {stored}, which the tile lacks"))
            .help(format!("give a `dtype` to convert to, such as `dtype = \"{nearest}\"`")))
    }
}

fn code_of(dtype: DType) -> String {
    let kind = match dtype {
        DType::F16 | DType::F32 => 'f',
        DType::U8 | DType::U16 | DType::U32 => 'u',
        DType::I8 | DType::I16 | DType::I32 => 'i',
        DType::Bool => 'b',
    };
    format!("{kind}{}", dtype.size())
}

/// Whether `file` can be read as `dtype` with no conversion.
pub(crate) fn holds_exactly(file: &mut dyn Read, dtype: DType) -> bool {
    Header::read(file)
        .ok()
        .and_then(|header| Stored::of(&header.element?))
        .is_some_and(|stored| stored.is_held_by(dtype))
}

/// Reads the file that messages call `name`, converting to `dtype` if there is one. `admit` sees the tensor's type and
/// shape before any of its data is read.
pub(crate) fn read(
    file: &mut dyn Read,
    dtype: Option<DType>,
    name: &str,
    admit: impl FnOnce(&TensorForm) -> Result<()>,
) -> Result<Tensor> {
    let unreadable = |cause: io::Error| match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(format!("{name} is not a whole .npy file: it ends early")),
        _ => Error::input(format!("cannot read {name} as .npy: {cause}")).help("save one array with `numpy.save`"),
    };
    let Header { element, fortran_order, shape } = Header::read(file).map_err(unreadable)?;
    let type_str = element.ok_or_else(|| Error::input(format!("{name} holds records, not real numbers")))?;
    let unsupported = || Error::input(format!("{name} holds '{type_str}', not real numbers"));
    let stored = Stored::of(&type_str).ok_or_else(unsupported)?;
    let form = TensorForm { dtype: dtype.map_or_else(|| stored.tile_type(name), Ok)?, shape };
    if stored == Stored::Raw && !stored.is_held_by(form.dtype) {
        return Err(Error::input(format!("{name} holds raw bytes, which cannot be converted to {}", form.dtype))
            .note("the file does not say which FP8 format they are in")
            .help("read them as `u8`, or convert them before they are saved"));
    }
    admit(form.checked()?)?;

    let mut bytes = Vec::new();
    let size = form.len() * stored.size();
    // If the host refuses, the header may be lying, and the data will tell.
    if bytes.try_reserve_exact(size).is_ok() {
        ipujit_tile::prefer_huge_pages(&mut bytes);
    }
    if file.take(size as u64).read_to_end(&mut bytes).map_err(unreadable)? < size {
        return Err(unreadable(io::ErrorKind::UnexpectedEof.into()));
    }
    if type_str.starts_with('>') {
        bytes.chunks_exact_mut(stored.size()).for_each(<[u8]>::reverse);
    }
    if fortran_order {
        bytes = row_major(&bytes, &form, stored.size());
    }
    if stored.is_held_by(form.dtype) {
        return Ok(Tensor { form, bytes: Arc::new(bytes) });
    }
    Tensor::from_numbers(form, bytes.chunks_exact(stored.size()).map(|bytes| stored.decode(bytes)))
}

/// Reorders column-major elements of `size` bytes.
fn row_major(bytes: &[u8], form: &TensorForm, size: usize) -> Vec<u8> {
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
pub(crate) fn write_header(form: &TensorForm, file: &mut dyn Write) -> io::Result<()> {
    let order = if form.dtype.size() == 1 { '|' } else { '<' };
    npy_header::write(&format!("{order}{}", code_of(form.dtype)), &form.shape, file)
}
