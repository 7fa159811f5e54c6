//! The fields of vertex state and structs.

use ipujit::{Argument, DType, Element, Pointer, Slice, Tensor, f16};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array;
use crate::error::{OrRaise, bad_input, wrong_type};
use crate::recipe::{Recipe, recipe};

/// A member of a vertex's state that holds an address: see `ptr`, `span`, `symbol` and `vector_list`.
#[pyclass(frozen, module = "ipujit")]
pub(crate) struct Field {
    field: ipujit::Field,
    /// What it covers, if it is a span.
    span: Option<Slice>,
    summary: String,
    recipe: Recipe,
}

#[pymethods]
impl Field {
    #[getter]
    fn _recipe<'py>(&self, py: Python<'py>) -> Bound<'py, PyTuple> {
        self.recipe.get(py)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.recipe.get(py).eq(other.recipe.get(py))
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        self.recipe.hash(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        Ok((py.import("ipujit._values")?.getattr("remake")?, self.recipe.get(py)))
    }

    fn __repr__(&self) -> String {
        format!("<ipujit.Field {}>", self.summary)
    }
}

fn has_count(encoding: Pointer) -> bool {
    matches!(encoding, Pointer::Span | Pointer::ShortSpan)
}

/// The address of element `offset` of a tensor, or of that field of a struct.
#[pyfunction]
#[pyo3(signature = (name, offset = 0, *, encoding = "ptr"))]
pub(crate) fn ptr(py: Python, name: &str, offset: usize, encoding: &str) -> PyResult<Field> {
    let recipe = recipe!(py, "ptr", [name], offset, encoding);
    let encoding = encoding.parse().or_raise()?;
    if has_count(encoding) {
        return Err(bad_input(format_args!("`{encoding}` is an encoding for `span`")));
    }
    let summary = format!("{encoding} {name}[{offset}:]");
    Ok(Field { field: ipujit::Field::pointer(encoding, Slice::new(name, offset)), span: None, summary, recipe })
}

/// An address, as for `ptr`, and a number of elements: by default, all that follow.
#[pyfunction]
#[pyo3(signature = (name, offset = 0, count = None, *, encoding = "span"))]
pub(crate) fn span(py: Python, name: &str, offset: usize, count: Option<usize>, encoding: &str) -> PyResult<Field> {
    let recipe = recipe!(py, "span", [name], offset, count, encoding);
    let encoding = encoding.parse().or_raise()?;
    if !has_count(encoding) {
        return Err(bad_input(format_args!("`{encoding}` is an encoding for `ptr`")));
    }
    let slice = count.into_iter().fold(Slice::new(name, offset), Slice::count);
    let summary =
        format!("{encoding} {name}[{offset}:]{}", count.map(|count| format!("[:{count}]")).unwrap_or_default());
    Ok(Field { field: ipujit::Field::pointer(encoding, slice.clone()), span: Some(slice), summary, recipe })
}

/// The address of a global symbol, in code or data.
#[pyfunction]
pub(crate) fn symbol(py: Python, name: &str) -> PyResult<Field> {
    let recipe = recipe!(py, "symbol", [name]);
    Ok(Field { field: ipujit::Field::symbol(name), span: None, summary: format!("symbol {name}"), recipe })
}

/// A `VectorList` in the `DELTANELEMENTS` layout. `align` is what the vertex declares, by default the element size.
#[pyfunction]
#[pyo3(signature = (spans, *, align = None))]
pub(crate) fn vector_list(py: Python, spans: Vec<Bound<Field>>, align: Option<u32>) -> PyResult<Field> {
    let recipe = recipe!(py, "vector_list", [PyTuple::new(py, &spans)?], align);
    let slices: Option<Vec<Slice>> = spans.iter().map(|member| member.get().span.clone()).collect();
    let slices = slices.ok_or_else(|| bad_input("each member of a vector list must be a `span`"))?;
    let summary = format!("vector_list of {}", slices.len());
    Ok(Field { field: ipujit::Field::vector_list(slices, align), span: None, summary, recipe })
}

/// Reads a sequence of fields and NumPy scalars.
pub(crate) fn fields(given: &Bound<PyAny>) -> PyResult<Vec<ipujit::Field>> {
    given.try_iter()?.map(|member| field(&member?)).collect()
}

/// Reads a field or a NumPy scalar.
pub(crate) fn field(given: &Bound<PyAny>) -> PyResult<ipujit::Field> {
    given.cast::<Field>().map_or_else(|_| number(given), |field| Ok(field.get().field.clone()))
}

/// Reads the value of a named field, which lies within `depth` lists.
pub(crate) fn argument(given: &Bound<PyAny>, depth: usize) -> PyResult<Argument> {
    /// As many as NumPy has axes. A list can hold itself.
    const MAX_DEPTH: usize = 64;
    // This turns NumPy's arrays and scalars into Python's lists and numbers.
    let given = &if given.hasattr("tolist")? { given.call_method0("tolist")? } else { given.clone() };
    let single = given.extract::<String>().map(Argument::from).or_else(|_| given.extract::<i64>().map(Argument::from));
    let single = single.or_else(|_| given.extract::<u64>().map(Argument::from));
    single.or_else(|_| given.extract::<f64>().map(Argument::from)).or_else(|_| {
        let items = given.extract::<Vec<Bound<PyAny>>>().ok().filter(|_| depth < MAX_DEPTH);
        let items = items.ok_or_else(|| wrong_type(given, "the name of a tensor, a number, or a list of either"))?;
        items.iter().map(|item| argument(item, depth + 1)).collect::<PyResult<Vec<_>>>().map(Argument::from)
    })
}

fn number(scalar: &Bound<PyAny>) -> PyResult<ipujit::Field> {
    fn value<T: Element>(tensor: &Tensor) -> PyResult<ipujit::Field> {
        Ok(ipujit::Field::value(tensor.to_vec::<T>().or_raise()?[0]))
    }
    let py = scalar.py();
    let unfit = || {
        let choices = "a number of 32 bits or fewer such as `numpy.uint32(8)`, or an address such as `ptr(\"x\")`";
        scalar
            .repr()
            .map_or_else(|failure| failure, |it| PyTypeError::new_err(format!("{it} is no field: give {choices}")))
    };
    if !scalar.is_instance(&array::numpy(py)?.getattr(intern!(py, "generic"))?)? {
        return Err(unfit());
    }
    let tensor = array::to_tensor(scalar, None).map_err(|_| unfit())?;
    match tensor.dtype() {
        DType::F16 => value::<f16>(&tensor),
        DType::F32 => value::<f32>(&tensor),
        DType::U8 => value::<u8>(&tensor),
        DType::I8 => value::<i8>(&tensor),
        DType::U16 => value::<u16>(&tensor),
        DType::I16 => value::<i16>(&tensor),
        DType::U32 => value::<u32>(&tensor),
        DType::I32 => value::<i32>(&tensor),
        DType::Bool => value::<bool>(&tensor),
        _ => Err(unfit()),
    }
}
