"""Sweeps a kernel over sizes and alignments against NumPy. Run it with `pytest`."""

from pathlib import Path

import numpy as np
import pytest

from ipujit import Buffer, Job, Vertex, assemble, ptr, run, sanitize, span

PROGRAM = assemble(Path(__file__).parents[2] / "examples" / "scale.S")


@pytest.mark.parametrize("align", [4, 8])
@pytest.mark.parametrize("size", range(100))
def test_scale(size, align):
    x, factor = np.random.default_rng(size).standard_normal(size, np.float32), np.float32(2.5)
    tensors = {"x": Buffer(x, align=align), "y": Buffer(expect=x * factor, align=align)}
    job = Job(PROGRAM, tensors, [Vertex("scale", "multi", [span("x"), ptr("y"), factor])])
    run(job, engine="interp")
    run(job, engine="jit")
    assert sanitize(job) == []
