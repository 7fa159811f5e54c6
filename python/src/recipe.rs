//! Remembers the call that made a native object, by which it can be compared, pickled and saved.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// The name of a function of the package, and its arguments.
pub(crate) struct Recipe(Py<PyTuple>);

/// The recipe of a function with these positional arguments, and these variables as its keywords.
macro_rules! recipe {
    ($py:expr, $function:literal, $arguments:expr $(, $keyword:ident)*) => {{
        let keywords = pyo3::types::PyDict::new($py);
        $(keywords.set_item(stringify!($keyword), &$keyword)?;)*
        Recipe::new($function, PyTuple::new($py, $arguments)?, keywords)?
    }};
}
pub(crate) use recipe;

impl Recipe {
    pub(crate) fn new<'py>(
        function: &str,
        arguments: Bound<'py, PyTuple>,
        keywords: Bound<'py, PyDict>,
    ) -> PyResult<Self> {
        let py = arguments.py();
        Ok(Self((function, arguments, keywords).into_pyobject(py)?.unbind()))
    }

    pub(crate) fn get<'py>(&self, py: Python<'py>) -> Bound<'py, PyTuple> {
        self.0.bind(py).clone()
    }

    pub(crate) fn hash(&self, py: Python) -> PyResult<isize> {
        self.get(py).get_slice(0, 2).hash()
    }
}
