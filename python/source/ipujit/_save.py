"""Writes a job as a file that the command line can run."""

import io
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from ._errors import InputError
from ._job import Buffer, Job, Vertex
from ._native import Field, _contents
from ._steps import Copy, Execute, If, Repeat, Step, While

Table = dict[str, Any]


def save(job: Job, folder: str | os.PathLike[str]) -> Path:
    """Writes `job.toml` in `folder`, with the job's arrays and any source text, and gives its path.

    Source files stay where they are, and are named by their absolute paths. If a file with other contents is in the
    way, nothing is written.
    """
    files: dict[str, bytes] = {}
    table = _program(job, files) | _stated(job, "tiles", "seed", "barrier_cycles", "float_modes", "apart")
    table["tensors"] = {name: _tensor(name, tensor, files) for name, tensor in job.tensors.items()}
    table["structs"] = {name: {"fields": [_field(each) for each in members]} for name, members in job.structs.items()}
    table["vertex"] = [_vertex(each) for each in job.vertices]
    if job.steps:
        # One list keeps the order, whichever way the writer lays out two.
        del table["vertex"]
        table["step"] = [_step(each) for each in [*job.vertices, *job.steps]]
    files["job.toml"] = tomli_w.dumps(table).encode()
    _write(Path(folder), files)
    return Path(folder, "job.toml")


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, contents in files.items():
        if Path(name).name != name:
            raise InputError(f"error: `{name}` cannot be the name of a file")
        if (folder / name).exists() and (folder / name).read_bytes() != contents:
            raise InputError(f"error: `{folder / name}` exists with other contents; move it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


def _plain(value: Any) -> Any:
    """The same value in the types of TOML."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, str | int | float):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else [_plain(item) for item in value]


def _stated(described: Any, *names: str) -> Table:
    """Those of the attributes that do not have their defaults."""
    defaults = {each.name: each.default for each in fields(described)}
    return {name: _plain(value) for name in names if (value := getattr(described, name)) is not defaults[name]}


def _program(job: Job, files: dict[str, bytes]) -> Table:
    _, paths, settings = job.program._recipe
    table = {"sources": _plain(paths)} | {key: _plain(settings[key]) for key in ("include", "library", "arch")}
    if settings["text"] is not None:
        files["kernel.S"] = settings["text"].encode()
        table["sources"].append("kernel.S")
    return table | {"defines": _plain(settings["defines"])}


def _tensor(name: str, given: Any, files: dict[str, bytes]) -> Table:
    buffer = given if isinstance(given, Buffer) else Buffer(given)
    dtype, shape, data, expected = _contents(buffer)
    table = {"dtype": dtype, "shape": shape} | _stated(
        buffer, "address", "align", "region", "sharded", "tiles", "symbol"
    )
    # The names differ from those that a run's output gets.
    for key, file, array in [("file", f"{name}.given.npy", data), ("expect", f"{name}.expected.npy", expected)]:
        if array is not None:
            stream = io.BytesIO()
            np.save(stream, array)
            table[key], files[file] = file, stream.getvalue()
    if expected is not None and (buffer.atol or buffer.rtol or buffer.ulps):
        table["tolerance"] = _plain({"abs": buffer.atol, "rel": buffer.rtol, "ulps": buffer.ulps})
    return table


def _field(given: Field | np.generic) -> Table:
    if not isinstance(given, Field):
        return {_contents(Buffer(given))[0]: given.item()}
    function, (target, *_), keywords = given._recipe
    options = {key: value for key, value in keywords.items() if value is not None and key != "encoding"}
    if function == "vector_list":
        spans = [_field(each) for each in target]
        return {
            function: [{"span": each.pop("span", None) or each.pop("short_span")} | each for each in spans]
        } | options
    return {keywords.get("encoding", function): target} | options


def _vertex(vertex: Vertex) -> Table:
    table = _stated(vertex, "entry", "kind", "name", "tiles")
    if vertex.name is not None:
        return table | {"fields": _plain(vertex.fields)}
    registers = {name: _field(value) for name, value in vertex.registers.items()}
    return table | {"state": [_field(each) for each in vertex.state]} | ({"registers": registers} if registers else {})


def _step(step: Step) -> Table:
    if isinstance(step, Vertex):
        return {"execute": [_vertex(step)]}
    if isinstance(step, Repeat):
        return {"repeat": _plain(step.times), "steps": [_step(each) for each in step.steps]}
    table = _stated(step, "name")
    if isinstance(step, Execute):
        return table | {"execute": [_vertex(each) for each in step.vertices]}
    if isinstance(step, Copy):
        return table | {"copy": [{"from": source, "to": target} for source, target in step.pairs]}
    table["steps"] = [_step(each) for each in step.steps]
    if isinstance(step, If):
        return table | {"if": step.condition, "else": [_step(each) for each in step.otherwise]}
    assert isinstance(step, While)
    return table | {"while": step.condition, "before": [_step(each) for each in step.before]}
