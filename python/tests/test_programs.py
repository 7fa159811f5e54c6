"""Assembling, and the dumps of a program."""

import json

import pytest

from ipujit import Buffer, InputError, Job, Vertex, assemble, ptr, run

STORE = """
.globl store
store:
  ld32 $m0, $mvertex_base, 0
  setzi $m1, VALUE
  st32 $m1, $m0, 0
  exitz $mzero
"""


def stored(program, engine):
    job = Job(program, {"y": Buffer(dtype="u32", shape=())}, [Vertex("store", "worker", [ptr("y")])])
    return run(job, engine=engine)["y"]


@pytest.mark.parametrize(("value", "meaning"), [(7, 7), ("(2 + 3)", 5), (True, 1)])
def test_definitions_reach_the_preprocessor(engine, value, meaning):
    assert stored(assemble(text=STORE, defines={"VALUE": value}), engine) == meaning


def test_includes_and_libraries_are_searched(engine, tmp_path):
    headers, library = tmp_path / "en tête", tmp_path / "library"
    headers.mkdir()
    library.mkdir()
    (headers / "value.h").write_text("#define VALUE 11\n")
    (library / "store.S").write_text('#include "value.h"' + STORE)
    assert stored(assemble(str(library / "store.S"), include=[headers]), engine) == 11
    assert stored(assemble(library=[library], entries=["store"], include=[str(headers)]), engine) == 11


def test_the_architecture_decides_what_assembles():
    source = ".globl fp8\nfp8:\n  f8v4tof16 $a0:1, $a2\n  exitz $mzero\n"
    assert assemble(text=source, arch="ipu21").entries == ["fp8"]
    with pytest.raises(InputError, match="ipu21"):
        assemble(text=source)


def test_an_error_names_its_cause():
    with pytest.raises(InputError, match=r"(?s)kernel\.S:2.*f32mull \$a0.*did you mean"):
        assemble(text="nop\nf32mull $a0, $a0, $a0\n")
    with pytest.raises(InputError, match=r"absent\.S"):
        assemble("absent.S")
    with pytest.raises(InputError, match="nothing to assemble"):
        assemble()
    with pytest.raises(InputError, match="give source text as `text=`"):
        assemble(STORE)
    with pytest.raises(TypeError, match="a string or an integer"):
        assemble(text=STORE, defines={"VALUE": None})


def test_a_warning_is_pythons_and_points_to_the_caller():
    with pytest.warns(UserWarning, match="untested") as caught:
        assemble(text='.warning "untested"\n')
    assert [warning.filename for warning in caught] == [__file__]


def test_dumps(program):
    assert "scale.S:16" in program.dump("scale")
    assert "copy_state" in program.dump()
    assert "copy_state" not in program.dump("scale")
    assert "scale" in str(json.loads(program.dump("scale", format="json")))
    assert "f32mul" in program.dump(stage="asm")
    assert "fmul" in program.dump("scale", stage="clif")
    with pytest.raises(InputError, match="did you mean `scale`"):
        program.dump("scael")
