"""Descriptions compare, copy, pickle and save."""

import copy
import multiprocessing
import pickle
from dataclasses import replace

import numpy as np
import pytest

from ipujit import (
    Buffer,
    Copy,
    If,
    InputError,
    Job,
    Repeat,
    Vertex,
    assemble,
    ptr,
    run,
    save,
    span,
    symbol,
    vector_list,
)

FIELDS = [ptr("x"), ptr("x", 1), span("x", 1), span("x", 1, 1), symbol("scale"), vector_list([span("x")], align=4)]


def scale(program, factor=2.0):
    vertex = Vertex("scale", "multi", [span("x"), ptr("y"), np.float32(factor)])
    x = np.float32([1, np.nan, 3])
    return Job(program, {"x": x, "y": Buffer(expect=x * factor, ulps=1)}, [vertex], structs={"all": FIELDS})


def last_product(job):
    return run(job)["y"][-1]


def test_fields_are_equal_only_to_their_copies():
    for clone in (copy.copy, copy.deepcopy, lambda fields: pickle.loads(pickle.dumps(fields))):
        assert [FIELDS.index(clone(each)) for each in FIELDS] == list(range(len(FIELDS)))
    assert len({*FIELDS, ptr("x", 0)}) == len(FIELDS)


def test_jobs_compare_by_their_contents(program):
    job = scale(program)
    assert job == scale(program) == copy.deepcopy(job) == pickle.loads(pickle.dumps(job))
    assert job != scale(program, 3.0)
    assert Vertex("f", "worker", [np.uint16(1)]) != Vertex("f", "worker", [np.uint32(1)])
    assert len({job.vertices[0], scale(program).vertices[0]}) == 1


def test_a_sweep_runs_in_other_processes(program):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(last_product, [scale(program, factor) for factor in (1.0, 2.0)]) == [3, 6]


def test_a_program_whose_source_has_changed_does_not_unpickle(tmp_path):
    source = tmp_path / "f.S"
    source.write_text("setzi $m0, 1")
    pickled = pickle.dumps(assemble(source))
    source.write_text("setzi $m0, 2")
    with pytest.raises(InputError, match="have changed"):
        pickle.loads(pickled)


def test_a_saved_job_does_the_same_from_any_folder(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    job = scale(assemble("examples/scale.S", text=".int N", defines={"N": True}))
    monkeypatch.chdir(tmp_path)
    steps = [Repeat(2, [If("go", [Copy([("y", "z")], name='a "copy"')])])]
    more = {"z": Buffer(dtype=np.float32, shape=3, align=4), "go": np.bool_(True)}
    for name, each in [("plain", job), ("steps", replace(job, tensors={**job.tensors, **more}, steps=steps))]:
        saved, direct = run(save(each, name)), run(each)
        np.testing.assert_equal(dict(saved), dict(direct))
        assert saved.cycles == direct.cycles
    save(job, "plain")
    with pytest.raises(InputError, match="exists with other contents"):
        save(scale(job.program, 5.0), "plain")


def test_saved_text_still_finds_the_header_that_lay_in_the_working_folder(root, tmp_path, monkeypatch):
    (tmp_path / "local.h").write_text("#define N 1\n")
    monkeypatch.chdir(tmp_path)
    job = scale(assemble(root / "examples/scale.S", text='#include "local.h"\n.int N'))
    monkeypatch.chdir(root)
    np.testing.assert_equal(dict(run(save(job, tmp_path / "saved"))), dict(run(job)))


def test_steps_registers_and_masks_compare_by_their_contents():
    assert Copy([("a", "b")]) == Copy((("a", "b"),))
    assert hash(If("c", [])) == hash(If("c", ()))
    assert Vertex("f", "worker", registers={"m0": 1, "m1": 2}) == Vertex("f", "worker", registers={"m1": 2, "m0": 1})
    assert Buffer(expect=np.ma.array([1, 2], mask=[0, 1])) != Buffer(expect=np.ma.array([1, 2], mask=[1, 0]))
