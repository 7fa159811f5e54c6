//! Typed arrays on the host.

mod compare;
mod dtype;
mod npy;
mod npy_header;
mod view;

use std::fmt;
use std::sync::Arc;

use ipujit_tile::with_standard_floats;

pub(crate) use compare::Differences;
pub use compare::Tolerance;
pub(crate) use dtype::Number;
pub use dtype::{DType, Element};
pub(crate) use npy::{holds_exactly, read as read_npy, write_header as write_npy_header};
pub(crate) use view::{Excess, Stretch, View};

use crate::limits::{MAX_AXES, MAX_TENSOR_BYTES};
use crate::{Error, Result};

// Elements are copied between host and tile as plain bytes.
const _: () = assert!(cfg!(target_endian = "little"), "ipujit needs a little-endian host");

/// An array in row-major order. Clones share their data.
///
/// ```
/// use ipujit::{DType, Tensor};
///
/// let matrix = Tensor::from_slice(&[1, 2, 3, 4, 5, 6]).reshape(&[2, 3])?.convert(DType::F32)?;
/// assert_eq!(matrix.to_vec::<f32>()?[4], 5.0);
/// # Ok::<(), ipujit::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    pub(crate) form: TensorForm,
    pub(crate) bytes: Arc<Vec<u8>>,
}

/// The type and shape of a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TensorForm {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<usize>,
}

impl TensorForm {
    pub(crate) fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.to_vec() }
    }

    /// The number of elements. It saturates for shapes that [`Self::checked`] refuses.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().fold(1, |product, &extent| product.saturating_mul(extent))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }

    /// Applies the limits, before anything of this size is allocated.
    pub(crate) fn checked(&self) -> Result<&Self> {
        if self.shape.len() > MAX_AXES {
            return Err(Error::input(format!("a tensor has {} axes; the limit is {MAX_AXES}", self.shape.len())));
        }
        // An empty axis does not excuse the others, whose product is a stride.
        let bytes = self.shape.iter().fold(self.dtype.size(), |bytes, &extent| bytes.saturating_mul(extent.max(1)));
        if bytes > MAX_TENSOR_BYTES {
            return Err(Error::input(format!("{self} is larger than the limit of {MAX_TENSOR_BYTES} bytes")));
        }
        Ok(self)
    }

    /// The coordinates of the element at row-major `index`, as in `[1, 0, 3]`.
    pub(crate) fn coordinates(&self, mut index: usize) -> String {
        let mut coordinates = self.shape.clone();
        for extent in coordinates.iter_mut().rev() {
            (*extent, index) = (index % *extent, index / *extent);
        }
        format!("{coordinates:?}")
    }
}

impl fmt::Display for TensorForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape)
    }
}

impl Tensor {
    /// A tensor with one axis.
    pub fn from_slice<T: Element>(values: &[T]) -> Self {
        Self { form: TensorForm::new(T::DTYPE, &[values.len()]), bytes: Arc::new(T::to_bytes(values).to_vec()) }
    }

    /// A tensor of these little-endian bytes, which must fill the shape exactly.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: Vec<u8>) -> Result<Self> {
        let form = TensorForm::new(dtype, shape);
        if form.checked()?.bytes() != bytes.len() {
            return Err(Error::input(format!("{form} needs {} bytes, not {}", form.bytes(), bytes.len())));
        }
        Ok(Self { form, bytes: Arc::new(bytes) })
    }

    /// Reads NumPy's `.npy` format, and converts to `dtype` if there is one. Types that the tile
    /// lacks, such as `float64`, need one.
    pub fn from_npy(mut file: impl std::io::Read, dtype: Option<DType>) -> Result<Self> {
        npy::read(&mut file, dtype, "the data", |_| Ok(()))
    }

    /// The contents of a `.npy` file that holds this tensor.
    pub fn to_npy(&self) -> Vec<u8> {
        let mut file = Vec::new();
        npy::write_header(&self.form, &mut file).expect("writing to memory cannot fail");
        file.extend_from_slice(&self.bytes);
        file
    }

    /// The same elements in another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        let form = TensorForm::new(self.dtype(), shape);
        if form.checked()?.len() != self.len() {
            return Err(Error::input(format!(
                "shape {shape:?} has {} elements, but there are {}",
                form.len(),
                self.len()
            )));
        }
        Ok(Self { form, ..self })
    }

    /// The same values in another type. Floats round to nearest, and a value that does not fit is an error.
    pub fn convert(self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            return Ok(self);
        }
        Self::from_numbers(TensorForm::new(dtype, self.shape()), self.numbers())
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.form.dtype
    }

    /// The extent of each axis. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.form.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.form.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements as little-endian bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements, which must be of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            return Err(Error::input(format!("the tensor holds {}, not {}", self.dtype(), T::DTYPE)));
        }
        Ok(self.bytes.chunks_exact(T::DTYPE.size()).map(T::from_bytes).collect())
    }

    fn show(&self, most: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [", self.form)?;
        let mut values = self.numbers().take(most).enumerate();
        with_standard_floats(|| {
            values.try_for_each(|(index, value)| write!(f, "{}{value}", if index > 0 { ", " } else { "" }))
        })?;
        f.write_str(if self.len() > most { ", ...]" } else { "]" })
    }

    pub(crate) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.bytes.chunks_exact(self.dtype().size()).map(|bytes| self.dtype().decode(bytes))
    }

    pub(crate) fn from_numbers(form: TensorForm, numbers: impl Iterator<Item = Number>) -> Result<Self> {
        let mut bytes = Vec::with_capacity(form.checked()?.bytes());
        let encode = |(index, number)| {
            form.dtype.encode(number, &mut bytes).map_err(|error| error.note(format!("it is element {index}")))
        };
        with_standard_floats(|| numbers.enumerate().try_for_each(encode))?;
        Ok(Self { form, bytes: Arc::new(bytes) })
    }
}

impl<T: Element> FromIterator<T> for Tensor {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::from_slice(&Vec::from_iter(values))
    }
}

/// The type, the shape and all the values.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(usize::MAX, f)
    }
}

/// The type, the shape and the first values.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(64, f)
    }
}
