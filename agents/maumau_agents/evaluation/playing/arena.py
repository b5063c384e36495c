"""Plays one block of deals in one seating, each match to its end."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from maumau_env import Batch, Record, Rules, action_name

from ...players.loading import Recipe
from ...players.protocol import Ints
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


def deal_seeds(seed: int, deals: range) -> books.Keys:
    """The match seeds of these deals of a run."""
    return _stream(deals, seed, "evaluation deals")


def _stream(deals: range, seed: int, *labels: str | int) -> books.Keys:
    """A number for each deal, however the deals are cut into blocks."""
    return np.random.PCG64(derive_seed(seed, *labels)).advance(deals.start).random_raw(len(deals))


def play(job: Job, on_finished: Callable[[int], None] | None = None) -> Outcome:
    """`on_finished` hears the number of finished matches, as it grows."""
    arena = _Arena(job)
    playing = len(job.deals)
    while arena.live.any():
        arena.step()
        if on_finished and playing != (playing := int(np.count_nonzero(arena.live))):
            on_finished(len(job.deals) - playing)
    return arena.outcome()


class _Arena:
    def __init__(self, job: Job) -> None:
        size, players = len(job.deals), job.rules.num_players
        self.job = job
        self.batch = Batch(job.rules, seeds=deal_seeds(job.seed, job.deals))
        self.live = np.ones(size, np.bool_)
        self._forfeited = np.zeros((size, players), np.bool_)
        self._failures: dict[int, Failure] = {}
        self._moves: list[NDArray[np.int8]] = []
        self._actions, self._clocks = np.zeros(size, np.int64), np.zeros(size, np.int64)
        # Each match has coins of its own. So `greedy` answers two agents alike while they play
        # alike, and again from the next round on, which keeps their difference precise.
        self._keys = _stream(job.deals, job.seed, "coins", job.seating)
        self._queues, self._coins = np.zeros((players, size), np.int64), np.zeros((players, size))
        self._lengths = np.zeros(players, np.int64)
        self._seats = [
            Contestant(recipe, number, self.batch, job.forfeit)
            for number, recipe in enumerate(job.lineup)
        ]
        for seat in self._seats:
            seed = derive_seed(job.seed, "agent", job.deals.start, job.seating, seat.number)
            self._penalise(seat, seat.sit_down(seed))
        self._watchers = [seat for seat in self._seats if seat.watches]

    def step(self) -> None:
        batch, live, actions = self.batch, self.live, self._actions
        movers, queues, coins = batch.current_players, self._queues, self._coins
        books.line_up(
            *(batch.action_masks, movers, live, self._keys, self._clocks),
            *(actions, queues, coins, self._lengths),
        )
        for seat, length in zip(self._seats, self._lengths.tolist(), strict=True):
            if length:
                queue = seat.number, slice(length)
                self._penalise(seat, seat.choose(queues[queue], coins[queue], actions))
        _, done = batch.step(actions, active=live)
        self._moves.append(np.empty(len(live), np.int8))
        books.note_step(actions, batch.round_winners, live, self._clocks, self._moves[-1])
        for seat in self._watchers:
            self._penalise(seat, seat.watch(np.flatnonzero(live), movers, actions))
        live[done] = False

    def _penalise(self, seat: Contestant, faults: list[Fault]) -> None:
        if not faults:
            return
        row, reason, error = faults[0]
        if seat.number not in self._failures:
            moves = [int(step[row]) for step in self._moves]
            self._failures[seat.number] = Failure(
                seat.recipe.name, reason, int(self.batch.seeds[row]), seat.number, tuple(moves)
            )
        if not self.job.forfeit:
            raise BotError(self._failures[seat.number]) from error
        rows = [fault.row for fault in faults]
        self._forfeited[rows, seat.number], self.live[rows] = True, False

    def outcome(self) -> Outcome:
        scores = self.batch.scores
        winners = self._winners(scores)
        for seat in self._seats:
            seat.stand_up()
        tallies = np.array([seat.tally for seat in self._seats])
        tallies[:, books.MATCHES] = len(winners)
        tallies[:, books.WINS] = np.bincount(winners, minlength=len(tallies))
        tallies[:, books.ROUNDS] = (self._clocks >> books.ROUND_BITS).sum()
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
        histories = np.array(self._moves, np.int8).reshape(-1, len(self.live)).T
        return [
            Record(self.job.rules, seed, moves[moves != books.NO_MOVE].tolist(), players=names)
            for seed, moves in zip(self.batch.seeds.tolist(), histories, strict=True)
        ]
