"""Test Graphcore IPU kernels against NumPy on an emulated tile.

`assemble` a program once. Describe a `Job` on it, with NumPy arrays and vertices, or name a job file.
`run` gives a `Machine` to read arrays and cycles from, and `sanitize` gives the kernel's mistakes.
"""

from ._cpp import ClassField, Comparison, TwinReport, VertexClass, offer_compiler
from ._errors import Error, Fault, Finding, InputError, Mismatch, Position
from ._job import Buffer, Job, Vertex
from ._native import (
    Debugger,
    Field,
    Machine,
    Profile,
    Program,
    __version__,
    assemble,
    debug,
    profile,
    ptr,
    run,
    sanitize,
    span,
    symbol,
    trace,
    twin,
    twin_sources,
    vector_list,
    verify,
)
from ._save import save
from ._steps import Copy, Execute, If, Repeat, While

__all__ = [
    "Buffer",
    "ClassField",
    "Comparison",
    "Copy",
    "Debugger",
    "Error",
    "Execute",
    "Fault",
    "Field",
    "Finding",
    "If",
    "InputError",
    "Job",
    "Machine",
    "Mismatch",
    "Position",
    "Profile",
    "Program",
    "Repeat",
    "TwinReport",
    "Vertex",
    "VertexClass",
    "While",
    "__version__",
    "assemble",
    "debug",
    "profile",
    "ptr",
    "run",
    "sanitize",
    "save",
    "span",
    "symbol",
    "trace",
    "twin",
    "twin_sources",
    "vector_list",
    "verify",
]

offer_compiler()
