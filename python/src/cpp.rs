//! Vertex classes and their twins, as the dataclasses of `_cpp.py`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ipujit::{Comparison, Twin, TwinReport, VertexClass};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{exception, finding_list};
use crate::signals::Signals;
use crate::{program, run};

/// Runs each vertex of a `Job` or a job file as assembly and as C++, from the same state, and compares the tensors.
#[pyfunction]
#[pyo3(signature = (job, *, max_steps = None, threads = None))]
pub(crate) fn twin<'py>(
    job: &Bound<'py, PyAny>,
    max_steps: Option<u64>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, (job, signals)) = (job.py(), run::prepare(job, None, max_steps, None, threads)?);
    report(py, &signals.run(py, || job.twin())?)
}

/// Compares each vertex of some sources or folders with its twin, on inputs generated from the types of its fields.
#[pyfunction]
#[pyo3(signature = (*paths, names = vec![], hints = None, out = None, include = vec![], defines = None, arch = "ipu2"))]
pub(crate) fn twin_sources<'py>(
    paths: &Bound<'py, PyAny>,
    names: Vec<String>,
    hints: Option<PathBuf>,
    out: Option<PathBuf>,
    include: Vec<PathBuf>,
    defines: Option<Bound<PyDict>>,
    arch: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let twin = Twin::new(paths.extract::<Vec<PathBuf>>()?).assembler(program::assembler(include, defines, arch)?);
    let twin = hints.into_iter().fold(names.into_iter().fold(twin, Twin::name), Twin::hints);
    let stop = Arc::new(AtomicBool::new(false));
    let (py, signals) = (paths.py(), Signals::WhileWaiting(stop.clone()));
    let twin = out.into_iter().fold(twin, Twin::save_to).cancel_when(move || stop.load(Ordering::Relaxed));
    report(py, &signals.run(py, || twin.run())?)
}

pub(crate) fn class<'py>(py: Python<'py>, class: &VertexClass) -> PyResult<Bound<'py, PyAny>> {
    let VertexClass { name, kind, entry, has_assembly, is_external, bytes, fields, constraints, .. } = class;
    let fields =
        fields.iter().map(|field| dataclass(py, "ClassField")?.call1((&field.name, field.offset, &field.type_name)));
    let fields = fields.collect::<PyResult<Vec<_>>>()?;
    dataclass(py, "VertexClass")?.call1((
        name,
        kind.name(),
        entry,
        has_assembly,
        is_external,
        bytes,
        fields,
        constraints,
    ))
}

fn report<'py>(py: Python<'py>, report: &TwinReport) -> PyResult<Bound<'py, PyAny>> {
    let vertices = report.vertices.iter().map(|each| comparison(py, each)).collect::<PyResult<Vec<_>>>()?;
    let errors = report.errors.iter().map(|error| exception(py, error, &[])).collect::<PyResult<Vec<_>>>()?;
    dataclass(py, "TwinReport")?.call1((vertices, errors, report.is_clean(), &report.unmatched_hints))
}

fn comparison<'py>(py: Python<'py>, comparison: &Comparison) -> PyResult<Bound<'py, PyAny>> {
    let Comparison { name, verdict, reason, inputs, exact, portable, job, findings, error, discarded, .. } = comparison;
    let (findings, error) =
        (finding_list(py, findings)?, error.as_ref().map(|error| exception(py, error, &[])).transpose()?);
    dataclass(py, "Comparison")?.call1((
        name,
        verdict.name(),
        reason,
        inputs,
        exact,
        portable,
        job,
        findings,
        error,
        discarded,
    ))
}

fn dataclass<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("ipujit._cpp")?.getattr(name)
}
