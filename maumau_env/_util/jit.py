"""The decorators that compile a function with Numba."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar, cast

import numba
from numba.core.event import Listener, register
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime an array costs no reference counting, which threads would contend for.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_PACKAGES = "maumau_env", "maumau_agents"
_COMPILES = re.compile(rb"@compiled|@inlined|Direct\b|(from|import) numba")
# The other files whose constants compiled code reads.
_CONSTANTS = "cards.py", "events.py", "observation.py", "rules.py", "_engine/state.py"


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, at its first call in each process.

    The function releases the GIL, checks no index and cannot allocate arrays.

    Examples:
        >>> @compiled
        ... def hand_size(cards):
        ...     return count_bits(cards)
        >>> hand_size(0b1011)
        3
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


class CFunction:
    """As `compiled`, for a function that C calls. It takes a pointer and returns one, as ints."""

    def __init__(self, function: Callable[[int], int]) -> None:
        self._dispatcher = _dispatcher(function, _OPTIONS | {"no_cfunc_wrapper": False})

    @cached_property
    def address(self) -> int:
        if numba.config.DISABLE_JIT:
            _refuse()
        result = self._dispatcher.get_compile_result(numba.int64(numba.int64))
        return int(numba.types.CompileResultWAP(result).address)


def inlined(function: Function) -> Function:
    """Let compiled code call a function, which then becomes a part of its caller.

    Python can still call it, and runs it uncompiled.

    Examples:
        >>> @inlined
        ... def is_jack(card):
        ...     return card % 8 == JACK
        >>> is_jack(4)
        True
    """
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def _dispatcher(function: Function, options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:
        return _refuse
    dispatcher = numba.njit(**options)(function)
    # Machine code holds the values of globals, and a user's may come from anywhere.
    if (package := _package_of(function)) in _PACKAGES:
        # Numba's cache misses a change in another file, but names its files after the function.
        function.__qualname__ += f"_{_digest(package)}"
        with suppress(RuntimeError):  # With nowhere to write, each process compiles anew.
            dispatcher.enable_caching()
    return dispatcher


def _package_of(function: Callable[..., Any]) -> str:
    return str(function.__module__).partition(".")[0]


@cache
def _digest(package: str) -> str:
    sources = [*_sources("maumau_env"), *_sources(package)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]


def _sources(package: str) -> list[Path]:
    """The files that go into a package's machine code."""
    folder = Path(sys.modules[package].__path__[0])
    constants = [folder / name for name in _CONSTANTS]
    files = sorted(folder.rglob("*.py"))
    return [file for file in files if file in constants or _COMPILES.search(file.read_bytes())]


class _CompileNotice(Listener):  # type: ignore[misc]
    """Tells a terminal, once, why it waits. Numba reports only what its cache does not hold."""

    told = False

    def on_start(self, event: Any) -> None:
        ours = _package_of(event.data["dispatcher"].py_func) in _PACKAGES
        if ours and not self.told and sys.stderr is not None and sys.stderr.isatty():
            print("maumau: compiling for this machine; later runs start at once.", file=sys.stderr)
            self.told = True

    def on_end(self, event: Any) -> None:
        pass


register("numba:compile", _CompileNotice())


def _refuse(*_: object) -> NoReturn:
    raise ValueError("maumau runs only as compiled code. Unset NUMBA_DISABLE_JIT.")
