"""Who takes part, who plays which deals, and what they have achieved there."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias

import numpy as np

from maumau_env import Rules

from ..players.loading.factory import AgentFactory, AgentLike, factory_for
from ..players.loading.spec import bots_in
from .playing import bookkeeping as books
from .playing.arena import Job, JobResult

Agents: TypeAlias = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]


@dataclass(frozen=True)
class AgentInfo:
    name: str
    full_name: str
    sha256: str | None  # Of its agent file, zip or bot file.
    weights_sha256: str | None = None
    unfamiliar_rules: tuple[str, ...] = ()  # Those that it was not trained for.


@dataclass(frozen=True)
class Setup:
    """What it takes to repeat a run."""

    rules: Rules
    seed: int
    matches: int
    on_error: str
    agents: tuple[AgentInfo, ...]
    move_seconds: float | None = None


class AgentRegistry:
    """The agents of a run, each under a name of its own."""

    def __init__(self) -> None:
        self.factories: dict[str, AgentFactory] = {}
        self.left_out: dict[str, str] = {}  # What a folder of bots holds besides, and why.
        self._owners: dict[str, object] = {"greedy": "greedy"}  # The yardstick keeps its name.

    def enter(self, agents: Agents, role: str, folders: bool = False) -> list[AgentFactory]:
        """Equal names get a number, unless one agent merely has a second role."""
        entered: dict[str, AgentFactory] = {}
        for label, agent in _labelled(agents, folders):
            factory = factory_for(agent)
            owner = factory.full_name if factory.builtin else factory.spec or (id(agent), agent)
            name = wanted = factory.name if label is None else label
            numbers = count(2)
            while name in entered or self._owners.setdefault(name, owner) != owner:
                name = f"{wanted} #{next(numbers)}"
            entered[name] = self.factories[name] = replace(factory, name=name)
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


GREEDY = "builtin:greedy"
ROUND_COUNTS = "rounds", "endgame_rounds", "blocked_rounds"
LARGEST_BLOCK = 2048  # Deals. With fewer, Python's share of each step grows; more gain nothing.
SMALLEST_BLOCK = 32
BLOCKS_IF_SLOW = 16  # So that agents which may be slow spread over workers.


@dataclass(frozen=True)
class Matchup:
    """Some agents, who play each of these deals once in each seating."""

    agents: tuple[AgentFactory, ...]
    seatings: tuple[tuple[int, ...], ...]  # For each seat, an index into `agents`.
    deals: range

    @property
    def matches(self) -> int:
        return len(self.deals) * len(self.seatings)

    def blocks(self) -> Iterator[range]:
        """These depend on the table alone, never on the workers."""
        fewest = 1 if all(agent.quick for agent in self.agents) else BLOCKS_IF_SLOW
        blocks = max(fewest, math.ceil(len(self.deals) / LARGEST_BLOCK))
        size = max(SMALLEST_BLOCK, math.ceil(len(self.deals) / blocks))
        return (self.deals[start : start + size] for start in range(0, len(self.deals), size))


class Score:
    """What each agent of a table has achieved there."""

    def __init__(self, table: Matchup) -> None:
        self.table = table
        self.wins = np.zeros((len(table.agents), len(table.deals)), np.uint8)  # For each deal.
        self.tallies = np.zeros((len(table.agents), len(table.seatings[0]), books.TALLY_SIZE))
        self.rounds: Counter[str] = Counter()

    def add(self, job: Job, outcome: JobResult) -> None:
        seating = np.array(self.table.seatings[job.seating])
        deals = np.arange(len(job.deals)) + (job.deals.start - self.table.deals.start)
        self.wins[seating[outcome.winners], deals] += 1
        self.tallies[seating, np.arange(len(seating))] += outcome.tallies
        self.rounds.update({key: int(getattr(outcome, key).sum()) for key in ROUND_COUNTS})


def count_rounds(scores: Iterable[Score]) -> dict[str, int]:
    total = sum((score.rounds for score in scores), Counter[str]())
    return {key: total[key] for key in ROUND_COUNTS}
