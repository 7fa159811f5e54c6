"""The steps of a whole program. Every tile finishes a step before any begins the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, TypeAlias

from ._values import Description

if TYPE_CHECKING:
    from ._job import Vertex


@dataclass(frozen=True, eq=False)
class Execute(Description):
    """A compute set. The worker vertices of a tile run side by side."""

    vertices: Sequence[Vertex]
    _: KW_ONLY
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Copy(Description):
    """Copies from the first of each pair to the second. All reads come before all writes."""

    pairs: Sequence[tuple[str, str]]
    """Slices of whole tensors, such as `("u[:-1, -2]", "u[1:, 0]")`. The first is broadcast as in NumPy."""
    _: KW_ONLY
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Repeat(Description):
    """Goes through `steps` so many `times`."""

    times: int
    steps: Sequence[Step]


@dataclass(frozen=True, eq=False)
class If(Description):
    """Runs `steps` unless the `condition`, one integer or Boolean element such as `"flags[2]"`, is zero."""

    condition: str
    steps: Sequence[Step]
    otherwise: Sequence[Step] = ()
    _: KW_ONLY
    name: str | None = None


@dataclass(frozen=True, eq=False)
class While(Description):
    """Runs `before`, ends if the `condition` is zero, runs `steps`, and starts again."""

    condition: str
    steps: Sequence[Step]
    _: KW_ONLY
    before: Sequence[Step] = ()
    name: str | None = None


Step: TypeAlias = "Vertex | Execute | Copy | Repeat | If | While"
