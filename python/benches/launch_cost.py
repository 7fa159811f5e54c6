"""Measures what a small launch costs from Python once the program is compiled: the best of many batches."""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ipujit import Job, Machine, Vertex, assemble, ptr, run, span

BATCHES, CALLS = 500, 20

PROGRAM = assemble(Path(__file__).parents[2] / "examples" / "scale.S")
X = np.arange(16, dtype=np.float32)


def scale() -> Vertex:
    return Vertex("scale", "multi", [span("x"), ptr("y"), np.float32(2.5)])


def fresh() -> Machine:
    return run(Job(PROGRAM, {"x": X, "y": np.zeros_like(X)}, [scale()]), engine="jit")


def report(what: str, call: Callable[[], object]) -> None:
    seconds = min(timeit.repeat(call, repeat=BATCHES, number=CALLS)) / CALLS
    print(f"{seconds * 1e6:6.1f} us  {what}")


def main() -> None:
    machine, vertex = fresh(), scale()
    np.testing.assert_array_equal(machine["y"], X * 2.5)
    report("build a job, run it on a fresh tile, and read an array", lambda: fresh()["y"])
    report("launch a vertex on a loaded tile", lambda: machine.launch(vertex))


if __name__ == "__main__":
    main()
