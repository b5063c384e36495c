"""The decorators that compile a function with Numba."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar, cast

import numba
from numba.core.event import Listener, register
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime an array costs no reference counting, which threads would contend for.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_GAME = Path(__file__).parents[1]
_CONSTANTS = "cards", "events", "observation", "rules", "state"  # Which compiled code reads.


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    The function releases the GIL, checks no index and cannot allocate arrays.

    Example:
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


def inlined(function: Function) -> Function:
    """Let compiled code call a function, which then becomes a part of its caller.

    Python can still call it, and runs it uncompiled.

    Example:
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
    # Numba's cache misses a change in another file, but names its files after the function.
    digest = _digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{digest}"
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # With nowhere to write, each process compiles anew.
        dispatcher.enable_caching()
    return dispatcher


@cache
def _digest(folder: Path) -> str:
    """Of the compiled sources of the game, and of the package or the scripts in this folder."""
    if (folder.parent / "__init__.py").exists():
        return _digest(folder.parent)
    digest = hashlib.sha256(b"" if folder == _GAME else _digest(_GAME).encode())
    for file in sorted(folder.glob("**/*.py" if (folder / "__init__.py").exists() else "*.py")):
        source = file.read_bytes()
        if file.stem in _CONSTANTS or re.search(rb"@compiled|@inlined|numba", source):
            digest.update(source)
    return digest.hexdigest()[:12]


class _CompileNotice(Listener):  # type: ignore[misc]
    """Tells a terminal, once, why it waits. Numba reports only what its cache does not hold."""

    told = False

    def on_start(self, event: Any) -> None:
        ours = event.data["dispatcher"].py_func.__module__.startswith("maumau_")
        if ours and not self.told and sys.stderr is not None and sys.stderr.isatty():
            print("maumau: compiling for this machine; later runs start at once.", file=sys.stderr)
            self.told = True

    def on_end(self, event: Any) -> None:
        pass


register("numba:compile", _CompileNotice())


def _refuse(*_: object) -> NoReturn:
    raise ValueError("maumau runs only as compiled code. Unset NUMBA_DISABLE_JIT.")
