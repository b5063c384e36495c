"""Plays one block of deals in one seating, each match to its end."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from maumau_env import Batch, IllegalAction, Record, Rules

from ..._util.seeds import derive_seed
from ..._util.surroundings import undisturbed
from ...isolation.local import LocalBot, Mistake, Place
from ...isolation.processes import Processes, processes_of
from ...isolation.remote import RemoteBot, host
from ...play_loop import PlayLoop, records_of
from ...players.agent import Ints
from ...players.driver import Driver
from ...players.loading.factory import AgentFactory
from . import bookkeeping as books
from .contestant import Contestant, Fault
from .failures import BotError, Failure, FailureLog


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
    move_seconds: float | None = None
    run: str = ""  # Jobs of one run share their bots' processes.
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
    with undisturbed(), processes_of(job.run) as processes, closing(_Arena(job)) as arena:
        arena.begin(processes)
        finished = 0
        while arena.loop.advance():
            if on_finished and finished != (finished := int(arena.batch.finished.sum())):
                on_finished(finished)
        return arena.result()


class _Arena:
    def __init__(self, job: Job) -> None:
        self.job, size = job, len(job.deals)
        self._forfeits: defaultdict[int, dict[int, str]] = defaultdict(dict)  # By row and seat.
        self._log = FailureLog()
        self._contestants = [
            Contestant(recipe, seat, size, self, job.forfeit)
            for seat, recipe in enumerate(job.lineup)
        ]

    def begin(self, processes: Processes) -> None:
        job, contestants = self.job, self._contestants
        for each in contestants:
            each.sit_down(partial(self._host, each.seat, processes))
        history = max(each.history for each in contestants)
        self.batch = Batch(job.rules, seeds=deal_seeds(job.seed, job.deals), history=history)
        # Each match has chance of its own. So `greedy` answers two agents alike while they play
        # alike, and again from the next round on, which keeps their difference precise.
        keys = _stream(job.deals, job.seed, "coins", job.seating)
        lockstep = any(each.traits.minds_order for each in contestants)
        self.loop = PlayLoop(
            self.batch,
            cast(list[Driver], contestants),  # Each stands in for its agent's.
            range(len(contestants)),
            lockstep=lockstep,
            record=True,
            rng_keys=keys,
        )
        for each in contestants:
            if each.out:
                self._forfeit(each.seat, each.out, range(len(job.deals)))

    def close(self) -> None:
        for each in self._contestants:
            each.stand_up()
        vars(self).clear()  # The contestants point back to it, so it would linger in memory.

    def _host(self, seat: int, processes: Processes) -> LocalBot | RemoteBot:
        job, recipe = self.job, self.job.lineup[seat]
        if recipe.name in job.given_up:
            raise Mistake(job.given_up[recipe.name])
        seed = derive_seed(job.seed, "agent", job.deals.start, job.seating, seat)
        place = Place(job.rules, seed, len(job.deals), seat)
        return host(recipe, place, processes, job.forfeit, job.move_seconds)

    def refusal(self, row: int, action: int) -> str:
        try:
            self.batch.game(row).step(action)
        except IllegalAction as error:
            return str(error)
        raise AssertionError("The mask and the game disagree.")

    def penalise(self, seat: int, faults: list[Fault]) -> None:
        for fault in faults:
            self._forfeit(seat, fault, [fault.row])
        if out := self._contestants[seat].out:
            unfinished = np.flatnonzero(~self.batch.finished).tolist()
            self._forfeit(seat, out, [row for row in unfinished if row not in self._forfeits])

    def _forfeit(self, seat: int, fault: Fault, rows: Sequence[int]) -> None:
        lineup, name = self.job.lineup, self.job.lineup[seat].name
        # An agent with several seats loses a match only once.
        lost = [row for row in rows if all(lineup[at].name != name for at in self._forfeits[row])]
        if lost:
            position = int(self.batch.seeds[lost[0]]), seat, tuple(self.loop.moves(lost[0]))
            failure = Failure(name, fault.reason, *position, len(lost))
            if not self.job.forfeit:
                raise BotError(failure) from fault.error
            self._log.add(failure)
        for row in rows:
            self._forfeits[row][seat] = fault.reason
        self.loop.stop(np.array(rows, np.int64))

    def result(self) -> JobResult:
        scores = self.batch.scores
        forfeited = np.zeros(scores.shape, np.bool_)
        for row, seats in self._forfeits.items():
            forfeited[row, list(seats)] = True
        winners = _winners(scores, forfeited)
        tallies = np.array([each.tally() for each in self._contestants])
        tallies[:, books.MATCHES] = len(winners)
        tallies[:, books.WINS] = np.bincount(winners, minlength=len(tallies))
        tallies[:, books.ROUNDS] = self.loop.rounds.sum()
        tallies[:, books.POINTS] = scores.sum(axis=0)
        tallies[:, books.FORFEITS] = forfeited.sum(axis=0)
        strikes = [each.strikes for each in self._contestants]
        names = [recipe.name for recipe in self.job.lineup]
        records = records_of(self.loop, names, self._forfeits) if self.job.record else []
        rounds = self.loop.rounds, self.loop.endgame_rounds, self.loop.blocked_rounds
        failures = self._log.failures()
        return JobResult(winners.astype(np.int8), tallies, failures, strikes, records, *rounds)


def _winners(scores: Ints, forfeited: NDArray[np.bool_]) -> Ints:
    """The best score without a forfeit; among equals, the first on the offender's left."""
    players, offender = scores.shape[1], forfeited.argmax(axis=1, keepdims=True)
    distance = (np.arange(players) - offender - 1) % players
    winners: Ints = (np.where(forfeited, -1, scores) * players - distance).argmax(axis=1)
    return winners
