"""Cuts a run into jobs, has them played here or by an executor, and adds up their outcomes."""

import math
import operator
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from maumau_env import Rules, as_rules, as_seed, save_records

from ...players.loading import AgentLike, Recipe, recipe_for
from ...progress import Progress, progress_meter
from ...seeds import derive_seed
from . import bookkeeping as books
from .arena import Failure, Job, Outcome, play
from .dispatch import play_on

Agents: TypeAlias = AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike]
OnError: TypeAlias = Literal["raise", "forfeit"]

MAX_MATCHES = 10**9
LARGEST_BLOCK = 2048  # Deals. With fewer, Python's share of each step grows; more gain nothing.
SMALLEST_BLOCK = 32
BLOCKS_IF_SLOW = 16  # So that agents which may be slow spread over workers.


@dataclass(frozen=True)
class Table:
    """Some agents, who play each of these deals once in each seating."""

    agents: tuple[Recipe, ...]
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

    def __init__(self, table: Table) -> None:
        self.table = table
        self.wins = np.zeros((len(table.agents), len(table.deals)), np.uint8)  # For each deal.
        self.tallies = np.zeros((len(table.agents), len(table.seatings[0]), books.TALLY_SIZE))

    def add(self, job: Job, outcome: Outcome) -> None:
        seating = np.array(self.table.seatings[job.seating])
        deals = np.arange(len(job.deals)) + (job.deals.start - self.table.deals.start)
        self.wins[seating[outcome.winners], deals] += 1
        self.tallies[seating, np.arange(len(seating))] += outcome.tallies


@dataclass(frozen=True)
class Entrant:
    name: str
    full_name: str
    sha256: str | None  # Of its agent file, zip or bot file.


@dataclass(frozen=True)
class Setup:
    """What it takes to repeat a run."""

    rules: Rules
    seed: int
    matches: int
    on_error: str
    agents: tuple[Entrant, ...]


class Run:
    """The checked settings of `evaluate` or `tournament`, and what has been played so far."""

    def __init__(
        self,
        rules: Rules | None,
        matches: int,
        seed: int | None,
        executor: Executor | None,
        on_error: OnError,
        progress: Progress,
        save_matches: str | os.PathLike[str] | None,
    ) -> None:
        self.rules, self.seed, self.matches = (
            as_rules(rules),
            as_seed(seed),
            checked_matches(matches),
        )
        if on_error not in ("raise", "forfeit"):
            raise ValueError(f"on_error must be 'raise' or 'forfeit', not {on_error!r}.")
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        self.on_error, self._executor, self._progress = on_error, executor, progress
        self._folder = None if save_matches is None else _as_new_folder(save_matches)
        self.agents: dict[str, Recipe] = {}
        self._given: dict[str, AgentLike] = {}
        self.scores: list[Score] = []  # Of the finished tables.
        self.failures: dict[str, Failure] = {}  # Each agent's first.

    @property
    def setup(self) -> Setup:
        agents = (Entrant(each.name, each.full_name, each.sha256) for each in self.agents.values())
        return Setup(self.rules, self.seed, self.matches, self.on_error, tuple(agents))

    def enter(self, agents: Agents, role: str) -> list[Recipe]:
        """Their recipes. Equal names get a number, unless one agent merely has a second role."""
        entered: dict[str, Recipe] = {}
        for label, agent in _labelled(agents):
            recipe = recipe_for(agent)
            name = wanted = recipe.name if label is None else label
            numbers = count(2)
            while name in entered or not _same(self._given.setdefault(name, agent), agent):
                name = f"{wanted} #{next(numbers)}"
            entered[name] = self.agents[name] = replace(recipe, name=name)
            # Say now, not hours later, if it fails. Only a user's code can forfeit by that.
            if self.on_error == "raise" or recipe.quick or recipe.builtin:
                recipe.make(self.rules, derive_seed(self.seed, "agent"))
        if not entered:
            raise ValueError(f"{role} must name at least one agent.")
        return list(entered.values())

    def play(self, tables: Sequence[Table]) -> None:
        """Each table joins `scores` once it is finished, in order."""
        with (
            progress_meter(self._progress, sum(table.matches for table in tables)) as show,
            closing(self._outcomes(tables, show)) as outcomes,
        ):
            for number, table in enumerate(tables):
                score = Score(table)
                for job in self._jobs(table):
                    outcome = next(outcomes)
                    score.add(job, outcome)
                    self._keep(f"{number:04}-{job.deals.start:09}-{job.seating:02}", outcome)
                self.scores.append(score)

    def _jobs(self, table: Table) -> Iterator[Job]:
        forfeit, record = self.on_error == "forfeit", self._folder is not None
        for deals in table.blocks():
            for number, seating in enumerate(table.seatings):
                lineup = tuple(table.agents[agent] for agent in seating)
                yield Job(self.rules, self.seed, deals, number, lineup, forfeit, record)

    def _outcomes(
        self, tables: Sequence[Table], show: Callable[[int], None]
    ) -> Generator[Outcome, None, None]:
        jobs = (job for table in tables for job in self._jobs(table))
        done = 0

        def play_here(job: Job) -> Outcome:
            return play(job, (lambda count: show(done + count)) if self._progress else None)

        if self._executor is None:
            outcomes = (play_here(job) for job in jobs)
        else:
            outcomes = play_on(self._executor, jobs)
        with closing(outcomes):
            for outcome in outcomes:
                done += len(outcome.winners)
                show(done)
                yield outcome

    def _keep(self, name: str, outcome: Outcome) -> None:
        for failure in outcome.failures.values():
            self.failures.setdefault(failure.agent, failure)
        if self._folder is not None:
            save_records(outcome.records, self._folder / f"{name}.maumau")


def _labelled(agents: Agents) -> list[tuple[str | None, AgentLike]]:
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    if isinstance(agents, Iterable) and not isinstance(agents, str) and not callable(agents):
        return [(None, agent) for agent in agents]
    return [(None, agents)]


def _same(one: AgentLike, other: AgentLike) -> bool:
    return one is other or (isinstance(one, str | Path) and one == other)


def checked_matches(matches: int) -> int:
    if isinstance(matches, bool) or not hasattr(matches, "__index__"):
        raise TypeError(f"matches must be an integer, not {matches!r}.")
    if not 1 <= matches <= MAX_MATCHES:
        raise ValueError(f"matches must be from 1 to {MAX_MATCHES:,}, not {matches:,}.")
    return operator.index(matches)


def _as_new_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.glob("*.maumau"))):
        raise ValueError(f"Matches are saved in a folder that holds none yet, and {path} is not.")
    return folder
