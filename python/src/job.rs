//! Reads the dataclasses of `_job.py`.

use std::path::PathBuf;

use ipujit::{Buffer, DType, Job, Region, Tensor, Tolerance, Vertex};
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use crate::array;
use crate::error::{OrRaise, bad_input, noted, wrong_type};
use crate::field::{argument, field, fields};
use crate::program::Program;

/// Extracts an attribute, and names it in any error.
macro_rules! get {
    ($object:expr, $name:ident as $type:ty) => {{
        let value = $object.getattr(pyo3::intern!($object.py(), stringify!($name)))?;
        value
            .extract::<$type>()
            .map_err(|error| crate::error::bad_attribute(stringify!($name), &value, error.into()))?
    }};
}

/// Whether an object is an instance of one of the dataclasses.
macro_rules! is {
    ($object:expr, $class:ident) => {{
        static CLASS: pyo3::sync::PyOnceLock<Py<pyo3::types::PyType>> = pyo3::sync::PyOnceLock::new();
        $object.is_instance(CLASS.import($object.py(), "ipujit", stringify!($class))?)?
    }};
}

pub(crate) use {get, is};

/// Reads a `Job`, or the job file at a path.
pub(crate) fn job(given: &Bound<PyAny>) -> PyResult<Job> {
    if is!(given, Job) {
        return described(given);
    }
    let path: PathBuf = given.extract().map_err(|_| wrong_type(given, "a `Job` or the path of a job file"))?;
    let job = given.py().detach(|| Job::from_file(path)).or_raise()?;
    crate::program::warn(given.py(), job.program())?;
    Ok(job)
}

pub(crate) fn vertex(given: &Bound<PyAny>) -> PyResult<Vertex> {
    if !is!(given, Vertex) {
        return Err(wrong_type(given, "a `Vertex`"));
    }
    let state = fields(&get!(given, state as Bound<PyAny>))?;
    let arguments = items(&get!(given, fields as Bound<PyMapping>))?;
    let (entry, kind) = (get!(given, entry as Option<String>), get!(given, kind as Option<String>));
    let mut vertex = match (entry, kind, get!(given, name as Option<String>)) {
        (Some(entry), Some(kind), None) if arguments.is_empty() => Vertex::new(kind.parse().or_raise()?, entry, state),
        (None, None, Some(name)) if state.is_empty() => Vertex::named(name),
        _ => return Err(bad_input("a vertex has either `entry`, `kind` and `state`, or `name` and `fields`")),
    };
    for (name, value) in arguments {
        let value = argument(&value, 0).map_err(|error| noted(given.py(), error, format!("in field `{name}`")))?;
        vertex = vertex.field(name, value);
    }
    for (name, value) in items(&get!(given, registers as Bound<PyMapping>))? {
        vertex = vertex.register(name, field(&value)?);
    }
    vertex = get!(given, tiles as Option<Vec<usize>>).into_iter().fold(vertex, Vertex::on_tiles);
    Ok(vertex.lockstep(get!(given, lockstep as bool)))
}

fn described(given: &Bound<PyAny>) -> PyResult<Job> {
    let mut job = Job::new(&get!(given, program as Bound<Program>).get().0).tiles(get!(given, tiles as usize));
    for (name, tensor) in items(&get!(given, tensors as Bound<PyMapping>))? {
        let buffer = buffer(&tensor).map_err(|error| noted(given.py(), error, format!("in tensor `{name}`")))?;
        job = job.tensor(name, buffer);
    }
    for (name, members) in items(&get!(given, structs as Bound<PyMapping>))? {
        job = job.structure(name, fields(&members)?);
    }
    for each in get!(given, vertices as Vec<Bound<PyAny>>) {
        job = job.vertex(vertex(&each)?);
    }
    for each in get!(given, steps as Vec<Bound<PyAny>>) {
        job = job.step(crate::steps::step(&each)?);
    }
    job = get!(given, barrier_cycles as Option<u32>).into_iter().fold(job, Job::barrier_cycles);
    for mode in get!(given, float_modes as Vec<String>) {
        job = job.float_mode(mode.parse().or_raise()?);
    }
    job = get!(given, apart as Vec<Vec<String>>).into_iter().fold(job, Job::apart);
    Ok(get!(given, seed as Option<u32>).into_iter().fold(job, Job::seed))
}

fn buffer(given: &Bound<PyAny>) -> PyResult<Buffer> {
    if !is!(given, Buffer) {
        return Ok(array::to_tensor(given, None)?.into());
    }
    let (absolute, relative) = (get!(given, atol as f64), get!(given, rtol as f64));
    let tolerance = Tolerance::default().absolute(absolute).relative(relative).ulps(get!(given, ulps as u32));
    let mut buffer = Contents::of(given)?.buffer();
    // Zeros are the defaults of these arguments, so `twin` must not take them for a demand.
    if tolerance != Tolerance::default() {
        buffer = buffer.tolerance(tolerance);
    }
    buffer = get!(given, address as Option<u32>).into_iter().fold(buffer, Buffer::address);
    buffer = get!(given, align as Option<u32>).into_iter().fold(buffer, Buffer::align);
    buffer = get!(given, symbol as Option<String>).into_iter().fold(buffer, Buffer::symbol);
    buffer = match get!(given, region as Option<i64>) {
        None => buffer,
        Some(0) => buffer.region(Region::Plain),
        Some(1) => buffer.region(Region::Interleaved),
        Some(other) => return Err(bad_input(format_args!("there is no region {other}: it is 0 or 1"))),
    };
    buffer = get!(given, tiles as Option<Vec<usize>>).into_iter().fold(buffer, Buffer::on_tiles);
    Ok(match get!(given, sharded as Bound<PyAny>).extract() {
        Ok(true) => buffer.sharded(),
        Ok(false) => buffer,
        Err(_) => buffer.shards(get!(given, sharded as Vec<usize>)),
    })
}

/// What a `Buffer` holds and expects.
struct Contents {
    dtype: DType,
    shape: Vec<usize>,
    data: Option<Tensor>,
    expected: Option<Tensor>,
}

/// The name of a buffer's type, its shape, and its data and expectation as the tile would hold them.
#[pyfunction]
#[pyo3(name = "_contents")]
pub(crate) fn _contents<'py>(buffer: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, Contents { dtype, shape, data, expected }) = (buffer.py(), Contents::of(buffer)?);
    let array = |tensor: Option<Tensor>| tensor.map(|tensor| array::from_tensor(py, &tensor)).transpose();
    Ok((dtype.name(), shape, array(data)?, array(expected)?).into_pyobject(py)?.into_any())
}

impl Contents {
    fn buffer(self) -> Buffer {
        let buffer = self.data.map_or_else(|| Buffer::blank(self.dtype, &self.shape), Buffer::new);
        self.expected.into_iter().fold(buffer, Buffer::expect)
    }

    /// The type and shape are those stated, or else the data's, or else those of what is expected.
    fn of(given: &Bound<PyAny>) -> PyResult<Self> {
        let dtype = get!(given, dtype as Option<Bound<PyAny>>).as_ref().map(array::dtype).transpose()?;
        let data = get!(given, data as Option<Bound<PyAny>>).map(|data| array::to_tensor(&data, dtype)).transpose()?;
        let dtype = dtype.or(data.as_ref().map(Tensor::dtype));
        let expected =
            get!(given, expect as Option<Bound<PyAny>>).map(|it| array::to_tensor(&it, dtype)).transpose()?;
        let dtype = dtype.or(expected.as_ref().map(Tensor::dtype));
        let shape = get!(given, shape as Option<Bound<PyAny>>).as_ref().map(axes).transpose()?;
        let shape = shape.as_deref().or(data.as_ref().or(expected.as_ref()).map(Tensor::shape));
        let missing = || bad_input("a buffer needs `data`, `expect`, or both `dtype` and `shape`");
        let (dtype, shape) = dtype.zip(shape.map(<[usize]>::to_vec)).ok_or_else(missing)?;
        let data = data.map(|data| data.reshape(&shape)).transpose().or_raise()?;
        Ok(Self { dtype, shape, data, expected })
    }
}

/// As in NumPy, a lone number is the length of one axis.
fn axes(shape: &Bound<PyAny>) -> PyResult<Vec<usize>> {
    let axes = shape.extract().map(|length| vec![length]).or_else(|_| shape.extract());
    axes.map_err(|_| bad_input(format_args!("{shape:?} is no shape: give whole numbers from 0 up")))
}

fn items<'py>(mapping: &Bound<'py, PyMapping>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    mapping.items()?.extract()
}
