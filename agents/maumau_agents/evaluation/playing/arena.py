"""Plays one block of deals in one seating, each match to its end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from maumau_env import Record, Rules

from ..._util.seeds import derive_seed
from ...matches import play_matches
from ...play_loop import Isolation
from ...players.agent import Ints
from ...players.errors import Failure
from ...players.loading.factory import AgentFactory
from . import bookkeeping as books


@dataclass(frozen=True)
class Job:
    """All that a worker needs. Its outcome depends on nothing else."""

    rules: Rules
    seed: int  # The user's.
    deals: range
    seating: int  # Which replay of these deals this is.
    lineup: tuple[AgentFactory, ...]  # By seat.
    forfeit: bool = False
    record: bool = False
    isolation: Isolation = field(default_factory=Isolation)
    given_up: Mapping[str, str] = field(default_factory=dict)  # By agent, why it plays no more.


@dataclass
class JobResult:
    winners: NDArray[np.int8]  # A seat for each deal.
    tallies: books.Tally  # A row for each seat.
    failures: list[Failure]
    strikes: list[float]  # By seat.
    records: list[Record]
    rounds: Ints  # For each deal, like the next two.
    endgame_rounds: Ints
    blocked_rounds: Ints


def deal_seeds(seed: int, deals: range) -> NDArray[np.uint64]:
    """The match seeds of these deals of a run."""
    return _stream(deals, seed, "evaluation deals")


def _stream(deals: range, seed: int, *labels: str | int) -> NDArray[np.uint64]:
    """A number for each deal, however the deals are cut into blocks."""
    return np.random.PCG64(derive_seed(seed, *labels)).advance(deals.start).random_raw(len(deals))


def play(job: Job, on_finished: Callable[[int], None] | None = None) -> JobResult:
    """`on_finished` hears the number of finished matches, as it grows."""
    seats = range(len(job.lineup))
    matches = play_matches(
        job.lineup,
        [derive_seed(job.seed, "agent", job.deals.start, job.seating, seat) for seat in seats],
        job.rules,
        deal_seeds(job.seed, job.deals),
        seats,
        job.isolation,
        forfeit=job.forfeit,
        given_up=job.given_up,
        on_finished=on_finished,
        # Each match has chance of its own. So `greedy` answers two agents alike while they play
        # alike, and again from the next round on, which keeps their difference precise.
        rng_keys=_stream(job.deals, job.seed, "coins", job.seating),
    )
    winners, tallies = matches.winners, np.zeros((len(seats), books.TALLY_SIZE))
    for name, place in books.COUNTED.items():
        tallies[:, place] = [counts[name] for counts in matches.counts]
    tallies[:, books.MATCHES] = len(winners)
    tallies[:, books.WINS] = np.bincount(winners, minlength=len(seats))
    tallies[:, books.ROUNDS] = matches.rounds.sum()
    tallies[:, books.POINTS] = matches.scores.sum(axis=0)
    tallies[:, books.FORFEITS] = matches.forfeited.sum(axis=0)
    return JobResult(
        winners.astype(np.int8),
        tallies,
        matches.failures,
        matches.strikes,
        matches.records() if job.record else [],
        matches.rounds,
        matches.endgame_rounds,
        matches.blocked_rounds,
    )
