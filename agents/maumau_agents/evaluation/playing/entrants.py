"""The agents of a run: their names, and what identifies them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TypeAlias

from ...players.loading.factory import AgentFactory, AgentLike, factory_for
from ...players.loading.spec import bots_in

Agents: TypeAlias = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]


@dataclass(frozen=True)
class Entrant:
    name: str
    full_name: str
    sha256: str | None  # Of its agent file, zip or bot file.
    weights_sha256: str | None = None
    unfamiliar_rules: tuple[str, ...] = ()  # Those that it was not trained for.


class Roster:
    def __init__(self) -> None:
        self.recipes: dict[str, AgentFactory] = {}
        self.given: dict[str, AgentLike] = {}

    def enter(self, agents: Agents, role: str, folders: bool = False) -> list[AgentFactory]:
        """Their recipes. Equal names get a number, unless one agent merely has a second role."""
        entered: dict[str, AgentFactory] = {}
        for label, agent in _labelled(agents, folders):
            recipe = factory_for(agent)
            name = wanted = recipe.name if label is None else label
            numbers = count(2)
            while name in entered or not _same(self.given.setdefault(name, agent), agent):
                name = f"{wanted} #{next(numbers)}"
            entered[name] = self.recipes[name] = replace(recipe, name=name)
        if not entered:
            raise ValueError(f"{role} must name at least one agent.")
        return list(entered.values())


def _labelled(agents: Agents, folders: bool) -> list[tuple[str | None, AgentLike]]:
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    if isinstance(agents, Iterable) and not isinstance(agents, str) and not callable(agents):
        return [entry for agent in agents for entry in _entries(agent, folders)]
    return _entries(agents, folders)


def _entries(agent: AgentLike, folders: bool) -> list[tuple[str | None, AgentLike]]:
    return [*(bots_in(agent) if folders else ())] or [(None, agent)]


def _same(one: AgentLike, other: AgentLike) -> bool:
    return one is other or (isinstance(one, str | Path) and one == other)
