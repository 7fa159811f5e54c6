//! Turns errors and findings into the classes of `_errors.py`.

use ipujit::{ErrorKind, Finding};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

import_exception!(ipujit._errors, Error);
import_exception!(ipujit._errors, Fault);
import_exception!(ipujit._errors, InputError);
import_exception!(ipujit._errors, Mismatch);

/// How the library's advice names the command line, and what stands for that here.
const TERMS: [(&str, &str); 7] = [
    ("`--max-steps`", "`max_steps`"),
    ("`--max-trips`", "`max_trips`"),
    ("`--placement ", "`placement="),
    ("`-I`, or with `include` in a job", "`include`"),
    ("`ipujit check --list DIR` shows the entries of a library", "`entries` names those to fetch from a library"),
    ("`ipujit check --list`", "`Program.entries`"),
    ("`ipujit vertices`", "`Program.vertices`"),
];

/// A message whose notes and advice name the arguments of this package. Quoted source stays as it is.
pub(crate) fn in_own_terms(message: &str) -> String {
    let is_advice = |line: &str| line.trim_start().starts_with("= ");
    message
        .split_inclusive('\n')
        .map(|line| if is_advice(line) { with_arguments(line) } else { line.to_owned() })
        .collect()
}

fn with_arguments(advice: &str) -> String {
    TERMS.iter().fold(advice.to_owned(), |advice, (flag, argument)| advice.replace(flag, argument))
}

/// Passes a warning to Python's `warnings`.
pub(crate) fn warn(py: Python, warning: &str) -> PyResult<()> {
    py.import("warnings")?.call_method1("warn", (in_own_terms(warning),)).map(drop)
}

/// Stands in for `From<ipujit::Error> for PyErr`, which the orphan rule forbids.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for ipujit::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| exception(py, &error, &[]).unwrap_or_else(|failure| failure)))
    }
}

pub(crate) fn bad_input(message: impl std::fmt::Display) -> PyErr {
    InputError::new_err(format!("error: {message}"))
}

pub(crate) fn wrong_type(given: &Bound<PyAny>, wanted: &str) -> PyErr {
    PyTypeError::new_err(format!("expected {wanted}, not {}", given.get_type()))
}

/// The error for an attribute whose `value` cannot be extracted.
pub(crate) fn bad_attribute(name: &str, value: &Bound<PyAny>, cause: PyErr) -> PyErr {
    if cause.is_instance_of::<PyOverflowError>(value.py()) {
        return bad_input(format_args!("`{name}` cannot be {value}"));
    }
    noted(value.py(), cause, format!("in `{name}`"))
}

/// Adds a line below the message of `error`, to say what it is about.
pub(crate) fn noted(py: Python, error: PyErr, note: String) -> PyErr {
    error.add_note(py, note).err().unwrap_or(error)
}

/// The exception for `error`, with the `findings` that came before it.
pub(crate) fn exception(py: Python, error: &ipujit::Error, findings: &[Finding]) -> PyResult<PyErr> {
    let text = in_own_terms(&error.render(false));
    let exception = match error.kind() {
        ErrorKind::Input => InputError::new_err(text),
        ErrorKind::Fault => Fault::new_err(text),
        ErrorKind::Mismatch => Mismatch::new_err(text),
        _ => Error::new_err(text),
    };
    if let Some(fault) = error.fault() {
        exception.value(py).setattr("details", finding(py, fault)?)?;
    }
    exception.value(py).setattr("findings", finding_list(py, findings)?)?;
    findings.iter().try_for_each(|found| exception.add_note(py, in_own_terms(&found.render(false))))?;
    Ok(exception)
}

pub(crate) fn finding_list<'py>(py: Python<'py>, findings: &[Finding]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    findings.iter().map(|found| finding(py, found)).collect()
}

fn finding<'py>(py: Python<'py>, found: &Finding) -> PyResult<Bound<'py, PyAny>> {
    let fields = PyDict::new(py);
    macro_rules! copy {
        ($($name:ident),+) => { $(fields.set_item(stringify!($name), &found.$name)?;)+ };
    }
    copy!(kind, message, file, line, worker, tile, address, tensor, element, count, placement, dropped);
    fields.set_item("notes", PyTuple::new(py, found.notes.iter().map(|note| with_arguments(note)))?)?;
    fields.set_item("_text", in_own_terms(&found.render(false)))?;
    py.import("ipujit._errors")?.getattr("Finding")?.call((), Some(&fields))
}
