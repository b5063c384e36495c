"""What a run returns, and its JSON."""

import json
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import OBSERVATION_VERSION, Rules

from . import bookkeeping as books
from .arena import Failure
from .intervals import interval
from .schedule import Run, Score

JSON_VERSION = 1

Interval: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Result:
    """How `agent` did against `opponent`. Equal results may differ in their timing."""

    agent: str
    opponent: str
    agent_full_name: str
    opponent_full_name: str
    players: int
    matches: int
    deals: int
    wins: int
    win_rate: float
    ci95: Interval
    win_rate_by_seat: tuple[float, ...]
    ci95_by_seat: tuple[Interval, ...]
    points_per_round: float
    decisions: int  # Those with more than one legal action.
    calls: int  # The times that one was due.
    missed_calls: int
    catches: int  # The times that one was possible.
    missed_catches: int
    deferred_share: float
    forfeits: int
    opponent_missed_calls: int
    opponent_forfeits: int
    seconds_per_decision: float = field(compare=False)


@dataclass(frozen=True)
class Difference:
    """The win rate of `agent` minus that of `other`, on the same deals against `opponent`."""

    agent: str
    other: str
    opponent: str
    difference: float
    ci95: Interval


@dataclass(frozen=True)
class Rating:
    """Elo points above the anchor, `greedy`."""

    agent: str
    rating: float
    ci95: Interval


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

    @classmethod
    def of(cls, run: Run) -> "Setup":
        agents = (Entrant(each.name, each.full_name, each.sha256) for each in run.agents.values())
        return cls(run.rules, run.seed, run.matches, run.on_error, tuple(agents))


class Evaluation(list[Result]):
    """A list with each agent's `Result` against each opponent, agent by agent."""

    setup: Setup
    differences: list[Difference]  # Each agent minus each later one.
    failures: list[Failure]  # The first forfeit of each agent.
    complete: bool

    def to_json(self) -> str:
        return _to_json("evaluation", self, results=self, differences=self.differences)

    def to_html(self) -> str:
        return _to_html(self)


@dataclass(frozen=True)
class Tournament:
    setup: Setup
    ratings: list[Rating]  # The best first; none unless the tournament is complete.
    results: list[Result]  # For each pair, in both orders.
    failures: list[Failure]
    complete: bool

    def to_json(self) -> str:
        return _to_json("tournament", self, ratings=self.ratings, results=self.results)

    def to_html(self) -> str:
        return _to_html(self)


def versions() -> dict[str, str | int]:
    packages = {name: version(name) for name in ("maumau", "numpy", "numba")}
    return {**packages, "python": platform.python_version(), "observation": OBSERVATION_VERSION}


def _to_json(kind: str, run: Evaluation | Tournament, **lists: Sequence[Any]) -> str:
    head = {"format": f"maumau {kind}", "version": JSON_VERSION, "complete": run.complete}
    entries = {key: list(map(asdict, lists[key])) for key in lists}
    failures = list(map(asdict, run.failures))
    whole = {**head, **asdict(run.setup), "versions": versions(), **entries, "failures": failures}
    return json.dumps(whole, indent=2) + "\n"


def _to_html(run: Evaluation | Tournament) -> str:
    from .report import page  # It loads Matplotlib.

    return page(run)


@contextmanager
def keeping(finished: Callable[[], Evaluation | Tournament]) -> Iterator[None]:
    """Whatever ends a run early, Ctrl-C too, carries what was finished as its `results`."""
    try:
        yield
    except BaseException as error:
        vars(error)["results"] = finished()
        raise


def result_of(meetings: Sequence[tuple[Score, int, int]]) -> Result:
    """From each table at which two agents met, with the index of each of them there."""
    table, first, second = meetings[0][0].table, *meetings[0][1:]
    agent, opponent, replays = table.agents[first], table.agents[second], len(table.seatings)
    deals = np.sum([histogram(score.wins[own], replays) for score, own, _ in meetings], axis=0)
    by_seat = np.sum([score.tallies[own] for score, own, _ in meetings], axis=0)
    theirs = np.sum([score.tallies[other] for score, _, other in meetings], axis=(0, 1))
    tally = by_seat.sum(axis=0)
    matches = int(deals.sum()) * replays
    seat_wins, seat_matches = by_seat[:, books.WINS], by_seat[:, books.MATCHES]
    # An agent with two places at a table has each seat twice in a deal. It still counts once.
    seat_deals = np.stack([seat_matches - seat_wins, seat_wins], 1) * deals.sum() / seat_matches[0]

    def ratio(part: int, whole: int) -> float:
        return float(tally[part] / max(tally[whole], 1))

    return Result(
        agent=agent.name,
        opponent=opponent.name,
        agent_full_name=agent.full_name,
        opponent_full_name=opponent.full_name,
        players=len(by_seat),
        matches=matches,
        deals=int(deals.sum()),
        wins=int(tally[books.WINS]),
        win_rate=int(tally[books.WINS]) / matches,
        ci95=interval(deals),
        win_rate_by_seat=tuple((seat_wins / seat_matches).tolist()),
        ci95_by_seat=tuple(map(interval, seat_deals)),
        points_per_round=ratio(books.POINTS, books.ROUNDS),
        decisions=int(tally[books.CHOICES]),
        calls=int(tally[books.CALLS]),
        missed_calls=int(tally[books.MISSED_CALLS]),
        catches=int(tally[books.CATCHES]),
        missed_catches=int(tally[books.MISSED_CATCHES]),
        deferred_share=ratio(books.DEFERRALS, books.ANSWERS),
        forfeits=int(tally[books.FORFEITS]),
        opponent_missed_calls=int(theirs[books.MISSED_CALLS]),
        opponent_forfeits=int(theirs[books.FORFEITS]),
        seconds_per_decision=ratio(books.SECONDS, books.TIMED_CHOICES),
    )


def histogram(values: NDArray[np.uint8], most: int) -> list[int]:
    """As `np.bincount`, which would make a copy eight times the size."""
    return [int(np.count_nonzero(values == value)) for value in range(most + 1)]
