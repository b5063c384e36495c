"""The one place that talks to Numba."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime an array costs no reference counting, which threads would contend for.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    The function releases the GIL, checks no index and cannot allocate arrays.
    """
    # Numba's cache misses a change in another file, so the name carries the package's digest.
    function.__qualname__ += f"_{_package_digest(function.__module__.partition('.')[0])}"
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        dispatcher = numba.njit(**_OPTIONS)(function)
    _NOTICE.watched.add(dispatcher)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Let compiled code call a function, which then becomes a part of its caller."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


@cache
def _package_digest(package: str) -> str:
    digest = hashlib.sha256()
    for folder in getattr(sys.modules.get(package), "__path__", ()):
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal, once, why the program pauses."""

    def __init__(self) -> None:
        self.watched: set[object] = set()
        self.shown = False

    def on_start(self, compiling: Any) -> None:
        if self.shown or compiling.data["dispatcher"] not in self.watched:
            return
        self.shown = True
        if sys.stderr is not None and sys.stderr.isatty():
            print("maumau: compiling for this machine; later runs start at once.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        """Numba requires this method; the end of a compile needs no message."""


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
