//! The profiler, the tracer and the comparison of the engines.

use std::ops::Range;

use ipujit::TraceFilter;
use pyo3::prelude::*;

use crate::error::{OrRaise, exception};
use crate::run::{Machine, prepare};

/// Where the cycles of one tile went. It prints as annotated source, and a notebook shows it as a page.
#[pyclass(frozen, module = "ipujit")]
pub(crate) struct Profile(ipujit::Profile);

#[pymethods]
impl Profile {
    /// The steps of the tile.
    #[getter]
    fn steps(&self) -> u64 {
        self.0.steps
    }

    /// Its modelled cycles.
    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles
    }

    /// The fault or wrong result, if any. After a fault the profile covers what came before it.
    #[getter]
    fn error(&self, py: Python) -> PyResult<Option<PyErr>> {
        self.0.error.as_ref().map(|error| exception(py, error, &[])).transpose()
    }

    /// All the figures, with the keys of the command line's JSON.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (serde_json::to_string(&self.0).expect("all keys are strings"),))
    }

    /// One self-contained web page.
    #[pyo3(signature = (title = "profile"))]
    fn to_html(&self, title: &str) -> String {
        self.0.to_html(title)
    }

    /// A frame keeps the styles of the page and of the notebook apart.
    fn _repr_html_(&self, py: Python) -> PyResult<String> {
        let page = py.import("html")?.call_method1("escape", (self.to_html("profile"),))?;
        Ok(format!(r#"<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>"#))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// Runs a job with one tile under the profiler.
#[pyfunction]
#[pyo3(signature = (job, *, tile = 0, placement = None, max_steps = None, max_trips = None, threads = None))]
pub(crate) fn profile(
    job: &Bound<PyAny>,
    tile: usize,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<Profile> {
    let (py, (job, signals)) = (job.py(), prepare(job, placement, max_steps, max_trips, threads)?);
    signals.run(py, || job.profile(tile)).map(Profile)
}

/// The bundles that one tile runs, each with what it changed. If the run ends badly, the exception's `trace` has them.
#[pyfunction]
#[pyo3(signature = (
    job, *, workers = vec![], supervisor = false, lines = vec![], start = 0, stop = None, tile = 0, placement = None,
    max_steps = None, max_trips = None, threads = None
))]
#[expect(clippy::too_many_arguments, reason = "Python passes them by keyword")]
pub(crate) fn trace(
    job: &Bound<PyAny>,
    workers: Vec<usize>,
    supervisor: bool,
    lines: Vec<Bound<PyAny>>,
    start: u64,
    stop: Option<u64>,
    tile: usize,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<String> {
    let (py, (job, signals)) = (job.py(), prepare(job, placement, max_steps, max_trips, threads)?);
    let filter = TraceFilter::default().steps(Range { start, end: stop.unwrap_or(u64::MAX) });
    let filter =
        workers.into_iter().try_fold(if supervisor { filter.supervisor() } else { filter }, TraceFilter::worker);
    let filter = lines.iter().fold(filter, |filter, lines| filter?.lines(&lines.to_string())).or_raise()?;
    let mut rows = Vec::new();
    let outcome = signals.run(py, || job.trace(tile, filter, &mut rows));
    let text = String::from_utf8_lossy(&rows).into_owned();
    match outcome {
        Ok(()) => Ok(text),
        Err(error) => error.value(py).setattr("trace", text).and(Err(error)),
    }
}

/// Like `run`, but on both engines. If they ever differ, the `Mismatch` names the first bundle at which they do.
#[pyfunction]
#[pyo3(signature = (job, *, placement = None, max_steps = None, max_trips = None, threads = None))]
pub(crate) fn verify(
    job: &Bound<PyAny>,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<Machine> {
    let (py, (job, signals)) = (job.py(), prepare(job, placement, max_steps, max_trips, threads)?);
    let verified = || {
        let mut machine = ipujit::Machine::new(job.clone())?;
        machine.verify().and_then(|()| machine.check()).map(|()| machine).map_err(|error| job.explain(error))
    };
    Ok(Machine { inner: signals.run(py, verified)?, signals })
}
