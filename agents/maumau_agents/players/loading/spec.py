"""The one reader of an agent's name: a built-in player, a path, code or a command, and a label."""

# `Path`'s own methods fail on a very long name or an unknown user, and `resolve` follows links.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from maumau_env import Rules

from ..baselines.registry import BUILTIN_NAMES, full_name
from ..networks.agent_file import AGENT_FILE_NAME

BUILTIN, COMMAND = "builtin:", "cmd:"

_FIRST_VERSIONS = {name: f"{name}-v1" for name in ("expert", "champion", "search")}
_SIGNS_OF_TRAINING = AGENT_FILE_NAME, "checkpoint.safetensors"


@dataclass(frozen=True)
class AgentSpec:
    """What a name stands for. A text of no other kind is a path, which need not exist."""

    kind: Literal["builtin", "path", "file", "module", "cmd"]  # A "file" is a Python file.
    text: str  # As typed, without the label and `builtin:`.
    target: str  # The built-in player, the path, the module or the command line.
    attribute: str = ""  # What follows the colon of `file.py:name` or `module:name`.
    label: str = ""

    @property
    def name(self) -> str:
        """What results call it."""
        return self.label or self.text

    @property
    def path(self) -> Path:
        return as_path(self.target)

    @property
    def exists(self) -> bool:
        return self.kind in ("path", "file") and exists(self.target)

    def anchored(self, rules: Rules) -> str:
        """A name that means the same agent in every folder and every release."""
        text = self.text
        if self.kind == "builtin":
            text = f"{BUILTIN}{full_name(self.target, rules)}"
        elif self.exists:
            text = f"{os.path.abspath(self.path)}:{self.attribute}".removesuffix(":")
        return f"{self.label}={text}" if self.label else text


def parse_agent(agent: str | os.PathLike[str]) -> AgentSpec:
    """Read a name, and run nothing. `builtin:NAME` is ours, whatever lies on the disk."""
    if not isinstance(agent, str):
        return _parse_place(os.fspath(agent))
    label, text = split_label(agent)
    if text.lower().startswith(COMMAND):
        return AgentSpec("cmd", text, text[len(COMMAND) :].strip(), label=label)
    explicit = text.lower().startswith(BUILTIN)
    name = text[len(BUILTIN) :] if explicit else text
    player = full_name(name)
    if explicit and not player:
        raise ValueError(f"{name!r} is none of the built-in players: {', '.join(BUILTIN_NAMES)}.")
    if not player:
        return replace(_parse_place(text), label=label)
    if not explicit and _holds_agent(as_path(text)):
        raise ValueError(
            f"{text} is both a built-in player and an agent in this folder. "
            f"Write {BUILTIN}{text} for the first, or .{os.sep}{text} for the second."
        )
    return AgentSpec("builtin", name, player, label=label)


def _parse_place(text: str) -> AgentSpec:
    place, _, attribute = text.rpartition(":")  # The last colon: a Windows path has one of its own.
    if is_python(text) and not os.path.isdir(as_path(text)):
        return AgentSpec("file", text, text)
    if not exists(text):
        if is_python(place):
            return AgentSpec("file", text, place, attribute)
        if all(word.isidentifier() for word in f"{place}.{attribute}".split(".")):
            return AgentSpec("module", text, place, attribute)
    return AgentSpec("path", text, text)


def _holds_agent(path: Path) -> bool:
    """Unlike a data set, a log or a folder of pictures that happens to have a player's name."""
    if os.path.isdir(path):
        signs = *_SIGNS_OF_TRAINING, "seed-*/settings.json", "[!._]*.py", "*/bot.py", "bot.cmd"
        return any(any(path.glob(sign)) for sign in signs)
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return b'"maumau_agent"' in file.read(64)


def builtin_name(text: str) -> str | None:
    """The name of the built-in player that this text means, if it means one."""
    spec = parse_agent(text)
    return spec.target if spec.kind == "builtin" and not spec.label else None


def stored_name(text: str) -> str:
    """A name from a stored run, where a built-in player without a version is the first one."""
    player, at, effort = text.strip().lower().partition("@")
    bare = player in _FIRST_VERSIONS and full_name(text)
    return _FIRST_VERSIONS[player] + at + effort if bare else text


def split_label(text: str) -> tuple[str, str]:
    """The two parts of `LABEL=NAME`; for any other text, an empty label and the text."""
    label, _, name = (part.strip() for part in text.partition("="))
    place = text.rpartition(":")[0]
    is_path = exists(text) or (is_python(place) and exists(place)) or set(label) & set("/\\")
    is_label = label and name and not is_path and not label.lower().startswith(COMMAND)
    return (label, name) if is_label else ("", text)


def anchored(text: str) -> str:
    """An agent's name with any path in it made absolute, so that it holds in every folder."""
    spec = parse_agent(text)
    return text if spec.kind == "builtin" else spec.anchored(Rules())


def is_training_folder(folder: Path) -> bool:
    """A run of a user's own network may have been tidied down to its settings and `agent.py`."""
    own_network = (folder / "settings.json").exists() and (folder / "agent.py").exists()
    return own_network or any((folder / name).exists() for name in _SIGNS_OF_TRAINING)


def is_python(name: str) -> bool:
    return name.lower().endswith(".py")


def exists(text: str) -> bool:
    return bool(text) and os.path.exists(as_path(text))


def as_path(text: str) -> Path:
    """A path as typed, or else with the backslashes of Windows read as separators."""
    typed = os.path.expanduser(text)
    return Path(typed if os.path.exists(typed) else typed.replace("\\", "/"))
