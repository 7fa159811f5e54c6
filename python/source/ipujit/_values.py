"""Lets descriptions compare by their contents, and native objects cross to another process."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError

_MOST_REMEMBERED = 16
_programs: dict[str, _native.Program] = {}


def same(left: object, right: object) -> bool:
    """Whether two parts of a description are alike. NumPy's values must agree in type, shape and bits."""
    if left is right:
        return True
    if isinstance(left, np.ndarray | np.generic) or isinstance(right, np.ndarray | np.generic):
        x, y = np.asarray(left), np.asarray(right)
        masks = [np.ma.getmaskarray(np.asanyarray(each)).tobytes() for each in (left, right)]
        return (x.dtype, x.shape, masks[0]) == (y.dtype, y.shape, masks[1]) and x.tobytes() == y.tobytes()
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return same(list(left.items()), list(right.items()))
    if isinstance(left, Sequence) and isinstance(right, Sequence) and not isinstance(left, str | bytes):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right)


def _part(description: object, name: str) -> object:
    """The order of tensors decides their addresses, but that of registers or of fields means nothing."""
    part = getattr(description, name)
    return sorted(part.items(), key=lambda item: item[0]) if isinstance(part, Mapping) and name != "tensors" else part


class Description:
    """The base of dataclasses that may hold arrays."""

    def __eq__(self: Any, other: object) -> bool:
        described = fields(self)
        if type(other) is not type(self):
            return NotImplemented
        return all(same(_part(self, each.name), _part(other, each.name)) for each in described)

    def __hash__(self: Any) -> int:
        # Lists and arrays can change, so only the names take part.
        values = (getattr(self, name, None) for name in ("entry", "name", "symbol"))
        return hash(tuple(value for value in values if isinstance(value, str)))


def remake(function: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Calls the function that made a pickled object."""
    return getattr(_native, function)(*arguments, **keywords)


def remake_program(recipe: tuple[str, Sequence[Any], Mapping[str, Any]], fingerprint: int) -> _native.Program:
    """Assembles a pickled program, once in each process, so that the jobs of a sweep share its compiled code."""
    key = repr((recipe, fingerprint))
    if key not in _programs:
        program = remake(*recipe)
        if program._fingerprint != fingerprint:
            raise InputError("error: the sources of this program have changed since it was pickled")
        if len(_programs) >= _MOST_REMEMBERED:
            _programs.clear()
        _programs[key] = program
    return _programs[key]
