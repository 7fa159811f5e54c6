"""Each part of a job reaches the tile, and results come back."""

import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ipujit import Buffer, InputError, Job, Mismatch, Vertex, assemble, ptr, run, span, symbol, vector_list

X = np.arange(12, dtype=np.float32)
ADDRESS = 0x60000
DOUBLE = Vertex("scale", "multi", [span("x"), ptr("x"), np.float32(2)])


def state_bytes(program, engine, fields, size, x=None, **options):
    tensors = {"x": x or Buffer(X, address=ADDRESS), "out": Buffer(dtype="u32", shape=size // 4)}
    job = Job(program, tensors, [Vertex("copy_state", "worker", [span("out"), *fields])])
    return run(job, engine=engine, **options)["out"].tobytes()


def test_numbers_are_laid_out_as_in_c(program, engine):
    values = [1, -2, 0.5, True, 2.5, -3, 4, 2**32 - 1, -5]
    codes = "Bhe?fbHIi"
    expected = struct.pack("@" + codes, *values)
    fields = [np.dtype(code).type(value) for code, value in zip(codes, values, strict=True)]
    assert state_bytes(program, engine, fields, len(expected)) == expected


def test_addresses_are_encoded_as_poplar_does(program, engine):
    fields = [ptr("x", 1), span("x", 2), span("x", 0, 5, encoding="short_span")]
    fields += [ptr("x", encoding="scaled_ptr64"), ptr("x", 4, encoding="scaled_ptr128")]
    expected = struct.pack("<4I2H", ADDRESS + 4, ADDRESS + 8, 10, 5 << 20 | ADDRESS, ADDRESS // 8, ADDRESS // 16 + 1)
    assert state_bytes(program, engine, fields, 20) == expected
    assert repr(fields[2]) == "<ipujit.Field short_span x[0:][:5]>"


def test_symbols_and_vector_lists(program, engine):
    fields = [symbol("peek"), symbol("spin"), vector_list([span("x", 0, 2), span("x", 2), span("x", 4)], align=8)]
    peek, spin, base, table = struct.unpack("<4I", state_bytes(program, engine, fields, 16))
    assert spin - peek == 3 * 4
    assert (base & 0xFFFFFF, base >> 24, table >> 24) == (ADDRESS, 0, 3)
    with pytest.raises(InputError, match="must be a `span`"):
        vector_list([ptr("x")])


def test_a_struct_can_be_pointed_to(program, engine):
    vertex = Vertex("copy_indirect", "worker", [ptr("row"), ptr("y")])
    job = Job(program, {"x": X, "y": np.zeros(3, np.float32)}, [vertex], structs={"row": [span("x", 4, 3)]})
    assert run(job, engine=engine)["y"].tolist() == [4, 5, 6]


def test_placement_options_move_a_tensor(program, engine):
    def address(x, **options):
        return int.from_bytes(state_bytes(program, engine, [ptr("x")], 4, x, **options), "little")

    assert address(Buffer(X, align=4)) % 8 == 4
    assert address(Buffer(X, region=0)) < 0x80000 <= address(Buffer(X, region=1))
    assert address(Buffer(X), placement=1) != address(Buffer(X), placement=2)
    with pytest.raises(InputError, match="unknown tensor `z`"):
        run(Job(program, {"x": X}, apart=[["x", "z"]]))


@pytest.mark.parametrize("number", [8, 0.5, np.int64(8), np.float64(0.5), np.uint32([1]), "x"])
def test_a_number_without_a_tile_type_is_no_field(program, number):
    with pytest.raises(TypeError, match=r"is no field.*numpy\.uint32"):
        run(Job(program, {}, [Vertex("peek", "worker", [number])]))


def test_a_wrong_argument_is_named(program):
    with pytest.raises(TypeError, match="a `Job` or the path of a job file"):
        run(program)
    with pytest.raises(TypeError, match="in `vertices`"):
        run(Job(program, {"x": X}, DOUBLE))
    with pytest.raises(InputError, match="expected one of: auto, jit, interp"):
        run(Job(program), engine="fast")
    with pytest.raises(InputError, match="an encoding for `span`"):
        ptr("x", encoding="short_span")


@pytest.mark.parametrize(("enough", "too_little"), [({"atol": 1}, {"atol": 0.9}), ({"rtol": 0.01}, {"rtol": 0.009})])
def test_tolerances(program, enough, too_little):
    run(Job(program, {"x": Buffer(np.float32(101), expect=100, **enough)}))
    with pytest.raises(Mismatch, match=r"is 101\.0, not 100\.0"):
        run(Job(program, {"x": Buffer(np.float32(101), expect=100, **too_little)}))


def test_a_tolerance_in_ulps(program):
    x = Buffer(np.float16(1 + 2 / 1024), expect=1, ulps=2)
    run(Job(program, {"x": x}))
    with pytest.raises(Mismatch):
        run(Job(program, {"x": replace(x, ulps=1)}))


def test_the_seed_decides_random_numbers(program, engine):
    def draw(seed):
        job = Job(program, {"y": np.uint32(0)}, [Vertex("draw", "worker", [ptr("y")])], seed=seed)
        return run(job, engine=engine)["y"]

    assert draw(1) == draw(1) != draw(2)


def test_counters_carry_over_to_later_launches(program, engine):
    peek = Vertex("peek", "worker", [ptr("x")])
    machine = run(Job(program, {"x": X}, [peek]), engine=engine)
    assert (machine.steps, sorted(machine.worker_cycles)) == (3, [0, 0, 0, 0, 0, 3 * 6])
    cycles = machine.cycles
    machine.launch(replace(peek, lockstep=True))
    assert machine.steps == 6
    assert machine.cycles > cycles >= 3 * 6


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_data_moves_between_tiles(program, engine, threads):
    x = X.reshape(4, 3)
    machine = run(Job(program, {"x": Buffer(x, sharded=True)}, [DOUBLE], tiles=4), engine=engine, threads=threads)
    machine["x"] = np.roll(machine["x"], 1, axis=0)
    machine.launch(DOUBLE)
    assert_array_equal(machine["x"], np.roll(x, 1, axis=0) * 4)


def test_threads_share_a_program(program, engine):
    def double(value):
        return run(Job(program, {"x": np.float32(value)}, [DOUBLE]), engine=engine)["x"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(double, range(50))) == list(range(0, 100, 2))


def test_a_job_file(root, engine, tmp_path):
    np.save(tmp_path / "x.npy", X)
    path = tmp_path / "job.toml"
    path.write_text(f"""
        sources = ['{root}/examples/scale.S']
        tensors.x.file = "x.npy"
        vertex = [{{ entry = "scale", kind = "multi", state = [{{ span = "x" }}, {{ ptr = "x" }}, {{ f32 = 3 }}] }}]
    """)
    assert_array_equal(run(path, engine=engine)["x"], X * 3)
    path.write_text("tile = 2")
    with pytest.raises(InputError, match=r"(?s)job\.toml:1.*did you mean `tiles`"):
        run(str(path))


def test_a_routine_takes_registers_and_names_a_tensor(engine):
    text = """
    .extern base
    .globl f
    f: setzi $m0, base; ld32 $m0, $m0, 0; add $m0, $m0, $m3; st32 $m0, $m2, 0; exitz $mzero
    """
    tensors = {"x": Buffer(np.int32([50]), symbol="base"), "y": np.int32([0])}
    routine = Vertex("f", "worker", registers={"m2": ptr("y"), "m3": np.int8(-8)})
    assert run(Job(assemble(text=text), tensors, [routine]), engine=engine)["y"] == [42]
