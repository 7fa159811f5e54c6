import numpy as np
import pytest

from ipujit import InputError, Job, Vertex, assemble, run, twin, twin_sources

CLEAR = """
#include <poplar/Vertex.hpp>
struct Clear : poplar::Vertex {
  static const bool isExternalCodelet = true;
  poplar::InOut<int> x;
  void compute() { *x = VALUE; }
};
"""
CLEAR_ASSEMBLY = """
.globl __runCodelet_Clear
__runCodelet_Clear:
  ld32 $m0, $mvertex_base, 0
  st32 $mzero, $m0, 0
  exitz $mzero
"""


@pytest.fixture(scope="module")
def axpy(root):
    return assemble(root / "examples" / "axpy.cpp")


@pytest.mark.parametrize(("name", "dtype"), [("Axpy<float>", np.float32), ("Axpy<half>", np.float16)])
def test_a_vertex_is_called_by_name(axpy, engine, name, dtype):
    x, y = np.random.default_rng(1).normal(size=(2, 100)).astype(dtype)
    vertex = Vertex(name=name, fields={"x": "x[1:]", "y": "y", "a": dtype(0.3)})
    machine = run(Job(axpy, {"x": x, "y": y[1:]}, [vertex]), engine=engine)
    np.testing.assert_array_equal(machine["y"], y[1:] + dtype(0.3) * x[1:])
    assert machine.uncounted == [name]


def test_a_program_lists_its_vertices(axpy):
    fields = {vertex.name: [(field.name, field.offset) for field in vertex.fields] for vertex in axpy.vertices}
    assert fields["Axpy<half>"] == [("x", 0), ("y", 8), ("a", 12)]


def test_wrong_vertices_are_refused(axpy):
    endless = []
    endless.append(endless)
    for value in [None, endless]:
        with pytest.raises(TypeError, match="the name of a tensor"):
            run(Job(axpy, {}, [Vertex(name="Axpy<half>", fields={"a": value})]))
    with pytest.raises(InputError, match="either"):
        run(Job(axpy, {}, [Vertex("entry", name="Axpy<half>")]))


@pytest.mark.parametrize(("value", "verdict"), [(0, "agreed"), (1, "differed")])
def test_twins_are_compared(tmp_path, value, verdict):
    sources = [tmp_path / "clear.cpp", tmp_path / "clear.S"]
    for path, text in zip(sources, [CLEAR, CLEAR_ASSEMBLY], strict=True):
        path.write_text(text)
    job = Job(
        assemble(*sources, defines={"VALUE": value}), {"x": np.int32(7)}, [Vertex(name="Clear", fields={"x": "x"})]
    )
    for report in [twin(job), twin_sources(tmp_path, defines={"VALUE": value})]:
        assert [(each.name, each.verdict) for each in report.vertices] == [("Clear", verdict)]
        assert report.is_clean == (verdict == "agreed")


def test_a_report_counts_discarded_inputs_and_names_unmatched_hints(tmp_path):
    (tmp_path / "clear.cpp").write_text(CLEAR)
    (tmp_path / "clear.S").write_text(CLEAR_ASSEMBLY)
    hints = tmp_path / "hints.toml"
    hints.write_text("[[hint]]\nname = ['Clear', 'Claer']\nfields.x = 0\nlargest = 1")
    report = twin_sources(tmp_path, hints=hints, defines={"VALUE": 0})
    assert report.unmatched_hints == ["Claer"]
    assert report.vertices[0].discarded == {"its C++ changed nothing": 12}
