"""A digest of all that goes into a function's machine code, and of nothing else."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("numpy", "numba", "llvmlite", "math")


def fingerprint(*things: Any) -> str:
    text = "\n".join(_facts(things, {}, set()))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _facts(thing: Any, scope: dict[str, Any], seen: set[Any]) -> Iterator[str]:
    """A function's bytecode, and through its names every function and constant that it uses."""
    thing = getattr(thing, "py_func", None) or getattr(thing, "_defn", thing)  # Numba's wrappers.
    if isinstance(thing, FunctionType):
        if thing not in seen and not thing.__module__.startswith(_LIBRARIES):
            seen.add(thing)
            cells = tuple(cell.cell_contents for cell in thing.__closure__ or ())
            yield from _facts((thing.__code__, thing.__defaults__, cells), thing.__globals__, seen)
    elif isinstance(thing, CodeType):
        yield f"{thing.co_code.hex()} {thing.co_names}"
        yield from _facts((thing.co_consts, *_named(thing, scope)), scope, seen)
    elif isinstance(thing, tuple):
        yield f"{len(thing)} {getattr(thing, '_fields', '')}"
        for part in thing:
            yield from _facts(part, scope, seen)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype} {thing.shape} {thing.tobytes().hex()}"
    elif not isinstance(thing, ModuleType):  # The fields are those of a named tuple's type.
        yield f"{thing!r} {getattr(thing, '_fields', '')} {getattr(thing, 'fields', '')}"


def _named(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    for name in code.co_names:
        yield (found := scope.get(name))
        if isinstance(found, ModuleType) and not found.__name__.startswith(_LIBRARIES):
            yield from (vars(found).get(attribute) for attribute in code.co_names)
