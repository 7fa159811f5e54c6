from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

from ._cpp import TwinReport, VertexClass
from ._errors import Finding
from ._job import Job
from ._steps import Step

__all__ = [
    "Field",
    "Machine",
    "Program",
    "__version__",
    "assemble",
    "ptr",
    "run",
    "sanitize",
    "span",
    "symbol",
    "twin",
    "twin_sources",
    "vector_list",
]
__version__: str

_Path: TypeAlias = str | PathLike[str]

@final
class Program:
    @property
    def entries(self) -> list[str]: ...
    @property
    def vertices(self) -> list[VertexClass]: ...
    def dump(
        self,
        entry: str | None = None,
        *,
        stage: Literal["asm", "ir", "clif", "host"] = "ir",
        format: Literal["text", "json", "dot"] = "text",
    ) -> str: ...

def assemble(
    *files: _Path,
    text: str | None = None,
    include: Sequence[_Path] = ...,
    defines: dict[str, Any] | None = None,
    library: Sequence[_Path] = ...,
    entries: Sequence[str] = ...,
    vertices: Sequence[str] = ...,
    arch: Literal["ipu2", "ipu21"] = "ipu2",
) -> Program: ...

@final
class Field: ...

def ptr(
    name: str, offset: int = 0, *, encoding: Literal["ptr", "scaled_ptr32", "scaled_ptr64", "scaled_ptr128"] = "ptr"
) -> Field: ...
def span(
    name: str, offset: int = 0, count: int | None = None, *, encoding: Literal["span", "short_span"] = "span"
) -> Field: ...
def symbol(name: str) -> Field: ...
def vector_list(spans: Sequence[Field], *, align: int | None = None) -> Field: ...

@final
class Machine:
    @property
    def steps(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def uncounted(self) -> list[str]: ...
    @property
    def worker_cycles(self) -> list[int]: ...
    def launch(self, vertex: Step) -> None: ...
    def keys(self) -> list[str]: ...
    def __getitem__(self, name: str, /) -> NDArray[Any]: ...
    def __setitem__(self, name: str, data: ArrayLike, /) -> None: ...
    def __iter__(self) -> Iterator[str]: ...

def run(
    job: Job | Machine | _Path,
    *,
    engine: Literal["auto", "jit", "interp"] = "auto",
    placement: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
    record: bool = False,
) -> Machine: ...
def sanitize(
    job: Job | Machine | _Path,
    *,
    placements: int = 0,
    over_read: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
) -> list[Finding]: ...
def twin(job: Job | _Path, *, max_steps: int | None = None, threads: int | None = None) -> TwinReport: ...
def twin_sources(
    *paths: _Path,
    names: Sequence[str] = ...,
    hints: _Path | None = None,
    out: _Path | None = None,
    include: Sequence[_Path] = ...,
    defines: dict[str, Any] | None = None,
    arch: Literal["ipu2", "ipu21"] = "ipu2",
) -> TwinReport: ...
