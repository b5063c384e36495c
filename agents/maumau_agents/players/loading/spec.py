"""What a user's text for an agent stands for: a built-in player, a path, a label, a class's bots.

Text that version 0.1 resolved keeps its meaning, so an existing path outranks each newer form.
"""

# `Path`'s own methods fail on a very long name or an unknown user, and `resolve` follows links.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112

import os
import re
import warnings
from pathlib import Path

from ..baselines.registry import full_name
from ..networks.agent_file import AGENT_FILE_NAME

_FIRST_VERSIONS = {name: f"{name}-v1" for name in ("expert", "champion", "search")}
_OUTRANK_A_PATH = {"random", "greedy", *_FIRST_VERSIONS, *_FIRST_VERSIONS.values()}
_SIGNS_OF_TRAINING = AGENT_FILE_NAME, "checkpoint.safetensors"
_CODE = re.compile(r"\.(py|ipynb)\b", re.IGNORECASE)


def builtin_name(text: str) -> str | None:
    """The full name of the built-in player that this text means, if it means one."""
    player = text.strip().lower().partition("@")[0]
    return full_name(text) if player in _OUTRANK_A_PATH or not exists(text) else None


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
    return (label, name) if label and name and not is_path else ("", text)


def anchored(text: str) -> str:
    """An agent's name with any path in it made absolute, so that it holds in every folder."""
    label, name = split_label(text)
    place, _, attribute = name.rpartition(":")
    if exists(name) and not builtin_name(name):
        name = os.path.abspath(as_path(name))
    elif is_python(place) and exists(place):
        name = f"{os.path.abspath(as_path(place))}:{attribute}"
    return f"{label}={name}" if label else name


def bots_in(agent: object) -> list[tuple[str, Path]]:
    """The label and file of each bot in a folder of bots; none for any other agent.

    Names that begin with a dot or an underscore are passed over.
    """
    text = os.fspath(agent) if isinstance(agent, str | os.PathLike) else ""
    if not text or (isinstance(agent, str) and builtin_name(text)):
        return []
    folder = as_path(text)
    if not os.path.isdir(folder) or is_training_folder(folder):
        return []
    bots = []
    for entry in sorted(folder.glob("[!._]*")):
        if entry.is_dir():
            own = sorted(file for file in entry.iterdir() if file.name.lower() == "bot.py")
            bots += [(entry.name, file) for file in own]
            # Such as `ann/ann/bot.py` from a zip, `bot.py.txt` or a notebook.
            code = (_CODE.search(file.name) for file in entry.rglob("*"))
            if not own and not is_training_folder(entry) and any(code):
                warnings.warn(f"{entry} holds no bot.py, so it is left out.", stacklevel=2)
        elif is_python(entry.name):
            bots.append((entry.stem, entry))
    return bots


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
