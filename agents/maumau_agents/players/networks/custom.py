"""A user's own network: its Python file and its weights. Nothing here needs torch or runs code."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from .. import user_code

BOT_FILE, CODE_FILE, WEIGHTS_FILE = "agent.py", "network.py", "weights.safetensors"
BOT_SOURCE = f'''\
"""A trained agent. It runs {CODE_FILE} with {WEIGHTS_FILE}, which lie beside this file."""

from pathlib import Path

from maumau_agents import load_network

agent = load_network(Path(__file__).parent)
'''.encode()


@dataclass(frozen=True)
class NetworkCode:
    source: bytes
    path: Path  # It need not exist here.
    name: str  # Of the class. Empty for the only one in the file.

    @classmethod
    def read(cls, file: Path, name: str = "") -> Self:
        return cls(user_code.read_source(file), file.absolute(), name)

    def __str__(self) -> str:
        return f"{self.path.name}:{self.name}".rstrip(":")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.source, self.path, self.name)  # Without the user's class.

    @cached_property
    def maker(self) -> Any:
        """The class. The first use runs the file."""
        return user_code.from_source(self.source, self.path, self.name)

    def helpers(self) -> dict[str, bytes]:
        """The modules and folders beside the file that it imports, directly or through them."""
        folder, found, sources = self.path.parent, dict[str, bytes](), [self.source]
        for source in sources:
            for name in _imports(source) - {"maumau_env", "maumau_agents"}:
                for file in (*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")):
                    if (key := file.relative_to(folder).as_posix()) not in found:
                        found[key] = file.read_bytes()
                        sources.append(found[key])
        return found

    def files(self) -> dict[str, bytes]:
        """The code that a run's folder needs, by name."""
        helpers = self.helpers()
        if taken := helpers.keys() & {BOT_FILE, CODE_FILE}:
            raise ValueError(f"{self} imports {min(taken)}, a name that a run needs itself.")
        return {**helpers, CODE_FILE: self.source, BOT_FILE: BOT_SOURCE}


@dataclass(frozen=True, eq=False)
class CustomNetwork:
    code: NetworkCode
    weights: Mapping[str, NDArray[Any]]  # The module's `state_dict`; empty for a fresh one.
    seed: int  # It is always built from this, so what it draws and does not store stays the same.


def is_bot_file(source: bytes) -> bool:
    """Whether this is the file that a run wrote, whatever became of its line ends."""
    return source.removeprefix(b"\xef\xbb\xbf").split() == BOT_SOURCE.split()


def _imports(source: bytes) -> set[str]:
    names: list[str] = []
    with suppress(SyntaxError):  # Running it will tell.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}
