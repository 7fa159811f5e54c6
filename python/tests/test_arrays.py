"""Arrays of every type and layout reach the tile and come back."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ipujit import Buffer, InputError, Job, Vertex, ptr, run, span

TYPES = {"f16": "f2", "f32": "f4", "u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4"}
LAYOUTS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "transposed": lambda a: a.transpose(1, 2, 0),
    "strided": lambda a: a[::-1, ::2, 1:],
    "broadcast": lambda a: np.broadcast_to(a[0, 1], (3, 4)),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1),
    "zero-dimensional": lambda a: a[1, 1, 1, ...],
    "scalar": lambda a: a[1, 1, 1],
    "empty": lambda a: a[:, :0],
}


@pytest.fixture
def load(program):
    return lambda tensor: run(Job(program, {"x": tensor}))["x"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", [*TYPES.values(), "b1"])
def test_an_array_comes_back_unchanged(load, code, order, layout):
    x = LAYOUTS[layout](np.arange(-5, 19).reshape(2, 3, 4).astype(order + code))
    assert_array_equal(load(x), x.astype(code), strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("code", ["<f4", ">f4", "<f8", ">f8", "<i8", ">u8", "<i2"])
def test_a_kernel_sees_converted_elements_in_row_major_order(program, engine, code, layout):
    x = LAYOUTS[layout](np.arange(24).reshape(2, 3, 4).astype(code))
    tensors = {"x": Buffer(x, dtype=np.float32), "y": Buffer(dtype="f32", shape=x.size)}
    job = Job(program, tensors, [Vertex("scale", "multi", [span("x"), ptr("y"), np.float32(3)])])
    assert run(job, engine=engine)["y"].tolist() == [3 * value for value in np.ravel(x).tolist()]


@pytest.mark.parametrize(("name", "code"), TYPES.items())
def test_a_type_has_its_job_file_name_and_numpys(load, name, code):
    for dtype in [name, code, ">" + code, np.dtype(code), np.dtype(code).type, np.dtype(code).name]:
        assert_array_equal(load(Buffer([1, 2], dtype=dtype)), np.array([1, 2], code), strict=True)


def test_floats_round_to_nearest_and_keep_their_bits(load):
    wide = np.random.default_rng(1).standard_normal(1000)
    assert_array_equal(load(Buffer(wide, dtype=np.float16)), wide.astype(np.float16), strict=True)
    every_half = np.arange(1 << 16, dtype=np.uint16)
    assert_array_equal(load(every_half.view(np.float16)).view(np.uint16), every_half)


@pytest.mark.parametrize(("data", "stored"), [(np.ones(3), "float64"), ([1, 2], "int64"), (1.5, "float64")])
def test_wide_types_ask_for_a_dtype(load, data, stored):
    with pytest.raises(InputError, match=f"(?s)holds {stored}.*give a `dtype`.*in tensor `x`"):
        load(data)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [([0, 256], "u8"), ([-1], "u32"), ([2**31], "i32"), (np.int16([200]), "i8"), ([0.5], "i32"), ([1e6], "f16")],
)
def test_a_value_that_does_not_fit_is_an_error(load, data, dtype):
    with pytest.raises(InputError, match=f"does not fit in {dtype}"):
        load(Buffer(data, dtype=dtype))


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (Buffer([2**70], dtype="u32"), "Python objects"),
        (None, "Python objects"),
        (np.ones(2, np.complex64), "not real numbers"),
        ("x.npy", "not real numbers"),
        (Buffer([1], dtype=float), "no type float64"),
        (Buffer([1], dtype="bf16"), "no type bf16"),
        (Buffer([[1], [1, 2]], dtype="u8"), "inhomogeneous"),
        (np.ma.masked_equal(np.int8([1, 2]), 2), "masked elements"),
        (Buffer(np.int8([1]), address=-1), "`address` cannot be -1"),
        (Buffer(shape=3), "both `dtype` and `shape`"),
        (Buffer(np.int8([1, 2]), shape=3), "has 3 elements, but there are 2"),
        (Buffer(np.int8([1, 2]), shape=(-1, 2)), r"\(-1, 2\) is no shape"),
        (Buffer(np.int8([1, 2]), expect=[1]), r"(?s)expects has shape \[1\].*the tensor is `x`"),
        (Buffer(np.int8([1]), region=2), "no region 2"),
        (np.broadcast_to(np.float32(1), 10**15), "larger than the limit"),
        (Buffer(dtype="f32", shape=(2**40, 2**40)), "larger than the limit"),
    ],
)
def test_a_bad_tensor_is_refused_with_its_cause(load, tensor, cause):
    with pytest.raises(InputError, match=cause):
        load(tensor)


def test_a_machine_copies_arrays_in_and_out(program):
    x = np.int16([1, 2])
    machine = run(Job(program, {"x": x, "y": x}))
    x[0] = machine["x"][1] = 9
    machine["y"] = [3.0, 4.0]
    assert {name: array.tolist() for name, array in dict(machine).items()} == {"x": [1, 2], "y": [3, 4]}
    with pytest.raises(InputError, match="does not fit in i16"):
        machine["y"] = [1, 40000]
    with pytest.raises(InputError, match=r"`y` is i16\[2\]"):
        machine["y"] = [1]
    assert "y" in machine
    assert "z" not in machine
    with pytest.raises(KeyError, match="z"):
        machine["z"]
