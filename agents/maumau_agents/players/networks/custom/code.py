"""The Python file that defines a user's network."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ...loading import user_code
from ...loading.spec import as_path, is_python


class Uncached:
    """A dataclass that is copied and pickled without its caches, which hold a user's classes."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True)
class NetworkCode(Uncached):
    source: bytes
    path: Path  # It need not exist here.
    name: str  # Of the class. Empty for the only one in the file.

    @classmethod
    def named(cls, text: str) -> Self:
        """From `file.py:Class` or `file.py`. This runs nothing."""
        file, name = split_network(text)
        return cls(user_code.read_source(file), file.absolute(), name)

    def __str__(self) -> str:
        return f"{self.path.name}:{self.name}".rstrip(":")

    @cached_property
    def maker(self) -> Any:
        return user_code.from_source(self.source, self.path, self.name)

    def helpers(self) -> Mapping[str, bytes]:
        """The modules and packages beside the file that it imports, directly or through them."""
        folder, found, sources = self.path.parent, dict[str, bytes](), [self.source]
        for source in sources:
            for name in _imports(source) - {"maumau_env", "maumau_agents"}:
                package = (folder / name / "__init__.py").is_file()
                for file in folder.glob(f"{name}/**/*.py" if package else f"{name}.py"):
                    if (key := file.relative_to(folder).as_posix()) not in found:
                        found[key] = file.read_bytes()
                        sources.append(found[key])
        return found


def split_network(text: str) -> tuple[Path, str]:
    place, _, name = (text, "", "") if is_python(text) else text.rpartition(":")
    if not is_python(place):
        raise ValueError(f"A network is named as file.py or file.py:Class, not as {text!r}.")
    return as_path(place), name


def _imports(source: bytes) -> set[str]:
    names: list[str] = []
    with suppress(SyntaxError):  # Running it will tell.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}
