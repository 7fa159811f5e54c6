"""The exceptions, and what they, the sanitizer and the debugger report."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, repr=False)
class Finding:
    """A fault, or a mistake that the sanitizer found. It prints with its source snippet."""

    kind: str
    """The class of problem, such as `misaligned` or `race`. Later releases may add more."""
    message: str
    """What happened, in one line."""
    file: str | None
    line: int | None
    worker: int | None
    """The worker that ran the instruction, or `None` for the supervisor."""
    tile: int
    """The first tile on which it happened."""
    address: int | None
    tensor: str | None
    """The tensor that holds `address`, or is nearest to it."""
    element: int | None
    """The row-major index of `address` in the tile's part of that tensor. It may lie outside."""
    count: int
    """How often it happened."""
    placement: int | None
    """The numbered layout under which it first happened, if not the usual one."""
    notes: tuple[str, ...]
    """Where bad data came from, and other context."""
    _text: str
    dropped: bool = False
    """Whether it is arithmetic whose result nothing used, which matters only if floating-point traps are on."""

    def __repr__(self) -> str:
        # The same as `str`, so that a failed assertion shows the snippet.
        return self._text


@dataclass(frozen=True)
class Position:
    """Where a `Debugger` stands: before a bundle, or at the end of the run."""

    step: int
    """How many bundles have run, over all contexts."""
    worker: int | None
    """The current worker, or `None` for the supervisor."""
    file: str | None
    line: int | None
    """The line of its next instruction, unless it is not running."""
    points: list[int]
    """The numbers of the breakpoints and watchpoints that it has stopped for."""
    is_at_end: bool


class Error(Exception):
    """Anything that ipujit reports. It prints in the style of rustc, with source snippets."""

    findings: Sequence[Finding] = ()
    """What `sanitize` had found when this ended its run."""
    trace: str = ""
    """What `trace` had written."""


class InputError(Error, ValueError):
    """A source, job or array is wrong, or a file cannot be read."""


class Fault(Error):
    """The kernel did something that the tile refuses, or passed the step limit."""

    details: Finding


class Mismatch(Error, AssertionError):
    """A tensor does not hold what the job expects."""
