"""Many matches, stepped together."""

import copy
import os
from collections.abc import Iterable, Sized
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .cards import NUM_ACTIONS
from .checks import (
    Reward,
    as_flags,
    as_index,
    as_indices,
    as_ints,
    as_reward,
    as_seed,
    as_seeds,
    in_range,
    plain,
)
from .engine import kernels
from .engine.crew import SHARES_PER_THREAD, Crew
from .engine.machine import CACHE_LINE
from .engine.state import NONE, OVER, RECORD, States, blank_states
from .engine.stepping import Work, choose_randomly, hand_in, show
from .fields import OBSERVATION_SIZE, STATE_SIZE
from .game import Game
from .illegal import IllegalAction, explain
from .imagine import imagine_states
from .rules import Rules, as_rules

MAX_GAMES = 2**24
MAX_THREADS = 256
_BYTES_PER_GAME = RECORD.itemsize + 4 * OBSERVATION_SIZE + NUM_ACTIONS + 100  # and a step's arrays


class Batch:
    """Matches under one set of rules.

    With `num_games`, a finished match is replaced within the same step. With `seeds`, and from the
    other constructors, it stays as it lies, and `finished` flags it.

    A step rewrites the rows of `observations` and `action_masks` whose games moved. Every other
    array is new.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        num_games: int | None = None,
        seed: int | None = None,
        threads: int = 1,
        reward: Reward = "win",
        *,
        seeds: Iterable[int] | None = None,
    ) -> None:
        rules = as_rules(rules)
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
        kernels.start(states, np.arange(len(states)), match_seeds)
        self._adopt(rules, states, threads, reward, renew=seeds is None)

    def _adopt(
        self, rules: Rules, states: States, threads: int, reward: Reward, renew: bool
    ) -> None:
        reward, size = as_reward(reward), len(states)
        shares = in_range("threads", threads, 1, MAX_THREADS) * SHARES_PER_THREAD
        work = Work(
            states=states,
            legal=np.empty(size, np.int64),
            renew=renew,
            by_points=reward == "points",
            dice=np.array([states["seed"][0], 0], np.uint64),
            actions=np.empty(size, np.int8),
            observations=_aligned_rows(size, OBSERVATION_SIZE),
            drafts=_aligned_rows(shares, OBSERVATION_SIZE),
            masks=np.empty((size, NUM_ACTIONS), np.int8),
            rewards=np.zeros((size, rules.num_players), np.float32),
            winners=np.full(size, NONE, np.int8),
            round_winners=np.full(size, NONE, np.int8),
        )
        show(work, np.arange(size))
        self._set_up(rules, reward, work)

    def _set_up(self, rules: Rules, reward: Reward, work: Work) -> None:
        self._rules, self._reward, self._work, self._states = rules, reward, work, work.states
        self._crew, self._everyone = Crew(work), np.ones(len(work.states), np.bool_)

    @classmethod
    def _from_states(cls, rules: Rules, states: States, threads: int, reward: Reward) -> Self:
        batch = cls.__new__(cls)
        batch._adopt(rules, states, threads, reward, renew=False)
        return batch

    @classmethod
    def from_games(cls, games: Iterable[Game], threads: int = 1, reward: Reward = "win") -> Self:
        """Copies of exactly these positions."""
        games = list(games)
        _as_size(len(games))
        for index, game in enumerate(games):
            if not isinstance(game, Game):
                raise TypeError(f"games[{index}] must be a Game, not {game!r}.")
            if game.rules != games[0].rules:
                raise ValueError(f"games[{index}] has other rules than games[0].")
        states = blank_states(games[0].rules, len(games))
        for index, game in enumerate(games):
            states[index] = game._states[0]
        return cls._from_states(games[0].rules, states, threads, reward)

    @classmethod
    def from_observations(
        cls,
        rules: Rules | None,
        observations: ArrayLike,
        seed: int | None = None,
        threads: int = 1,
        reward: Reward = "win",
        *,
        weights: ArrayLike | None = None,
    ) -> Self:
        """One sampled game per row, as `Game.from_observation` makes it.

        `weights`, of shape (rows, num_players - 1, 32), leans the deals towards a belief: how many
        times likelier each card is in each other hand than in the stock.
        """
        rules, observations = as_rules(rules), np.asarray(observations)
        if observations.ndim != 2:
            raise ValueError(
                f"observations must have shape (rows, {OBSERVATION_SIZE}), "
                f"not {observations.shape}."
            )
        seeds = _slot_seeds(as_seed(seed), _as_size(len(observations)))
        states = imagine_states(rules, observations, seeds, weights)
        return cls._from_states(rules, states, threads, reward)

    def select(self, rows: ArrayLike) -> Self:
        """A new batch with copies of those games. A row may be named many times."""
        indices = self._rows(rows)
        _as_size(len(indices))
        return self._from_states(self._rules, self._states[indices], self.threads, self._reward)

    # Copying

    def __getstate__(self) -> tuple[Rules, Reward, Work]:
        return self._rules, self._reward, self._work

    def __setstate__(self, state: tuple[Rules, Reward, Work]) -> None:
        rules, reward, work = state
        # A pickle may lend its arrays read-only, as one in shared memory does.
        parts: list[Any] = [plain(part) if isinstance(part, np.ndarray) else part for part in work]
        observations = _aligned_rows(*work.observations.shape)
        observations[:] = work.observations
        self._set_up(rules, reward, Work(*parts)._replace(observations=observations))

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    # Playing

    def step(
        self, actions: ArrayLike, active: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """One action in each game, or in each `active` one. Returns the rewards and the dones.

        If any action is illegal, no game moves.
        """
        work, size = self._work, len(self._states)
        moving = self._everyone if active is None else as_flags("active", active, size)
        row = hand_in(as_ints("actions", actions, size), moving, work.legal, work.actions)
        if row != NONE:
            reason = explain(self._states[row], int(np.asarray(actions)[row]))
            raise IllegalAction(f"Game {row}: {reason}")
        self._crew.step()
        return work.rewards.copy(), work.winners != NONE

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game; `PASS` for a finished one."""
        dice, actions = self._work.dice, np.empty(len(self._states), np.int64)
        choose_randomly(self._work.legal, dice[0], int(dice[1]), actions)
        dice[1] += 1
        return actions

    def restart(self, rows: ArrayLike, seeds: Iterable[int]) -> None:
        """Start the matches of these seeds in those rows."""
        indices, match_seeds = self._rows(rows), as_seeds(seeds)
        if len(match_seeds) != len(indices):
            raise ValueError(f"{len(indices)} rows need as many seeds, not {len(match_seeds)}.")
        kernels.start(self._states, indices, match_seeds)
        show(self._work, indices)

    # Looking

    def observe(self, seats: ArrayLike, rows: ArrayLike | None = None) -> NDArray[np.float32]:
        """Each game, or each of `rows`, as the seat given for it sees it."""
        indices = self._rows(rows)
        viewers = as_indices("seats", seats, self._rules.num_players, len(indices))
        observations = np.empty((len(indices), OBSERVATION_SIZE), np.float32)
        kernels.observe(self._states, indices, viewers, observations)
        return observations

    def states(self, rows: ArrayLike | None = None) -> NDArray[np.float32]:
        """The full state of each game, or of each of `rows`, counted from its mover."""
        indices = self._rows(rows)
        movers = self._states["mover"][indices].astype(np.int64)
        states = np.empty((len(indices), STATE_SIZE), np.float32)
        kernels.observe(self._states, indices, movers, states)
        return states

    def game(self, index: int) -> Game:
        """A copy of that match as it stands, with an empty history."""
        row = as_index("game index", index, len(self))
        return Game._from_states(self._rules, self._states[row : row + 1].copy())

    def _rows(self, rows: ArrayLike | None) -> NDArray[np.int64]:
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
        return self._crew.threads

    @property
    def observations(self) -> NDArray[np.float32]:
        """Each game as its player to move sees it."""
        return self._work.observations

    @property
    def action_masks(self) -> NDArray[np.int8]:
        return self._work.masks

    @property
    def current_players(self) -> NDArray[np.int64]:
        return self._states["mover"].astype(np.int64)

    @property
    def scores(self) -> NDArray[np.int64]:
        return self._states["scores"][:, : self._rules.num_players].astype(np.int64)

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """The seed of the match in each slot."""
        return self._states["seed"].copy()

    @property
    def finished(self) -> NDArray[np.bool_]:
        return np.asarray(self._states["phase"] == OVER)

    @property
    def winners(self) -> NDArray[np.int64]:
        """Who won a match in the last step, or -1."""
        return self._work.winners.astype(np.int64)

    @property
    def round_winners(self) -> NDArray[np.int64]:
        """Who won a round in the last step, or -1."""
        return self._work.round_winners.astype(np.int64)


def _as_size(num_games: int) -> int:
    size = in_range("num_games", num_games, 1, MAX_GAMES)
    if hasattr(os, "sysconf"):  # Elsewhere, an allocation that cannot be met fails by itself.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size * _BYTES_PER_GAME > memory:
            raise ValueError(
                f"num_games={size:,} needs {size * _BYTES_PER_GAME / 1e9:.1f} GB, "
                f"and this machine has {memory / 1e9:.1f} GB of memory."
            )
    return size


def _slot_seeds(seed: int, size: int) -> NDArray[np.uint64]:
    seeds = np.empty(size, np.uint64)
    kernels.slot_seeds(np.uint64(seed), seeds)
    return seeds


def _aligned_rows(rows: int, width: int) -> NDArray[np.float32]:
    """Rows that begin a cache line: streaming stores need that, and all wide ones gain by it."""
    buffer = np.empty(rows * width + CACHE_LINE // 4, np.float32)
    start = -buffer.ctypes.data % CACHE_LINE // 4
    return buffer[start : start + rows * width].reshape(rows, width)
