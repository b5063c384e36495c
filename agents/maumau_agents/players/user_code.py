"""Finding a bot in the user's Python code."""

import codecs
import hashlib
import importlib.machinery
import importlib.util
import inspect
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

MAX_BOT_BYTES = 2**24

_IMPORTING = threading.RLock()  # `sys.path` and `sys.modules` are shared by all threads.
_MARK = "__maumau_imports__"  # In a bot's modules: the `_Imports` that they belong to.


def read_source(path: Path, limit: int = MAX_BOT_BYTES) -> bytes:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise ValueError(f"{path} is larger than the limit of {limit // 2**20:,} MB.")
    return path.read_bytes()


def refuse_utf16(source: bytes, path: Path) -> None:
    """Notepad's "Unicode" and PowerShell's `>` write it."""
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in source[:2]:
        raise ValueError(f"{path.name} is saved as UTF-16. Save it as UTF-8.")


def from_source(source: bytes, path: Path, name: str) -> Any:
    """Run a file's text anew and take `name` from it, or else its one bot. It need not exist here.

    It is an ordinary module, and so are those beside it, until another bot file needs the names.
    """
    refuse_utf16(source, path)
    imports, unique = _Imports(path.parent), f"maumau_bot_{hashlib.sha256(source).hexdigest()[:12]}"
    with _first_on_path(path.parent), imports.loading():
        module = ModuleType(path.stem if _is_free(path) else unique)
        vars(module).update({"__file__": str(path), _MARK: imports})
        sys.modules[module.__name__] = sys.modules[unique] = module
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    if not name:
        return _only_bot(module, path.name)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        raise AttributeError(f"{path.name} has no attribute {name!r}") from None


def from_module(module: str, name: str) -> Any:
    """Import as `python -m` would: from the current folder too."""
    with _first_on_path(Path.cwd()):
        found = attrgetter(name)(importlib.import_module(module))
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # For what it imports later.
    return found


def module_exists(module: str) -> bool:
    with _first_on_path(Path.cwd()):
        top = module.partition(".")[0]
        return top in sys.modules or importlib.util.find_spec(top) is not None


def import_switch(*functions: object) -> Callable[[], object]:
    """What to call before a bot's functions, so that they find their own folder's modules."""
    marks = (getattr(function, "__globals__", {}).get(_MARK) for function in functions)
    return next((imports.enter for imports in marks if imports), _do_nothing)


def _do_nothing() -> None:
    """Unlike a lambda, it can be pickled."""


class _Imports:
    """The modules that one run of a bot file has taken from its folder.

    Python has one table of modules, and two folders may each have a `bot.py` and a `helpers.py`.
    So the table holds those of one bot file at a time: in a bot's own process, always the same.
    """

    current: ClassVar["_Imports | None"] = None

    def __init__(self, folder: Path) -> None:
        self.is_loading, self._folder = False, folder
        self._modules: dict[str, ModuleType] = {}
        self._others: set[str] = set()
        # If the caller's program imports from there too, later modules may well be its own.
        ours = [str(self.current._folder)] if self.current else []
        places = Counter(sys.path) - Counter(ours)
        self._is_shared = any(Path(place).absolute() == folder for place in places)

    def __deepcopy__(self, memo: object) -> "_Imports":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Imports, (self._folder,)

    @contextmanager
    def loading(self) -> Iterator[None]:
        self.enter()
        self.is_loading = True
        try:
            yield
        finally:
            self.is_loading = False
            self._collect()

    def enter(self) -> None:
        with _IMPORTING:
            if _Imports.current is not self:
                _Imports.leave()
                _Imports.current, self._others = self, sys.modules.keys() - self._modules.keys()
                sys.modules.update(self._modules)
                sys.path.append(str(self._folder))  # Last, so that it hides nothing of ours.

    @classmethod
    def leave(cls) -> None:
        imports, cls.current = cls.current, None
        if imports:
            if imports.is_loading or not imports._is_shared:
                imports._collect()
            for name in imports._modules:
                sys.modules.pop(name, None)
            with suppress(ValueError):  # The bot may have changed the list.
                del sys.path[-1 - sys.path[::-1].index(str(imports._folder))]

    def _collect(self) -> None:
        new = sys.modules.keys() - self._others
        own = {name for name in new if self._holds(name)}
        self._modules = {name: sys.modules[name] for name in new if name.partition(".")[0] in own}
        for module in self._modules.values():
            getattr(module, "__dict__", {})[_MARK] = self

    def _holds(self, name: str) -> bool:
        names = getattr(sys.modules[name], "__dict__", {})
        places = names.get("__path__") or [names.get("__file__") or ""]
        beside = any(Path(place).parent == self._folder for place in places)
        return beside and not name.startswith("maumau_")


@contextmanager
def _first_on_path(folder: Path) -> Iterator[None]:
    with _IMPORTING:
        before = _Imports.current
        _Imports.leave()
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            with suppress(ValueError):
                sys.path.remove(str(folder))
            if before and before.is_loading:  # One bot file is loading another.
                before.enter()


def _is_free(path: Path) -> bool:
    """Whether a module may have this file's name, which it may not take from a library."""
    name = path.stem
    if not name.isidentifier() or name in sys.modules or name in sys.stdlib_module_names:
        return False
    elsewhere = [place for place in sys.path if Path(place).absolute() != path.parent]
    return importlib.machinery.PathFinder.find_spec(name, elsewhere) is None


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
