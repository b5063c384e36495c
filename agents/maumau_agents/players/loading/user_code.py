"""Finding a bot in the user's Python code."""

import hashlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

MAX_BOT_BYTES = 2**24

_PACKAGE = str(Path(__file__).parents[2])
_IMPORTING = threading.RLock()  # `sys.path` and `sys.modules` are shared by all threads.


def read_source(path: Path, limit: int = MAX_BOT_BYTES) -> bytes:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise ValueError(f"{path} is larger than the limit of {limit // 2**20:,} MB.")
    return path.read_bytes()


def from_source(source: bytes, path: Path, name: str) -> Any:
    """Run a file's text anew and take `name` from it, or else its one bot. It need not exist here.

    It can import the modules beside it. They are forgotten afterwards, so that each of two
    folders can have its own `bot.py` and `helpers.py`.
    """
    module = ModuleType(f"maumau_bot_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    with _importing_from(path.parent):
        known = set(sys.modules)
        sys.modules[module.__name__] = module  # `dataclass` looks a class's module up there.
        try:
            exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
        finally:
            new = set(sys.modules) - known
            local = {top for top in new if _lies_in(path.parent, sys.modules[top])}
            for each in new:
                if each.partition(".")[0] in local:
                    del sys.modules[each]
    if not name:
        return _only_bot(module, path.name)
    try:
        return attrgetter(name)(module)
    except AttributeError:  # Its message would give the module's made-up name.
        raise AttributeError(f"{path.name} has no attribute {name!r}") from None


def _only_bot(module: ModuleType, file: str) -> Any:
    """Its `agent`, or else the only public function or class that it defines."""
    if not isinstance(agent := vars(module).get("agent", module), ModuleType):
        return agent
    defined = {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and (inspect.isclass(value) or inspect.isroutine(value))
        and getattr(value, "__module__", None) == module.__name__
    }
    if len(bots := set(defined.values())) == 1:
        return bots.pop()
    found = ", ".join(defined) or "no public function or class"
    raise ValueError(f"{file} defines {found}. Call the bot `agent`, or name it: {file}:NAME")


def from_module(module: str, name: str) -> Any:
    """Import as `python -m` would: from the current folder too."""
    with _importing_from(Path.cwd()):
        return attrgetter(name)(importlib.import_module(module))


def module_exists(module: str) -> bool:
    with _importing_from(Path.cwd()):
        top = module.partition(".")[0]
        return top in sys.modules or importlib.util.find_spec(top) is not None


def describe(error: BaseException) -> str:
    """An error in one line, with the deepest place in the user's own code that it came through."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_PACKAGE, "<frozen"))
    ]
    libraries = (sys.prefix, sys.base_prefix)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error!s:.300}".rstrip(": .") + place


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    with _IMPORTING:
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path.remove(str(folder))


def _lies_in(folder: Path, module: object) -> bool:
    names = getattr(module, "__dict__", {})
    places = names.get("__path__") or [names.get("__file__") or ""]
    return any(Path(place).parent == folder for place in places)
