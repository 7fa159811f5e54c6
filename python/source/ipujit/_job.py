"""Descriptions of what to run. They are plain data, which is read and checked each time that it is run."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._native import Field, Program
from ._steps import Step
from ._values import Description


@dataclass(frozen=True, eq=False)
class Buffer(Description):
    """A tensor, with more to say than an array can."""

    data: ArrayLike | None = None
    """With none it holds zeros, which the sanitizer treats as undefined."""
    _: KW_ONLY
    dtype: DTypeLike | None = None
    """The type to convert to: NumPy's, or a name from job files such as `"f16"`."""
    shape: int | Sequence[int] | None = None
    expect: ArrayLike | None = None
    """What it must hold after the last step. It gives the type and shape if nothing else does."""
    atol: float = 0
    rtol: float = 0
    ulps: int = 0
    """An element passes if it is within `atol + rtol * abs(expected)`, or within `ulps`."""
    address: int | None = None
    align: int | None = None
    """The address is a multiple of this and of nothing larger, so a kernel that assumes more faults."""
    region: Literal[0, 1] | None = None
    sharded: bool | Sequence[int] = False
    """Whether it is split among the tiles along its first axis, or how much of that each holds."""
    tiles: Sequence[int] | None = None
    """The only tiles that hold its shards or copies."""
    symbol: str | None = None
    """A name by which code can use its address."""


@dataclass(frozen=True, eq=False)
class Vertex(Description):
    """One launch: of a global code symbol with its `kind` and `state`, or of a C++ class with its `fields`."""

    entry: str | None = None
    kind: Literal["worker", "multi", "supervisor"] | None = None
    state: Sequence[Field | np.generic] = ()
    """Laid out like a C struct. A number is a NumPy scalar, whose type gives its size."""
    _: KW_ONLY
    name: str | None = None
    """The name of a C++ class, such as `"demo::Scale<float>"`."""
    fields: Mapping[str, str | Sequence[str] | ArrayLike] = field(default_factory=dict)
    """For each field of that class: a tensor or slice such as `"x[1:]"`, a number, or a list of either."""
    registers: Mapping[str, Field | np.generic] = field(default_factory=dict)
    """Values for registers such as `"m2"`, for a routine that takes its arguments there."""
    tiles: Sequence[int] | None = None
    """The only tiles that it runs on."""
    lockstep: bool = False
    """It has no effect: contexts always run in the hardware's order."""


@dataclass(frozen=True, eq=False)
class Job(Description):
    """A program with its tensors, and the vertices to run on them in order."""

    program: Program
    tensors: Mapping[str, ArrayLike | Buffer] = field(default_factory=dict)
    vertices: Sequence[Vertex] = ()
    _: KW_ONLY
    steps: Sequence[Step] = ()
    """What runs after the `vertices`."""
    structs: Mapping[str, Sequence[Field | np.generic]] = field(default_factory=dict)
    """Structs that fields can point to, such as tables of pointers."""
    apart: Sequence[Sequence[str]] = ()
    """Groups of tensors that must not share a memory element."""
    tiles: int = 1
    barrier_cycles: int | None = None
    """The modelled cost of the barrier before each exchange."""
    float_modes: Sequence[str] = ()
    seed: int | None = None
    """Seeds the random generator of each worker of each tile."""
