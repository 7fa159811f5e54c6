"""Test Graphcore IPU kernels against NumPy on an emulated tile.

`assemble` a program once. Describe a `Job` on it, with NumPy arrays and vertices, or name a job file.
`run` gives a `Machine` to read arrays and cycles from, and `sanitize` gives the kernel's mistakes.
"""

from ._cpp import ClassField, Comparison, TwinReport, VertexClass, offer_compiler
from ._errors import Error, Fault, Finding, InputError, Mismatch
from ._job import Buffer, Job, Vertex
from ._native import (
    Field,
    Machine,
    Program,
    __version__,
    assemble,
    ptr,
    run,
    sanitize,
    span,
    symbol,
    twin,
    twin_sources,
    vector_list,
)
from ._steps import Copy, Execute, If, Repeat, While

__all__ = [
    "Buffer",
    "ClassField",
    "Comparison",
    "Copy",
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
    "Program",
    "Repeat",
    "TwinReport",
    "Vertex",
    "VertexClass",
    "While",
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

offer_compiler()
