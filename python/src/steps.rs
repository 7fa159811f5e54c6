//! Reads the dataclasses of `_steps.py`.

use ipujit::Step;
use ipujit::limits::MAX_NESTING;
use pyo3::prelude::*;

use crate::error::{bad_input, wrong_type};
use crate::job::{get, is, vertex};

/// Reads a step, or a `Vertex` as a step of its own.
pub(crate) fn step(given: &Bound<PyAny>) -> PyResult<Step> {
    nested(given, 0)
}

fn nested(given: &Bound<PyAny>, depth: usize) -> PyResult<Step> {
    // A list can hold the step that holds it.
    if depth > MAX_NESTING {
        return Err(bad_input(format_args!("steps are nested too deeply; the limit is {MAX_NESTING}")));
    }
    let steps = |list: Vec<Bound<PyAny>>| list.iter().map(|each| nested(each, depth + 1)).collect::<PyResult<Vec<_>>>();
    let body = || steps(get!(given, steps as Vec<Bound<PyAny>>));
    let step = if is!(given, Vertex) {
        return Ok(vertex(given)?.into());
    } else if is!(given, Repeat) {
        return Ok(Step::repeat(get!(given, times as u64), body()?));
    } else if is!(given, Execute) {
        Step::execute(get!(given, vertices as Vec<Bound<PyAny>>).iter().map(vertex).collect::<PyResult<Vec<_>>>()?)
    } else if is!(given, Copy) {
        Step::copy(get!(given, pairs as Vec<(String, String)>))
    } else if is!(given, If) {
        Step::branch(get!(given, condition as String), body()?, steps(get!(given, otherwise as Vec<Bound<PyAny>>))?)
    } else if is!(given, While) {
        Step::repeat_while(steps(get!(given, before as Vec<Bound<PyAny>>))?, get!(given, condition as String), body()?)
    } else {
        return Err(wrong_type(given, "a `Vertex`, `Execute`, `Copy`, `Repeat`, `If` or `While`"));
    };
    Ok(get!(given, name as Option<String>).into_iter().fold(step, Step::named))
}
