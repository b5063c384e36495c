"""Many matches, stepped together."""

import copy
import os
import threading
from collections.abc import Iterable, Sized
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine import kernels
from ._engine.search.determinize import determinize
from ._engine.state import NONE, RECORD, Events, Ints, Seeds, States, blank_states
from ._engine.step import BatchBuffers, accept_actions, choose_randomly, follow_seeds, write_outputs
from ._engine.threads import CHUNKS_PER_THREAD, StepThreadPool
from ._util.checks import (
    Reward,
    as_flags,
    as_index,
    as_indices,
    as_ints,
    as_observations,
    as_reward,
    as_seed,
    as_seeds,
    in_range,
    writable,
)
from .cards import NUM_ACTIONS
from .errors import IllegalAction, refusal
from .events import as_history
from .game import Game
from .observation import OBSERVATION_SIZE, STATE_SIZE
from .rules import Rules, RulesLike, as_rules

MAX_GAMES = 2**24
MAX_THREADS = 256
_ROW_BYTES = 4 * OBSERVATION_SIZE
_BYTES_PER_GAME = RECORD.itemsize + _ROW_BYTES + NUM_ACTIONS + 100  # and a step's arrays
# Streaming from an address whose low bits lie just past the target's takes a third longer.
_SCRATCH_OFFSET = 640


class Batch:
    """Many matches under one set of rules, stepped together in compiled code.

    A step rewrites the rows of `observations`, `action_masks` and `histories` whose games moved.
    Every other array is new.

    Args:
        rules: A `Rules`, a preset's name, or `None` for the standard game.
        num_games: How many matches, whose seeds follow from `seed`.
        seed: `None` takes one from the operating system.
        threads: How many share a step. It never changes a result.
        reward: `"win"` pays for a match, and `"points"` for each round.
        seeds: One for each match, in place of `num_games` and `seed`.
        renew: Whether a finished match is replaced within the same step, or stays for `finished`
            to flag. By default only a batch made with `num_games` renews.
        history: How many events each seat recalls.

    Examples:
        >>> batch = Batch(num_games=1000, seed=7)
        >>> rewards, dones = batch.step(batch.random_actions())
        >>> batch.observations.shape, rewards.shape
        ((1000, 256), (1000, 2))
    """

    def __init__(
        self,
        rules: RulesLike = None,
        num_games: int | None = None,
        seed: int | None = None,
        threads: int = 1,
        reward: Reward = "win",
        *,
        seeds: Iterable[int] | None = None,
        renew: bool | None = None,
        history: int = 0,
    ) -> None:
        rules = as_rules(rules)
        if not isinstance(renew, bool | np.bool_ | None):
            raise TypeError(f"renew must be True, False or None, not {renew!r}.")
        if seeds is None and num_games is not None:
            match_seeds = _slot_seeds(as_seed(seed), _as_size(num_games))
        elif seeds is not None and num_games is None and seed is None:
            if not isinstance(seeds, Sized):
                raise TypeError(f"seeds must be a sequence of seeds, not {seeds!r}.")
            _as_size(len(seeds))
            match_seeds = as_seeds(seeds)
        else:
            raise ValueError("A Batch needs either num_games, with an optional seed, or seeds.")
        states = blank_states(rules, len(match_seeds))
        states["seed"] = match_seeds  # `random_actions` follow from the first.
        renew = bool(seeds is None if renew is None else renew)
        self._adopt(rules, states, _no_events(rules, len(states), history), threads, reward, renew)
        self._start(self._rows(None), match_seeds)

    def _adopt(
        self,
        rules: Rules,
        states: States,
        recalls: Events,
        threads: int,
        reward: Reward,
        renew: bool,
    ) -> None:
        reward, size = as_reward(reward), len(states)
        chunks = in_range("threads", threads, 1, MAX_THREADS) * CHUNKS_PER_THREAD
        buffers = BatchBuffers(
            states=states,
            legal=np.empty(size, np.int64),
            renew=renew,
            by_points=reward == "points",
            rng=np.array([states["seed"][0], 0], np.uint64),
            actions=np.empty(size, np.int8),
            observations=_aligned_rows(size, OBSERVATION_SIZE),
            scratch=_aligned_rows(chunks, OBSERVATION_SIZE, _SCRATCH_OFFSET),
            masks=np.empty((size, NUM_ACTIONS), np.int8),
            rewards=np.zeros((size, rules.num_players), np.float32),
            winners=np.full(size, NONE, np.int8),
            round_winners=np.full(size, NONE, np.int8),
            round_ended=np.zeros(size, np.bool_),
            recalls=recalls,
            histories=np.empty_like(recalls[:, 0]),
        )
        self._set_up(rules, reward, buffers)

    def _set_up(self, rules: Rules, reward: Reward, buffers: BatchBuffers) -> None:
        self._rules, self._reward = rules, reward
        self._buffers, self._states = buffers, buffers.states
        self._threads = StepThreadPool(buffers)
        self._everyone = np.ones(len(buffers.states), np.bool_)
        self._stale = True  # The observations are written when they are next wanted.
        self._stepping, self._reading = threading.Lock(), threading.Lock()
        write_outputs(buffers, self._rows(None), False)

    @classmethod
    def _from_states(
        cls, rules: Rules, states: States, recalls: Events, threads: int, reward: Reward
    ) -> Self:
        batch = cls.__new__(cls)
        batch._adopt(rules, states, recalls, threads, reward, renew=False)
        return batch

    @classmethod
    def from_games(
        cls, games: Iterable[Game], threads: int = 1, reward: Reward = "win", *, history: int = 0
    ) -> Self:
        """Copies of exactly these positions."""
        games = list(games)
        _as_size(len(games))
        for index, game in enumerate(games):
            if not isinstance(game, Game):
                raise TypeError(f"games[{index}] must be a Game, not {game!r}.")
            if game.rules != games[0].rules:
                raise ValueError(f"games[{index}] has other rules than games[0].")
        rules = games[0].rules
        states, recalls = blank_states(rules, len(games)), _no_events(rules, len(games), history)
        for index, game in enumerate(games):
            _copy_game(game, states, recalls, index)
        return cls._from_states(rules, states, recalls, threads, reward)

    @classmethod
    def from_observations(
        cls,
        rules: RulesLike,
        observations: ArrayLike,
        seed: int | None = None,
        threads: int = 1,
        reward: Reward = "win",
        *,
        weights: ArrayLike | None = None,
        history: int = 0,
    ) -> Self:
        """One sampled game per row, as `Game.from_observation` makes it.

        `weights`, of shape (rows, num_players - 1, 32), leans the deals towards a belief: how many
        times likelier each card is in each other hand than in the stock. Histories begin empty.
        """
        rules, observations = as_rules(rules), as_observations(observations)
        if observations.ndim != 2:
            raise ValueError(
                f"observations must have shape (rows, {OBSERVATION_SIZE}), "
                f"not {observations.shape}."
            )
        seeds = _slot_seeds(as_seed(seed), _as_size(len(observations)))
        states = determinize(rules, observations, seeds, weights)
        recalls = _no_events(rules, len(states), history)
        return cls._from_states(rules, states, recalls, threads, reward)

    def select(self, rows: ArrayLike) -> Self:
        """A new batch with copies of those games. A row may be named many times."""
        indices = self._rows(rows)
        _as_size(len(indices), (self._rules.num_players + 1) * self.history)
        with self._reading:
            states, recalls = self._states[indices], self._buffers.recalls[indices]
        return self._from_states(self._rules, states, recalls, self.threads, self._reward)

    # Copying

    def __getstate__(self) -> tuple[Rules, Reward, BatchBuffers]:
        with self._reading:
            games = self._buffers._replace(
                states=self._states.copy(), recalls=self._buffers.recalls.copy()
            )
        return self._rules, self._reward, games

    def __setstate__(self, state: tuple[Rules, Reward, BatchBuffers]) -> None:
        rules, reward, buffers = state
        buffers = buffers._replace(
            observations=_aligned_rows(*buffers.observations.shape),
            scratch=_aligned_rows(len(buffers.scratch), OBSERVATION_SIZE, _SCRATCH_OFFSET),
        )
        self._set_up(rules, reward, BatchBuffers(*writable(buffers)))

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    # Playing

    def step(
        self, actions: ArrayLike, active: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """One action in each game, or in each `active` one. Returns the rewards and the dones.

        If any action is illegal, no game moves.
        """
        buffers, size = self._buffers, len(self._states)
        moving = self._everyone if active is None else as_flags("active", active, size)
        with self._step_lock(), self._reading:
            row = accept_actions.call(
                as_ints("actions", actions, size), moving, buffers.legal, buffers.actions
            )
            if row != NONE:
                raise self._refusal(row, int(np.asarray(actions)[row]))
            self._threads.step()
            return buffers.rewards.copy(), buffers.winners != NONE

    def _step_lock(self) -> threading.Lock:
        """To move games, hold this and `_reading`. To read whole games, wait for `_reading`."""
        if self._stepping.locked():
            raise RuntimeError("Another thread is stepping this Batch. Give each thread its own.")
        return self._stepping

    def _refusal(self, row: int, action: int) -> IllegalAction:
        return refusal(self._rules, self._states[row], action, row)

    def random_actions(self) -> Ints:
        """A uniformly random legal action for each game; `PASS` for a finished one."""
        rng, actions = self._buffers.rng, np.empty(len(self._states), np.int64)
        choose_randomly.call(self._buffers.legal, rng[0], int(rng[1]), actions)
        rng[1] += 1
        return actions

    def restart(self, rows: ArrayLike, seeds: Iterable[int] | None = None) -> None:
        """Start the matches of these seeds in those rows, or else those that renewal would."""
        indices = self._rows(rows)
        match_seeds = self._states["seed"][indices] if seeds is None else as_seeds(seeds)
        if seeds is None:
            follow_seeds(match_seeds)
        elif len(match_seeds) != len(indices):
            raise ValueError(f"{len(indices)} rows need as many seeds, not {len(match_seeds)}.")
        self._start(indices, match_seeds)

    def _start(self, rows: Ints, seeds: Seeds) -> None:
        with self._step_lock(), self._reading:
            kernels.start(self._states, rows, seeds)
            if self.history:
                kernels.emit_rows(self._states, rows, self._buffers.recalls)
            write_outputs(self._buffers, rows, not self._stale)

    def place(self, row: int, game: Game) -> None:
        """Put a copy of that game into this row."""
        index = as_index("row", row, len(self))
        if not isinstance(game, Game) or game.rules != self._rules:
            raise ValueError(f"game must be a Game under the batch's rules, not {game!r}.")
        with self._step_lock(), self._reading:
            _copy_game(game, self._states, self._buffers.recalls, index)
            write_outputs(self._buffers, np.array([index]), True)

    # Looking

    def observe(
        self, seats: ArrayLike | None, rows: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Each game, or each of `rows`, as the seat given for it sees it, or else its mover."""
        return self._written(*self._viewers(seats, rows), OBSERVATION_SIZE)

    def states(self, rows: ArrayLike | None = None) -> NDArray[np.float32]:
        """The full state of each game, or of each of `rows`, counted from its mover."""
        return self._written(*self._viewers(None, rows), STATE_SIZE)

    def recall(self, seats: ArrayLike | None, length: int, rows: ArrayLike | None = None) -> Events:
        """As `observe`, but the last events that the seat saw: at most `history` of them."""
        start = self.history - in_range("length", length, 0, self.history)
        return self._buffers.recalls[(*self._viewers(seats, rows), slice(start, None))]

    def _viewers(self, seats: ArrayLike | None, rows: ArrayLike | None) -> tuple[Ints, Ints]:
        indices = self._rows(rows)
        if seats is None:
            return indices, self._states["mover"][indices].astype(np.int64)
        return indices, as_indices("seats", seats, self._rules.num_players, len(indices))

    def _written(self, rows: Ints, seats: Ints, width: int) -> NDArray[np.float32]:
        out = _aligned_rows(len(rows), width)
        with self._reading:
            kernels.observe(self._states, rows, seats, out, self._buffers.scratch[0])
        return out

    def game(self, index: int) -> Game:
        """A copy of that match as it stands, with an empty history."""
        row = as_index("game index", index, len(self))
        with self._reading:
            states = self._states[row : row + 1].copy()
            return Game._from_states(self._rules, states, self._buffers.recalls[row])

    def _rows(self, rows: ArrayLike | None) -> Ints:
        return np.arange(len(self)) if rows is None else as_indices("rows", rows, len(self))

    def __len__(self) -> int:
        return len(self._states)

    @property
    def num_games(self) -> int:
        return len(self._states)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def threads(self) -> int:
        return self._threads.threads

    @property
    def renews(self) -> bool:
        return self._buffers.renew

    @property
    def history(self) -> int:
        return int(self._buffers.histories.shape[1])

    @property
    def observations(self) -> NDArray[np.float32]:
        """Each game as its player to move sees it."""
        return self._outputs().observations

    @property
    def histories(self) -> Events:
        """The last `history` events that each game's player to move saw in this round."""
        return self._outputs().histories

    def _outputs(self) -> BatchBuffers:
        if self._stale:
            with self._reading:
                write_outputs(self._buffers, self._rows(None), True)
                self._stale = False
        return self._buffers

    @property
    def action_masks(self) -> NDArray[np.int8]:
        """The legal actions of each game's player to move."""
        return self._buffers.masks

    @property
    def current_players(self) -> Ints:
        return self._states["mover"].astype(np.int64)

    @property
    def scores(self) -> Ints:
        return self._states["scores"][:, : self._rules.num_players].astype(np.int64)

    @property
    def seeds(self) -> Seeds:
        """The seed of the match in each slot."""
        return self._states["seed"].copy()

    @property
    def finished(self) -> NDArray[np.bool_]:
        """Where a match has ended and stays."""
        return np.equal(self._buffers.legal, 0)

    @property
    def winners(self) -> Ints:
        """Who won a match in the last step, or -1."""
        return self._buffers.winners.astype(np.int64)

    @property
    def round_ended(self) -> NDArray[np.bool_]:
        """Where a round ended in the last step, with a winner or to be dealt again."""
        return self._buffers.round_ended.copy()

    @property
    def round_winners(self) -> Ints:
        """Who won a round in the last step; -1 if none ended, or if it was dealt again."""
        return self._buffers.round_winners.astype(np.int64)


def _as_size(num_games: int, events: int = 0) -> int:
    size = in_range("num_games", num_games, 1, MAX_GAMES)
    needed = size * (_BYTES_PER_GAME + 2 * events)
    if hasattr(os, "sysconf"):  # Elsewhere, an allocation that cannot be met fails by itself.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > memory:
            raise ValueError(
                f"num_games={size:,} needs {needed / 1e9:.1f} GB, "
                f"and this machine has {memory / 1e9:.1f} GB of memory."
            )
    return size


def _no_events(rules: Rules, size: int, history: int) -> Events:
    _as_size(size, (rules.num_players + 1) * as_history(history))
    return np.zeros((size, rules.num_players, history), np.int16)


def _copy_game(game: Game, states: States, recalls: Events, row: int) -> None:
    states[row] = game._states[0]
    if history := recalls.shape[2]:
        recalls[row] = [game.recall(seat, history) for seat in range(recalls.shape[1])]


def _slot_seeds(seed: int, size: int) -> Seeds:
    seeds = np.empty(size, np.uint64)
    kernels.slot_seeds(np.uint64(seed), seeds)
    return seeds


def _aligned_rows(rows: int, width: int, offset: int = 0) -> NDArray[np.float32]:
    """Rows that begin a cache line: streaming stores need that, and all wide ones gain by it.

    The first lies `offset` bytes past a multiple of an observation's size.
    """
    buffer = np.empty(rows * width + OBSERVATION_SIZE, np.float32)
    start = (offset - buffer.ctypes.data) % _ROW_BYTES // 4
    return buffer[start : start + rows * width].reshape(rows, width)
