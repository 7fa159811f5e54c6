"""What is reported of C++ vertices, and where their compiler is."""

import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from ._errors import Error, Finding


@dataclass(frozen=True)
class ClassField:
    """A field of a `VertexClass`."""

    name: str
    offset: int
    type: str
    """As C++ would write it, with the vector layout that it resolves to."""


@dataclass(frozen=True)
class VertexClass:
    """A vertex that can be called by name."""

    name: str
    kind: Literal["worker", "multi", "supervisor"]
    entry: str
    """The symbol that its assembly has, or would have."""
    has_assembly: bool
    is_external: bool
    """Whether its assembly runs, and not its C++."""
    bytes: int
    fields: list[ClassField]
    constraints: list[str]


@dataclass(frozen=True)
class Comparison:
    """One vertex, compared with its twin."""

    name: str
    verdict: Literal["agreed", "differed", "not-exercised"]
    reason: str
    inputs: int
    """The inputs on which they agreed."""
    exact: bool
    """Whether they agreed on those with no need of a tolerance."""
    portable: bool
    """Whether the C++ was compiled without `__IPU__`. Otherwise it may share builtins and their mistakes."""
    job: Path | None
    """The job that shows the difference, if one was saved."""
    findings: list[Finding]
    """What the sanitizer found in the assembly."""
    error: Error | None
    """The difference or the fault in full."""
    discarded: dict[str, int] = field(default_factory=dict)
    """How many other inputs showed nothing, for each cause."""


@dataclass(frozen=True)
class TwinReport:
    """The result of `twin` or `twin_sources`."""

    vertices: list[Comparison]
    errors: list[Error]
    """The sources that could not be used."""
    is_clean: bool
    """Whether some vertex agreed, and there is no difference, finding or unusable source."""
    unmatched_hints: list[str] = field(default_factory=list)
    """The patterns in the hints that match no class of the sources."""


def offer_compiler() -> None:
    """Names the compiler of the `cpp` extra, which is on the PATH only while its environment is active."""
    package = find_spec("ziglang")
    if package and package.origin:
        os.environ.setdefault("IPUJIT_CLANG", str(Path(package.origin).with_name("zig")))
