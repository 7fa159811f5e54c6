import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from ipujit import (
    Buffer,
    Copy,
    Execute,
    Fault,
    If,
    InputError,
    Job,
    Repeat,
    Vertex,
    While,
    assemble,
    ptr,
    run,
    sanitize,
    span,
)

PROGRAM = assemble(Path(__file__).parents[2] / "examples/scale.S")


def scale(factor, **more):
    return Vertex("scale", "multi", [span("x"), ptr("x"), np.float32(factor)], **more)


@pytest.mark.parametrize("engine", ["interp", "jit"])
def test_steps_do_what_numpy_does(engine):
    x = np.arange(21, dtype=np.float32).reshape(7, 3)
    steps = [Repeat(3, [Copy([("x[:-1, ::-1]", "x[1:]"), ("x[6, 0]", "x[0]")]), Execute([scale(2, tiles=[0, 2])])])]
    machine = run(Job(PROGRAM, {"x": Buffer(x, sharded=[2, 4, 1, 0])}, steps=steps, tiles=4), engine=engine)
    for _ in range(3):
        x = np.vstack([np.full(3, x[6, 0]), x[:-1, ::-1]]) * np.array([2, 2, 1, 1, 1, 1, 2])[:, None]
    np.testing.assert_array_equal(machine["x"], x)


def test_data_decides_branches_and_loops():
    tensors = {"x": Buffer([1], dtype="f32"), "queue": Buffer([1, 1, 1, 0], dtype="u8", tiles=range(1, 2))}
    loop = While("queue[0]", [scale(2), Copy([("queue[1:]", "queue[:-1]")])])
    job = Job(PROGRAM, tensors, steps=[loop, If("queue[0]", [scale(0)], [scale(10)])], tiles=2)
    assert run(job)["x"] == [80]
    with pytest.raises(Fault, match="limit is 2 trips"):
        run(job, max_trips=2)


def test_a_step_that_holds_itself_is_refused():
    body = []
    body.append(Repeat(1, body))
    with pytest.raises(InputError, match="nested too deeply"):
        run(Job(PROGRAM, steps=body))


def test_the_sanitizer_covers_later_launches():
    machine = run(Job(PROGRAM, {"x": Buffer(dtype="f32", shape=2), "y": Buffer(dtype="f32", shape=2)}), record=True)
    machine["x"] = [1, 2]
    machine.launch(scale(2))
    assert sanitize(machine) == []
    machine.launch(Copy([("y[0]", "x[1]")]))
    machine.launch(scale(2))
    assert [found.kind for found in sanitize(machine)] == ["undefined-value"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_machine_works_after_a_fork():
    tensors = {"x": Buffer(np.ones((64, 1000), np.float32), sharded=True)}
    machine = run(Job(PROGRAM, tensors, [scale(2)], tiles=64), threads=2)
    if (child := os.fork()) == 0:
        signal.alarm(20)
        try:
            machine.launch(scale(3))
            os._exit(0 if (machine["x"] == 6).all() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert (machine["x"] == 2).all()


@pytest.mark.parametrize("tiles", [1, 64])
def test_a_signal_stops_a_loop_of_copies(tiles):
    job = Job(
        PROGRAM, {"x": np.zeros(8, np.float32)}, steps=[Repeat(10**15, [Copy([("x[:4]", "x[4:]")])])], tiles=tiles
    )
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        start = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            run(job)
        assert time.monotonic() - start < 5
    finally:
        signal.signal(signal.SIGALRM, previous)
