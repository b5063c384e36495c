"""The one reader of an agent's name: a built-in player, a path, code or a command, and a label."""

# `Path`'s own methods fail on a very long name or an unknown user, and `resolve` follows links.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112, PTH113

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from maumau_env import Rules

from ..baselines.registry import BUILTIN_NAMES, full_name

BUILTIN, COMMAND = "builtin:", "cmd:"

# What a run, the runs of several seeds, a bot or a class leave in a folder.
_SIGNS = "*.safetensors", "seed-*/settings.json", "[!._]*.py", "bot.cmd", "*/bot.py", "*/bot.cmd"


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
        """As typed, or else with the backslashes of Windows read as separators."""
        typed = os.path.expanduser(self.target)
        return Path(typed if os.path.exists(typed) else typed.replace("\\", "/"))

    @property
    def exists(self) -> bool:
        return self.kind in ("path", "file") and bool(self.target) and os.path.exists(self.path)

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
    label, _, name = (part.strip() for part in agent.partition("="))
    is_label = label and name and not set(label) & set("/\\") and not label.startswith(COMMAND)
    if is_label and not _parse_place(agent).exists:
        return replace(_parse_name(name), label=label)
    return _parse_name(agent)


def _parse_name(text: str) -> AgentSpec:
    if text.startswith(COMMAND):
        return AgentSpec("cmd", text, text.removeprefix(COMMAND).strip())
    name = text.removeprefix(BUILTIN)
    player = full_name(name)
    if name == text:
        place = _parse_place(text)
        if not player:
            return place
        if _holds_agent(place.path):
            raise ValueError(
                f"{text} is both a built-in player and an agent in this folder. "
                f"Write {BUILTIN}{text} for the first, or .{os.sep}{text} for the second."
            )
    if not player:
        raise ValueError(f"{name!r} is none of the built-in players: {', '.join(BUILTIN_NAMES)}.")
    return AgentSpec("builtin", name, player)


def _parse_place(text: str) -> AgentSpec:
    path = AgentSpec("path", text, text)
    place, _, attribute = text.rpartition(":")  # The last colon: a Windows path has one of its own.
    if text.lower().endswith(".py") and not os.path.isdir(path.path):
        return AgentSpec("file", text, text)
    if path.exists:
        return path
    if place.lower().endswith(".py"):
        return AgentSpec("file", text, place, attribute)
    is_module = all(word.isidentifier() for word in f"{place}.{attribute}".split("."))
    return AgentSpec("module", text, place, attribute) if is_module else path


def _holds_agent(path: Path) -> bool:
    """Unlike a data set, a log or a folder of pictures that happens to have a player's name."""
    if os.path.isfile(path):
        with path.open("rb") as file:
            return b'"maumau_agent"' in file.read(64)
    return os.path.isdir(path) and any(any(path.glob(sign)) for sign in _SIGNS)
