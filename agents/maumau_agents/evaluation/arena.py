"""Plays one block of deals in one seating, here or on a worker."""

import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from maumau_env import Record, Rules

from .._util.seeds import derive_seed
from ..matches import play_matches
from ..play_loop import Isolation, reuse_processes
from ..players.errors import BotError, Failure
from ..players.loading.factory import AgentFactory

ROUND_COUNTS = "rounds", "endgame_rounds", "blocked_rounds"


@dataclass(frozen=True)
class Job:
    """All that a worker needs. Its result depends on nothing else."""

    rules: Rules
    seed: int  # The user's.
    deals: range
    seating: int  # Which replay of these deals this is.
    lineup: tuple[AgentFactory, ...]  # By seat.
    forfeit: bool = False
    record: bool = False
    isolation: Isolation = field(default_factory=Isolation)
    given_up: Mapping[str, str] = field(default_factory=dict)  # By agent, why it plays no more.
    matchup: int = 0  # Its number in the run.

    def __str__(self) -> str:
        return " against ".join(dict.fromkeys(agent.name for agent in self.lineup))


@dataclass
class JobResult:
    winners: NDArray[np.int8]  # A seat for each deal.
    counts: list[Counter[str]]  # By seat.
    rounds: dict[str, int]
    strikes: list[float]  # By seat.
    failures: list[Failure]
    records: list[Record]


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
    winners = matches.winners.astype(np.int8)
    rounds = {key: int(getattr(matches, key).sum()) for key in ROUND_COUNTS}
    for seat, counts in enumerate(matches.counts):
        counts.update(
            matches=len(winners),
            wins=int(np.count_nonzero(winners == seat)),
            rounds=rounds["rounds"],
            points=int(matches.batch.scores[:, seat].sum()),
        )
    records = matches.records() if job.record else []
    return JobResult(winners, matches.counts, rounds, matches.strikes, matches.failures, records)


def play_on_worker(job: Job) -> JobResult:
    """A bot's own exception may not survive the way back, so only its text travels."""
    try:
        with reuse_processes(linger=True):
            return play(job)
    except BotError as error:
        cause = error.__cause__
        raise error from cause and RuntimeError("".join(traceback.format_exception(cause)))
