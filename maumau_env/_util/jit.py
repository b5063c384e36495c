"""The one place that talks to Numba."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Generic, NoReturn, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.extending import register_jitable

from .fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime an array costs no reference counting, which threads would contend for.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    The function releases the GIL, checks no index and cannot allocate arrays.
    """
    return cast(Function, _dispatcher(function, _OPTIONS))


class Direct(Generic[Function]):
    """As `compiled`, for a function so short that the call is most of its cost. Use its `call`.

    It trusts that every call has arguments of the first one's types, and by default keeps the GIL.
    """

    def __init__(self, function: Function, nogil: bool = False) -> None:
        self._dispatcher = _dispatcher(function, _OPTIONS | {"nogil": nogil})
        self.call = cast(Function, _refuse if numba.config.DISABLE_JIT else self._first_call)

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


def inlined(function: Function) -> Function:
    """Let compiled code call a function, which then becomes a part of its caller."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def _dispatcher(function: Function, options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:
        return _refuse
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _DiskCache(function, options)
    return dispatcher


def _refuse(*_: object) -> NoReturn:
    raise ValueError("maumau runs only as compiled code. Unset NUMBA_DISABLE_JIT.")


class _DiskCache(NullCache):  # type: ignore[misc]
    """Numba's own misses a change in another file, and fails on a damaged file or a full disk."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function, self._name, self._options = function, function.__qualname__, options

    def _files(self, signature: Any, codegen: Any) -> Any:
        """Raises if neither the install nor the user's cache folder is writable."""
        digest = fingerprint(self._function, signature, self._options, codegen.magic_tuple())
        self._function.__qualname__ = f"{self._name}_{digest}"  # Numba names its files after it.
        return FunctionCache(self._function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            files = self._files(signature, context.codegen())
            if code := files.load_overload(signature, context):
                return code
        _explain_the_pause()
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(Exception):
            files = self._files(signature, code.codegen)
            files.flush()  # Saving reads the index first, which may be what was damaged.
            files.save_overload(signature, code)


@cache  # Once is enough.
def _explain_the_pause() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("maumau: compiling for this machine; later runs start at once.", file=sys.stderr)
