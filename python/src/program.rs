//! Assembling, and the program that results.

use std::path::{Path, PathBuf};

use ipujit::Assembler;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::error::{OrRaise, bad_input, wrong_type};
use crate::recipe::{Recipe, recipe};

/// The function that remakes a program, with its recipe and fingerprint.
type Pickled<'py> = (Bound<'py, PyAny>, (Bound<'py, PyTuple>, u64));

/// Assembled and linked code. What is compiled for it is shared by all its jobs, tiles and threads.
#[pyclass(frozen, module = "ipujit")]
pub(crate) struct Program(pub(crate) ipujit::Program, Recipe);

#[pymethods]
impl Program {
    /// The global code symbols, at which a vertex can start.
    #[getter]
    fn entries(&self) -> Vec<&str> {
        self.0.entries().collect()
    }

    /// The classes that can be called by name.
    #[getter]
    fn vertices<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0.vertices().iter().map(|class| crate::cpp::class(py, class)).collect()
    }

    /// Prints one entry, or all. Only the IR has formats other than text.
    #[pyo3(signature = (entry = None, *, stage = "ir", format = "text"))]
    fn dump(&self, py: Python, entry: Option<&str>, stage: &str, format: &str) -> PyResult<String> {
        py.detach(|| self.0.dump(entry, stage.parse()?, format.parse()?)).or_raise()
    }

    #[getter]
    fn _recipe<'py>(&self, py: Python<'py>) -> Bound<'py, PyTuple> {
        self.1.get(py)
    }

    #[getter]
    fn _fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        Ok(self.1.get(py).eq(other.1.get(py))? && self._fingerprint() == other._fingerprint())
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        self.1.hash(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Pickled<'py>> {
        Ok((py.import("ipujit._values")?.getattr("remake_program")?, (self.1.get(py), self._fingerprint())))
    }

    /// It never changes, so it can stand for its own copies.
    fn __copy__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __deepcopy__(this: Py<Self>, _memo: &Bound<PyAny>) -> Py<Self> {
        this
    }

    fn __repr__(&self) -> String {
        format!("<ipujit.Program with entries {:?}>", self.entries())
    }
}

/// Assembles and links `files` and `text`. The `library` folders supply `entries`, `vertices` and any missing symbol.
#[pyfunction]
#[pyo3(signature = (
    *files, text = None, include = vec![], defines = None, library = vec![], entries = vec![], vertices = vec![],
    arch = "ipu2"
))]
#[expect(clippy::too_many_arguments, reason = "Python passes them by keyword")]
pub(crate) fn assemble(
    files: &Bound<PyAny>,
    text: Option<String>,
    include: Vec<PathBuf>,
    defines: Option<Bound<PyDict>>,
    library: Vec<PathBuf>,
    entries: Vec<String>,
    vertices: Vec<String>,
    arch: &str,
) -> PyResult<Program> {
    let (py, files) = (files.py(), files.extract::<Vec<PathBuf>>()?);
    if files.is_empty() && text.is_none() && (library.is_empty() || entries.is_empty() && vertices.is_empty()) {
        return Err(bad_input("there is nothing to assemble: give files, `text`, or `library` and `entries`"));
    }
    if files.iter().any(|file| file.to_string_lossy().contains('\n')) {
        return Err(bad_input("a path holds several lines: give source text as `text=`"));
    }
    let recipe = {
        // Another process, or a saved job, may start from another folder.
        let absolute = |paths: &[PathBuf]| {
            paths.iter().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone())).collect::<Vec<_>>()
        };
        // Text finds what it includes in the working folder first, and that is then no longer the same.
        let names_a_file = text.iter().flat_map(|text| text.split('"')).any(|name| Path::new(name).is_file());
        let include = [Vec::from_iter(names_a_file.then(|| PathBuf::from("."))), include.clone()].concat();
        let (include, library, given, defines) = (absolute(&include), absolute(&library), &defines, PyDict::new(py));
        for (name, value) in given.iter().flat_map(|given| given.iter()) {
            defines.set_item(name, replacement(&value)?)?;
        }
        recipe!(py, "assemble", absolute(&files), text, include, defines, library, entries, vertices, arch)
    };
    let mut assembler = assembler(include, defines, arch)?;
    assembler = files.into_iter().fold(assembler, Assembler::file);
    assembler = text.into_iter().fold(assembler, |assembler, text| assembler.text("kernel.S", text));
    assembler = library.into_iter().fold(assembler, Assembler::library);
    assembler = entries.into_iter().fold(assembler, Assembler::want);
    assembler = vertices.into_iter().fold(assembler, Assembler::want_vertex);
    let program = py.detach(|| assembler.assemble()).or_raise()?;
    warn(py, &program)?;
    Ok(Program(program, recipe))
}

/// An assembler with these settings and no source.
pub(crate) fn assembler(include: Vec<PathBuf>, defines: Option<Bound<PyDict>>, arch: &str) -> PyResult<Assembler> {
    let mut assembler = include.into_iter().fold(Assembler::new().arch(arch.parse().or_raise()?), Assembler::include);
    for (name, value) in defines.iter().flat_map(|defines| defines.iter()) {
        assembler = assembler.define(format!("{name}={}", replacement(&value)?));
    }
    Ok(assembler)
}

/// The text that a macro stands for. `True` is 1: by its name, the preprocessor would take it for 0.
fn replacement(value: &Bound<PyAny>) -> PyResult<String> {
    let text = value.extract::<i128>().map(|number| number.to_string()).or_else(|_| value.extract());
    text.map_err(|_| wrong_type(value, "a string or an integer as the value of a macro"))
}

/// Passes the assembler's warnings to Python's `warnings`.
pub(crate) fn warn(py: Python, program: &ipujit::Program) -> PyResult<()> {
    program.warnings(false).try_for_each(|warning| crate::error::warn(py, &warning))
}
