"""The runs that a group's name stands for."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..players.loading.factory import AgentLike
from ..players.loading.spec import as_path, builtin_name, exists, is_training_folder, split_label
from ..players.networks.custom.stored import BOT_FILE
from ..training.run_dir import History, RunFolder
from ..training.settings import TrainSettings

Members: TypeAlias = AgentLike | Iterable[AgentLike]
Groups: TypeAlias = (
    str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Members]
)


class Run(NamedTuple):
    """An agent that is no training folder has no settings and no history."""

    name: str
    agent: AgentLike | None  # None until its first checkpoint.
    settings: TrainSettings | None = None
    history: History | None = None

    @property
    def unfinished(self) -> bool:
        if self.settings and self.history:
            return self.settings.progress(self.history.steps, self.history.seconds) < 1
        return self.agent is None


def read_groups(groups: Groups) -> dict[str, list[Run]]:
    if isinstance(groups, Mapping):
        named = [(str(name), members) for name, members in groups.items()]
    else:
        texts = [groups] if isinstance(groups, str | os.PathLike) else groups
        named = [*map(_labelled, texts)]
    found: dict[str, list[Run]] = {}
    for name, members in named:
        if name in found:
            raise ValueError(f"Two groups are called {name}.")
        many = isinstance(members, Iterable) and not (isinstance(members, str) or callable(members))
        each: list[AgentLike] = list(members) if many else [members]  # type: ignore[arg-type, list-item]
        found[name] = [run for member in each for run in _runs(member)]
        if all(run.agent is None for run in found[name]):
            raise ValueError(f"{name} holds no trained agent.")
    if not found:
        raise ValueError("groups must name at least one folder of runs.")
    return found


def _labelled(group: str | os.PathLike[str]) -> tuple[str, Members]:
    if isinstance(group, os.PathLike):
        return os.fspath(group), group
    if not isinstance(group, str):
        raise TypeError(f"A group is a folder of runs, not {group!r:.80}. A dict can list runs.")
    label, text = split_label(group)
    return label or text, text


def _runs(member: AgentLike) -> list[Run]:
    """A run's folder, a folder of those, or any agent."""
    if not isinstance(member, str | os.PathLike):
        return [Run(getattr(member, "__name__", type(member).__name__), member)]
    text = os.fspath(member)
    if not (exists(text) and as_path(text).is_dir()) or (member is text and builtin_name(text)):
        return [Run(text, member)]
    folder = as_path(text)
    inside = [folder] if _is_run(folder) else filter(_is_run, folder.glob("[!.]*"))
    return [*map(_stored, sorted(inside, key=_by_number))]


def _is_run(path: Path) -> bool:
    return is_training_folder(path) or any((path / n).exists() for n in ("settings.json", BOT_FILE))


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _stored(path: Path) -> Run:
    folder = RunFolder(path)
    agent = next((file for file in (folder.agent, folder.path / BOT_FILE) if file.exists()), None)
    settings = folder.load_settings() if folder.settings.exists() else None
    return Run(str(path), agent, settings, folder.load()[0] if folder.checkpoint.exists() else None)
