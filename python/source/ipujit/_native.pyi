from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

from ._cpp import TwinReport, VertexClass
from ._errors import Error, Finding, Position
from ._job import Buffer, Job
from ._steps import Step

__all__ = [
    "Debugger",
    "Field",
    "Machine",
    "Profile",
    "Program",
    "__version__",
    "_contents",
    "assemble",
    "debug",
    "profile",
    "ptr",
    "run",
    "sanitize",
    "span",
    "symbol",
    "trace",
    "twin",
    "twin_sources",
    "vector_list",
    "verify",
]
__version__: str

_Path: TypeAlias = str | PathLike[str]
_Recipe: TypeAlias = tuple[str, tuple[Any, ...], dict[str, Any]]
_Motion: TypeAlias = Literal[
    "continue", "step", "next", "finish", "reverse-continue", "reverse-step", "reverse-next", "reverse-finish"
]

@final
class Program:
    @property
    def _recipe(self) -> _Recipe: ...
    @property
    def _fingerprint(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __copy__(self) -> Program: ...
    def __deepcopy__(self, _memo: object) -> Program: ...
    @property
    def entries(self) -> list[str]: ...
    @property
    def vertices(self) -> list[VertexClass]: ...
    def dump(
        self,
        entry: str | None = None,
        *,
        stage: Literal["asm", "ir", "plan", "clif", "host"] = "ir",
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
class Field:
    @property
    def _recipe(self) -> _Recipe: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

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
    def save(self, folder: _Path) -> None: ...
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
    worst_placements: bool = False,
    over_read: int | None = None,
    allow: Sequence[tuple[str, int | str]] = ...,
    dropped_arithmetic: bool | None = None,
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
def verify(
    job: Job | Machine | _Path,
    *,
    placement: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
) -> Machine: ...
def trace(
    job: Job | Machine | _Path,
    *,
    workers: Sequence[int] = ...,
    supervisor: bool = False,
    lines: Sequence[int | str] = ...,
    start: int = 0,
    stop: int | None = None,
    tile: int = 0,
    placement: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
) -> str: ...

@final
class Profile:
    @property
    def steps(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def error(self) -> Error | None: ...
    def to_dict(self) -> dict[str, Any]: ...
    def to_html(self, title: str = "profile") -> str: ...
    def _repr_html_(self) -> str: ...

def profile(
    job: Job | Machine | _Path,
    *,
    tile: int = 0,
    placement: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
) -> Profile: ...

@final
class Debugger:
    @property
    def position(self) -> Position: ...
    @property
    def ending(self) -> Error | None: ...
    def execute(self, command: str) -> str: ...
    def break_at(self, place: int | str) -> int: ...
    def watch(self, expression: str) -> int: ...
    def delete(self, number: int) -> None: ...
    def go(self, motion: _Motion = "continue") -> Position: ...
    def go_to(self, step: int) -> Position: ...
    def select(self, worker: int | None) -> Position: ...
    def __getitem__(self, expression: str, /) -> NDArray[Any]: ...

def debug(
    job: Job | Machine | _Path,
    *,
    tile: int = 0,
    placement: int | None = None,
    max_steps: int | None = None,
    max_trips: int | None = None,
    threads: int | None = None,
) -> Debugger: ...
def _contents(buffer: Buffer) -> tuple[str, list[int], NDArray[Any] | None, NDArray[Any] | None]: ...
