"""The profiler, the tracer, the debugger and the sanitizer's settings."""

import html

import numpy as np
import pytest

from ipujit import (
    Buffer,
    Fault,
    InputError,
    Job,
    Mismatch,
    Vertex,
    assemble,
    debug,
    profile,
    ptr,
    run,
    sanitize,
    trace,
    verify,
)

X = np.float32([1, 2, 3])


def scale(program, y=X, count=3):
    return Job(
        program, {"x": X, "y": y}, [Vertex("scale", "multi", [ptr("x"), np.uint32(count), ptr("y"), np.float32(2)])]
    )


def test_a_profile_has_figures_text_and_a_page_for_notebooks(program):
    found = profile(scale(program))
    assert (found.cycles, found.error) == (run(scale(program)).cycles, None)
    assert sum(line["executions"] for line in found.to_dict()["lines"] if line["line"] == 16) == 3
    assert "f32mul" in str(found)
    assert html.escape(found.to_html()) in found._repr_html_()
    assert isinstance(profile(scale(program, Buffer(expect=X))).error, Mismatch)


def test_a_trace_obeys_its_filters_and_survives_a_fault(program):
    assert trace(scale(program), workers=[1, 2], lines=[16]).count("f32mul") == 2
    assert [row.split()[0] for row in trace(scale(program), start=4, stop=6).splitlines()] == ["4", "5"]
    with pytest.raises(Fault) as caught:
        trace(scale(program, Buffer(dtype="f16", shape=6, address=0x60002)))
    assert "f32mul" in caught.value.trace


def test_verify_gives_the_machine_and_explains_a_wrong_result(program):
    assert verify(scale(program))["y"].tolist() == [2, 4, 6]
    with pytest.raises(Mismatch, match=r"worker 1 last stored y\[1\]"):
        verify(scale(program, Buffer(expect=np.float32([2, 5, 6]))))


def test_the_debugger_goes_back_from_a_wrong_element(program):
    debugger = debug(scale(program, Buffer(expect=np.float32([2, 4, 7]))))
    assert debugger.go().is_at_end
    assert isinstance(debugger.ending, Mismatch)
    number = debugger.watch("y[2]")
    position = debugger.go("reverse-continue")
    assert (position.worker, position.line, position.points) == (2, 17, [number])
    assert (debugger["$a1"], debugger["y"].tolist()) == (6, [2, 4, 0])
    assert "scale.S:16" in debugger.execute("reverse-step")
    with pytest.raises(InputError, match="did you mean `reverse-next`"):
        debugger.go("reverse_next")


def test_findings_can_be_allowed_and_an_idle_allowance_warns(program):
    job = scale(program, count=4)
    assert [found.dropped for found in sanitize(job)] == [True, False]
    assert sanitize(job, dropped_arithmetic=False, allow=[("out-of-bounds-write", 17)]) == []
    with pytest.warns(UserWarning, match="allows `race` on line 17"):
        sanitize(scale(program), allow=[("race", "scale.S:17")])


def test_messages_name_arguments_and_no_flags(program):
    with pytest.raises(Fault, match="`max_steps` changes it") as caught:
        run(scale(program), max_steps=3)
    assert not any("--" in note for note in caught.value.details.notes)
    job = Job(program, {"a": X, "b": X}, [Vertex("load_both", "worker", [ptr("a"), ptr("b")])])
    with pytest.raises(Fault, match=r"`placement=\d+` repeats it"):
        sanitize(job, worst_placements=True)
    with pytest.raises(InputError, match="add its folder with `include`"):
        assemble(text='#include "absent.h"')
