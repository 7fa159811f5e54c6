//! Copies between NumPy arrays and tensors.

use ipujit::limits::MAX_TENSOR_BYTES;
use ipujit::{DType, Tensor};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyBytes, PyString};

use crate::error::{OrRaise, bad_input};

/// NumPy's code for each type, in the tile's byte order.
const CODES: [(DType, &str); 9] = [
    (DType::F16, "<f2"),
    (DType::F32, "<f4"),
    (DType::U8, "|u1"),
    (DType::I8, "|i1"),
    (DType::U16, "<u2"),
    (DType::I16, "<i2"),
    (DType::U32, "<u4"),
    (DType::I32, "<i4"),
    (DType::Bool, "|b1"),
];

pub(crate) fn numpy(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(NUMPY.get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?.bind(py))
}

/// The tile's type for a `numpy.dtype`, if it has one.
fn tile_type(dtype: &Bound<PyAny>) -> PyResult<Option<DType>> {
    let code = dtype.getattr(intern!(dtype.py(), "str"))?.cast_into::<PyString>()?;
    Ok(CODES.iter().find(|(_, known)| code == *known).map(|&(dtype, _)| dtype))
}

/// Reads a `dtype` argument. A job file's names come first, because to NumPy `"u8"` has 8 bytes.
pub(crate) fn dtype(given: &Bound<PyAny>) -> PyResult<DType> {
    if let Some(dtype) = given.extract::<&str>().ok().and_then(|name| name.parse().ok()) {
        return Ok(dtype);
    }
    let unknown = |dtype: &Bound<PyAny>| bad_input(format_args!("the tile has no type {dtype}"));
    let dtype = numpy(given.py())?.call_method1("dtype", (given,)).map_err(|_| unknown(given))?;
    tile_type(&dtype.call_method1("newbyteorder", ("<",))?)?.ok_or_else(|| unknown(&dtype))
}

/// Copies anything that NumPy takes for an array, and converts it to `dtype` if there is one.
pub(crate) fn to_tensor(data: &Bound<PyAny>, dtype: Option<DType>) -> PyResult<Tensor> {
    let py = data.py();
    let array = as_array(data)?;
    let shape: Vec<usize> = array.getattr(intern!(py, "shape"))?.extract()?;
    // A broadcast array can stand for more than the host's memory, so this comes before any copy.
    if array.getattr(intern!(py, "size"))?.extract::<usize>()? > MAX_TENSOR_BYTES {
        return Err(bad_input(format_args!("shape {shape:?} is larger than the limit of {MAX_TENSOR_BYTES} bytes")));
    }
    let Some(stored) = tile_type(&array.getattr(intern!(py, "dtype"))?)? else { return through_npy(&array, dtype) };
    let bytes = array.call_method0(intern!(py, "tobytes"))?.cast_into::<PyBytes>()?;
    let tensor = Tensor::from_bytes(stored, &shape, bytes.as_bytes().to_vec());
    tensor.and_then(|tensor| tensor.convert(dtype.unwrap_or(stored))).or_raise()
}

fn as_array<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, numpy) = (data.py(), numpy(data.py())?);
    // `asarray` would drop the mask, and pass on whatever lies under it.
    if data.hasattr(intern!(py, "mask"))? && numpy.getattr("ma")?.call_method1("is_masked", (data,))?.is_truthy()? {
        return Err(bad_input("the array has masked elements: give them values with `filled`"));
    }
    let refuse =
        |cause: PyErr| if cause.is_instance_of::<PyValueError>(py) { bad_input(cause.value(py)) } else { cause };
    numpy.call_method1(intern!(py, "asarray"), (data,)).map_err(refuse)
}

/// Leaves wide types and the other byte order to the `.npy` reader, so that arrays follow the same rules as files.
fn through_npy(array: &Bound<PyAny>, dtype: Option<DType>) -> PyResult<Tensor> {
    if array.getattr("dtype")?.getattr("hasobject")?.is_truthy()? {
        return Err(bad_input("the data holds Python objects, not numbers of 64 bits or fewer"));
    }
    let file = array.py().import("io")?.call_method0("BytesIO")?;
    numpy(array.py())?.call_method1("save", (&file, array))?;
    Tensor::from_npy(file.call_method0("getvalue")?.cast::<PyBytes>()?.as_bytes(), dtype).or_raise()
}

pub(crate) fn from_tensor<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    let (_, code) = CODES.iter().find(|(dtype, _)| *dtype == tensor.dtype()).expect("every type has a code");
    numpy(py)?.call_method1(intern!(py, "ndarray"), (tensor.shape(), code, PyByteArray::new(py, tensor.as_bytes())))
}
