"""Who takes part, who plays which deals, and what they have achieved there."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from maumau_env import Rules

from ..players.baselines.registry import full_name
from ..players.loading.factory import AgentFactory, AgentLike, factory_for
from ..players.loading.folders import Submissions, submissions_in
from .arena import ROUND_COUNTS, Job, JobResult

Agents: TypeAlias = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]

GREEDY = "builtin:greedy"
LARGEST_BLOCK = 2048  # Deals. With fewer, Python's share of each step grows; more gain nothing.
SMALLEST_BLOCK = 32
BLOCKS_IF_SLOW = 16  # So that agents which may be slow spread over workers.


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
    in_process: bool = field(default=False, compare=False)


class AgentRegistry:
    """The agents of a run, each under a name of its own."""

    def __init__(self) -> None:
        self.factories: dict[str, AgentFactory] = {}
        self.left_out: dict[str, str] = {}  # What a folder of bots holds besides, and why.
        self._owners: dict[str, object] = {"greedy": "greedy"}  # The yardstick keeps its name.

    def enter(self, agents: Agents, role: str, folders: bool = False) -> list[AgentFactory]:
        """Equal names get a number, unless one agent merely has a second role."""
        entered: dict[str, AgentFactory] = {}
        for label, agent in self._labelled(agents, folders):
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

    def _labelled(self, agents: Any, folders: bool) -> Iterator[tuple[str | None, AgentLike]]:
        if isinstance(agents, Mapping):
            yield from ((str(name), agent) for name, agent in agents.items())
            return
        for agent in as_list(agents):
            if folders and (submissions := submissions_in(agent)):
                yield from self._readable(submissions)
            else:
                yield None, agent

    def _readable(self, submissions: Submissions) -> Iterator[tuple[str, AgentLike]]:
        self.left_out |= {str(path): f"{reason}." for path, reason in submissions.left_out}
        labels = Counter(label for label, _ in submissions.entries)
        for label, path in submissions.entries:
            try:
                factory = factory_for(path)
            except (ValueError, OSError) as error:
                self.left_out[str(path)] = str(error)
                continue
            if labels[label] > 1 or (label.isalpha() and full_name(label)):  # It would mislead.
                label = path.name if path.stem == label else f"{label}/{path.name}"
            yield label, factory


def as_list(agents: Any) -> list[Any]:
    many = isinstance(agents, Iterable) and not (isinstance(agents, str) or callable(agents))
    return list(agents) if many else [agents]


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
        """These depend on the matchup alone, never on the workers."""
        fewest = 1 if all(agent.quick for agent in self.agents) else BLOCKS_IF_SLOW
        blocks = max(fewest, math.ceil(len(self.deals) / LARGEST_BLOCK))
        size = max(SMALLEST_BLOCK, math.ceil(len(self.deals) / blocks))
        return (self.deals[start : start + size] for start in range(0, len(self.deals), size))


class Score:
    """What each agent of a matchup has achieved there."""

    def __init__(self, matchup: Matchup) -> None:
        self.matchup, self.matches, self.rounds = matchup, 0, Counter[str]()
        self.wins = np.zeros((len(matchup.agents), len(matchup.deals)), np.uint8)  # For each deal.
        # For each agent and seat.
        self.counts = [[Counter[str]() for _ in matchup.seatings[0]] for _ in matchup.agents]

    def add(self, job: Job, result: JobResult) -> None:
        seating = self.matchup.seatings[job.seating]
        deals = np.arange(len(job.deals)) + (job.deals.start - self.matchup.deals.start)
        self.wins[np.array(seating)[result.winners], deals] += 1
        for seat, agent in enumerate(seating):
            self.counts[agent][seat].update(result.counts[seat])
        self.rounds.update(result.rounds)
        self.matches += len(job.deals)


def count_rounds(scores: Iterable[Score]) -> dict[str, int]:
    total = sum((score.rounds for score in scores), Counter[str]())
    return {key: total[key] for key in ROUND_COUNTS}
