"""Faults are exceptions, and the sanitizer's findings are values."""

import pickle

import numpy as np
import pytest

from ipujit import Buffer, Fault, Job, Mismatch, Vertex, ptr, run, sanitize, span

X = np.float32([1, 2, 3])


def scale(program, x, y, count=3, **options):
    vertex = Vertex("scale", "multi", [ptr("x"), np.uint32(count), ptr("y"), np.float32(2)])
    return Job(program, {"x": x, "y": y}, [vertex], **options)


def test_a_fault_carries_its_diagnostic(program, engine):
    y = Buffer(dtype="f16", shape=6, address=0x60002)
    with pytest.raises(Fault, match=r"(?s)error\[misaligned\].*st32 \$a1") as caught:
        run(scale(program, X, y), engine=engine)
    fault = caught.value.details
    assert (fault.kind, fault.line, fault.worker, fault.tile) == ("misaligned", 17, 0, 0)
    assert (fault.address, fault.tensor, fault.element) == (0x60002, "y", 0)
    assert fault.file.endswith("scale.S")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.details) == (str(caught.value), fault)


def test_a_machine_outlives_a_fault(program, engine):
    machine = run(Job(program, {"x": X}), engine=engine, max_steps=1000)
    for entry, field, kind in [("peek", np.uint32(0), "invalid-address"), ("spin", ptr("x"), "step-limit")]:
        with pytest.raises(Fault) as caught:
            machine.launch(Vertex(entry, "worker", [field]))
        assert caught.value.details.kind == kind
    assert machine.steps < 1010
    machine.launch(Vertex("scale", "multi", [span("x"), ptr("x"), np.float32(2)]))
    assert machine["x"].tolist() == [2, 4, 6]


def test_a_float_mode_traps_on_the_tile_that_overflows(program, engine):
    x = Buffer(np.float32([[1], [3e38]]), sharded=True)
    run(scale(program, x, X, 1, tiles=2), engine=engine)
    with pytest.raises(Fault, match="overflow") as caught:
        run(scale(program, x, X, 1, tiles=2, float_modes=["trap-overflow"]), engine=engine)
    assert caught.value.details.tile == 1


def test_findings_say_where(program):
    assert sanitize(scale(program, X, X), placements=3) == []
    undefined, stray = sanitize(scale(program, X, X, count=4))
    assert (undefined.kind, undefined.line) == ("undefined-value", 16)
    assert "`x[3]`" in undefined.notes[0]
    assert (stray.kind, stray.worker, stray.tensor, stray.element, stray.count) == ("out-of-bounds-write", 3, "y", 3, 1)
    assert "st32 $a1, $m2, $m3" in repr([stray])
    assert sanitize(scale(program, X, X, count=4), placements=2)[1].count == 1


def test_placements_expose_a_bank_conflict(program):
    job = Job(program, {"a": X, "b": X}, [Vertex("load_both", "worker", [ptr("a"), ptr("b")])])
    assert sanitize(job) == []
    [conflict] = sanitize(job, placements=20)
    assert conflict.kind == "memory-conflict"
    assert conflict.placement in range(1, 21)


def test_over_reads_can_be_allowed(program):
    job = Job(program, {"x": Buffer(X, address=0x60000)}, [Vertex("peek", "worker", [np.uint32(0x60000 + 12 + 28)])])
    assert [finding.kind for finding in sanitize(job)] == ["out-of-bounds-read"]
    assert sanitize(job, over_read=32) == []


def test_what_ends_a_sanitized_run_carries_the_findings(program):
    with pytest.raises(Mismatch, match=r"(?s)y\[0\] is 0\.0, not 1\.0.*warning\[undefined-value\]") as caught:
        sanitize(scale(program, Buffer(dtype="f32", shape=3), Buffer(expect=X)))
    assert {finding.kind for finding in caught.value.findings} == {"undefined-value"}
