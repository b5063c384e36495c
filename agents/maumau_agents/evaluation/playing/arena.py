"""Plays one block of deals in one seating, each match to its end."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from maumau_env import Batch, IllegalAction, Record, Rules, action_name

from ...players.loading import Recipe
from ...players.protocol import Ints
from ...playing import PlayLoop
from ...seeds import derive_seed
from . import bookkeeping as books
from .contestant import Contestant, Fault


@dataclass(frozen=True)
class Job:
    """All that a worker needs. Its outcome depends on nothing else."""

    rules: Rules
    seed: int  # The user's.
    deals: range
    seating: int  # Which replay of these deals this is.
    lineup: tuple[Recipe, ...]  # By seat.
    forfeit: bool = False
    record: bool = False


@dataclass(frozen=True)
class Failure:
    """A bot's mistake. `Record(rules, seed, moves).game()` is the position in which it was made."""

    agent: str
    reason: str
    seed: int
    seat: int
    moves: tuple[int, ...]

    def __str__(self) -> str:
        position = " ".join(map(action_name, self.moves))
        when = f"after the moves {position}" if position else "at its start."
        where = f"It sat in seat {self.seat} of the match with seed {self.seed}"
        return f"{self.agent} {self.reason} {where}, {when}"


class BotError(ValueError):
    """A bot raised, or gave no legal action. `failure` tells where, `results` what was finished."""

    results: object = None

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


@dataclass
class Outcome:
    winners: NDArray[np.int8]  # A seat for each deal.
    tallies: books.Tally  # A row for each seat.
    failures: dict[int, Failure] = field(default_factory=dict)  # Each seat's first.
    records: list[Record] = field(default_factory=list)


def deal_seeds(seed: int, deals: range) -> NDArray[np.uint64]:
    """The match seeds of these deals of a run."""
    return _stream(deals, seed, "evaluation deals")


def _stream(deals: range, seed: int, *labels: str | int) -> NDArray[np.uint64]:
    """A number for each deal, however the deals are cut into blocks."""
    return np.random.PCG64(derive_seed(seed, *labels)).advance(deals.start).random_raw(len(deals))


def play(job: Job, on_finished: Callable[[int], None] | None = None) -> Outcome:
    """`on_finished` hears the number of finished matches, as it grows."""
    arena = _Arena(job)
    finished = 0
    try:
        while arena.loop.advance():
            if on_finished and finished != (finished := int(arena.batch.finished.sum())):
                on_finished(finished)
        return arena.outcome()
    finally:
        vars(arena).clear()  # Its contestants point back to it, so it would linger in memory.


class _Arena:
    def __init__(self, job: Job) -> None:
        size, players = len(job.deals), job.rules.num_players
        self.job = job
        self._forfeited = np.zeros((size, players), np.bool_)
        self._failures: dict[int, Failure] = {}
        self._contestants = [
            Contestant(recipe, seat, job.forfeit, self._penalise, self._refusal)
            for seat, recipe in enumerate(job.lineup)
        ]
        labels = "agent", job.deals.start, job.seating
        faults = [
            each.sit_down(job.rules, derive_seed(job.seed, *labels, each.seat), size)
            for each in self._contestants
        ]
        history = max(each.history for each in self._contestants)
        self.batch = Batch(job.rules, seeds=deal_seeds(job.seed, job.deals), history=history)
        # Each match has chance of its own. So `greedy` answers two agents alike while they play
        # alike, and again from the next round on, which keeps their difference precise.
        keys = _stream(job.deals, job.seed, "coins", job.seating)
        lockstep = any(each.minds_order for each in self._contestants)
        self.loop = PlayLoop(
            self.batch,
            self._contestants,
            range(players),
            lockstep=lockstep,
            record=True,
            rng_keys=keys,
        )
        for seat, each in enumerate(faults):
            self._penalise(seat, each)

    def _refusal(self, row: int, action: int) -> IllegalAction:
        try:
            self.batch.game(row).step(action)
        except IllegalAction as error:
            return error
        raise AssertionError("The mask and the game disagree.")

    def _penalise(self, seat: int, faults: list[Fault]) -> None:
        if not faults:
            return
        row, reason, error = faults[0]
        if seat not in self._failures:
            position = int(self.batch.seeds[row]), seat, tuple(self.loop.moves(row))
            self._failures[seat] = Failure(self.job.lineup[seat].name, reason, *position)
        if not self.job.forfeit:
            raise BotError(self._failures[seat]) from error
        rows = [fault.row for fault in faults]
        self._forfeited[rows, seat] = True
        self.loop.stop(rows)

    def outcome(self) -> Outcome:
        scores = self.batch.scores
        winners = self._winners(scores)
        tallies = np.array([each.stand_up() for each in self._contestants])
        tallies[:, books.MATCHES] = len(winners)
        tallies[:, books.WINS] = np.bincount(winners, minlength=len(tallies))
        tallies[:, books.ROUNDS] = self.loop.rounds.sum()
        tallies[:, books.POINTS] = scores.sum(axis=0)
        tallies[:, books.FORFEITS] = self._forfeited.sum(axis=0)
        records = self._records() if self.job.record else []
        return Outcome(winners.astype(np.int8), tallies, self._failures, records)

    def _winners(self, scores: Ints) -> Ints:
        """The best score without a forfeit; among equals, the first on the offender's left."""
        players = scores.shape[1]
        offender = self._forfeited.argmax(axis=1, keepdims=True)
        distance = (np.arange(players) - offender - 1) % players
        winners: Ints = (np.where(self._forfeited, -1, scores) * players - distance).argmax(axis=1)
        return winners

    def _records(self) -> list[Record]:
        names = [recipe.name for recipe in self.job.lineup]
        return [
            Record(self.job.rules, seed, self.loop.moves(row), players=names)
            for row, seed in enumerate(self.batch.seeds.tolist())
        ]
