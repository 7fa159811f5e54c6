//! Running and sanitizing jobs, and the machine that a run leaves.

use ipujit::Job;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use crate::error::{OrRaise, exception, finding_list, warn};
use crate::signals::Signals;
use crate::{array, job, steps};

/// Loads a `Job` or a job file into fresh tiles, runs its steps, and checks what its tensors expect.
#[pyfunction]
#[pyo3(signature = (job, *, engine = "auto", placement = None, max_steps = None, max_trips = None, threads = None, record = false))]
pub(crate) fn run(
    job: &Bound<PyAny>,
    engine: &str,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
    record: bool,
) -> PyResult<Machine> {
    let (py, (job, signals)) = (job.py(), prepare(job, placement, max_steps, max_trips, threads)?);
    let job = job.engine(engine.parse().or_raise()?);
    let job = if record { job.recording() } else { job };
    Ok(Machine { inner: signals.run(py, || job.run())?, signals })
}

/// Runs a `Job`, a job file or all that a recording `Machine` has done under the sanitizer, in its own layout and then in
/// `placements` crowded ones.
#[pyfunction]
#[pyo3(signature = (job, *, placements = 0, worst_placements = false, over_read = None, allow = vec![],
    dropped_arithmetic = None, max_steps = None, max_trips = None, threads = None))]
#[expect(clippy::too_many_arguments, reason = "Python passes them by keyword")]
pub(crate) fn sanitize<'py>(
    job: &Bound<'py, PyAny>,
    placements: u64,
    worst_placements: bool,
    over_read: Option<u32>,
    allow: Vec<(String, Bound<'py, PyAny>)>,
    dropped_arithmetic: Option<bool>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, (job, signals)) = (job.py(), prepare(job, None, max_steps, max_trips, threads)?);
    let job = over_read.into_iter().fold(job, Job::allow_over_read);
    let job = dropped_arithmetic.into_iter().fold(job.worst_placements(worst_placements), Job::dropped_arithmetic);
    let job = allow.iter().try_fold(job, |job, (kind, line)| job.allow(kind, &line.to_string())).or_raise()?;
    let found = signals.run(py, || job.sanitize(placements))?;
    found.unused_allowances.iter().try_for_each(|unused| warn(py, &unused.render(false)))?;
    if found.omitted > 0 {
        warn(py, &format!("{} more findings are not listed", found.omitted))?;
    }
    match found.error {
        Some(error) => Err(exception(py, &error, &found.findings)?),
        None => finding_list(py, &found.findings),
    }
}

pub(crate) fn prepare(
    given: &Bound<PyAny>,
    placement: Option<u64>,
    max_steps: Option<u64>,
    max_trips: Option<u64>,
    threads: Option<usize>,
) -> PyResult<(Job, Signals)> {
    let job = match given.cast::<Machine>() {
        Ok(machine) => machine.try_borrow()?.inner.replay().or_raise()?,
        Err(_) => job::job(given)?,
    };
    let job = placement.into_iter().fold(job, Job::placement);
    let job = max_trips.into_iter().fold(max_steps.into_iter().fold(job, Job::max_steps), Job::max_trips);
    Ok(Signals::watch(threads.into_iter().fold(job, Job::threads).show_progress()))
}

/// The tiles after a run. Index it by name to copy a tensor out or in.
#[pyclass(mapping, module = "ipujit")]
pub(crate) struct Machine {
    pub(crate) inner: ipujit::Machine,
    pub(crate) signals: Signals,
}

#[pymethods]
impl Machine {
    /// The bundles and solo instructions executed so far, over all contexts and tiles.
    #[getter]
    fn steps(&self) -> u64 {
        self.inner.steps()
    }

    /// The modelled tile cycles so far. Each step has lasted as long as its slowest tile.
    #[getter]
    fn cycles(&self) -> u64 {
        self.inner.cycles()
    }

    /// The vertices that ran as C++. They have no cycle count, so `steps` and `cycles` leave them out.
    #[getter]
    fn uncounted(&self) -> Vec<String> {
        self.inner.uncounted()
    }

    /// The tile cycles for which each of the six workers has been busy, on the tile where that is most.
    #[getter]
    fn worker_cycles(&self) -> Vec<u64> {
        self.inner.worker_cycles()
    }

    /// Runs one more vertex or step. Memory, registers and counters carry over.
    fn launch(&mut self, vertex: &Bound<PyAny>) -> PyResult<()> {
        let (py, step) = (vertex.py(), steps::step(vertex)?);
        self.signals.run(py, || self.inner.perform(&step))
    }

    /// Writes every tensor to `folder`, as `NAME.npy`.
    fn save(&self, py: Python, folder: std::path::PathBuf) -> PyResult<()> {
        py.detach(|| self.inner.save(folder)).or_raise()
    }

    /// The names of the tensors, so that `dict(machine)` copies them all out.
    fn keys(&self) -> Vec<&str> {
        self.inner.tensors().collect()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        array::from_tensor(py, &self.inner.read(name).map_err(|_| PyKeyError::new_err(name.to_owned()))?)
    }

    fn __setitem__(&mut self, name: &str, data: &Bound<PyAny>) -> PyResult<()> {
        let dtype = self.inner.read_tile(0, name).map_err(|_| PyKeyError::new_err(name.to_owned()))?.dtype();
        self.inner.write(name, &array::to_tensor(data, Some(dtype))?).or_raise()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.keys())?.try_iter()
    }

    fn __repr__(&self) -> String {
        let time = if self.uncounted().is_empty() {
            format!("after {} cycles", self.cycles())
        } else {
            "with no cycle count".to_owned()
        };
        format!("<ipujit.Machine with tensors {:?}, {time}>", self.keys())
    }
}
