//! The debugger.

use ipujit::Motion;
use pyo3::prelude::*;

use crate::array;
use crate::error::{OrRaise, exception, in_own_terms};
use crate::run::prepare;
use crate::signals::Signals;

/// Runs a job once, and gives a debugger that stands before the first bundle of `tile`.
#[pyfunction]
#[pyo3(signature = (job, *, tile = 0, placement = None, max_steps = None, max_trips = None, threads = None))]
pub(crate) fn debug(
    job: &Bound<PyAny>,
    tile: usize,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<Debugger> {
    let (py, (job, signals)) = (job.py(), prepare(job, placement, max_steps, max_trips, threads)?);
    Ok(Debugger { inner: signals.run(py, || job.debug(tile))?, signals })
}

/// The run of one tile, through which to move in either direction. Index it by an expression to get an array.
#[pyclass(mapping, module = "ipujit")]
pub(crate) struct Debugger {
    inner: ipujit::Debugger,
    signals: Signals,
}

#[pymethods]
impl Debugger {
    /// Where it stands.
    #[getter]
    fn position<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let ipujit::Position { step, worker, file, line, points, is_at_end, .. } = self.inner.position();
        py.import("ipujit._errors")?.getattr("Position")?.call1((step, worker, file, line, points, is_at_end))
    }

    /// The fault or wrong result with which the run ends, if any.
    #[getter]
    fn ending(&self, py: Python) -> PyResult<Option<PyErr>> {
        self.inner.ending().map(|error| exception(py, error, &[])).transpose()
    }

    /// Obeys one of the debugger's commands, and gives its answer.
    fn execute(&mut self, py: Python, command: &str) -> PyResult<String> {
        self.signals.run(py, || self.inner.execute(command)).map(|answer| in_own_terms(&answer))
    }

    /// Adds a breakpoint at a line or a label, as in `12` or `"loop worker 3 if $left == 0"`, and gives its number.
    fn break_at(&mut self, place: &Bound<PyAny>) -> PyResult<usize> {
        self.inner.break_at(&place.to_string()).or_raise()
    }

    /// Adds a watchpoint on memory or a register, as in `"y[3]"`, and gives its number.
    fn watch(&mut self, expression: &str) -> PyResult<usize> {
        self.inner.watch(expression).or_raise()
    }

    /// Removes a breakpoint or a watchpoint.
    fn delete(&mut self, number: usize) -> PyResult<()> {
        self.inner.delete(number).or_raise()
    }

    /// Moves as the command of that name does, and gives the new position.
    #[pyo3(signature = (motion = "continue"))]
    fn go<'py>(&mut self, py: Python<'py>, motion: &str) -> PyResult<Bound<'py, PyAny>> {
        let motion: Motion = motion.parse().or_raise()?;
        self.signals.run(py, || self.inner.go(motion))?;
        self.position(py)
    }

    /// Goes to where `step` bundles have run, or to the end if the run has fewer.
    fn go_to<'py>(&mut self, py: Python<'py>, step: u64) -> PyResult<Bound<'py, PyAny>> {
        self.signals.run(py, || self.inner.go_to(step))?;
        self.position(py)
    }

    /// Makes a worker, or with `None` the supervisor, the current context.
    #[pyo3(signature = (worker))]
    fn select<'py>(&mut self, py: Python<'py>, worker: Option<u8>) -> PyResult<Bound<'py, PyAny>> {
        self.inner.select(worker).or_raise()?;
        self.position(py)
    }

    fn __getitem__<'py>(&self, py: Python<'py>, expression: &str) -> PyResult<Bound<'py, PyAny>> {
        array::from_tensor(py, &self.inner.evaluate(expression).or_raise()?)
    }

    fn __repr__(&mut self) -> PyResult<String> {
        self.inner.execute("thread").or_raise()
    }
}
