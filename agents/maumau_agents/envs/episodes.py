"""Matches in which a learner has one seat, as episodes. All three environments use them."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, Literal, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from maumau_env import (
    CALLER,
    NUM_ACTIONS,
    NUM_EVENTS,
    OBSERVATION_SIZE,
    PASS,
    RULE_FIELDS,
    Batch,
    Game,
    IllegalAction,
    Renderer,
    Reward,
    Rules,
    RulesLike,
    as_history,
    as_seed,
    forfeit_rewards,
    in_range,
)

from .._util.seeds import derive_seed
from ..play_loop import Isolation, PlayLoop, open_driver
from ..players.agent import Floats, Ints, Masks
from ..players.driver import Driver
from ..players.loading.factory import AgentLike, factory_for, make_agent, rules_for

Flags: TypeAlias = NDArray[np.bool_]

_ONLY_PASS = (np.arange(NUM_ACTIONS) == PASS).astype(np.int8)


class Episodes:
    """An episode is a match. Once it has terminated, its row offers only `PASS` until `deal`."""

    def __init__(
        self,
        size: int,
        seed: int | None = None,
        /,
        *,
        opponent: AgentLike | Driver = "builtin:greedy",
        seat: int | None = None,
        reward: Reward = "points",
        skip_forced: bool = True,
        on_illegal: Literal["forfeit", "raise"] = "forfeit",
        history: int = 0,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        move_seconds: float | None = None,
        in_process: bool = False,
        rules: RulesLike = None,
        **rule_fields: Any,
    ) -> None:
        if unknown := rule_fields.keys() - OPTIONS:
            raise TypeError(f"{min(unknown)!r} is no option. The options: {', '.join(OPTIONS)}.")
        runs = [] if isinstance(opponent, Driver) or "preset" in rule_fields else [opponent]
        self.rules = rules_for(runs, rules, **rule_fields)
        if on_illegal not in ("forfeit", "raise"):
            raise ValueError(f"on_illegal must be 'forfeit' or 'raise', not {on_illegal!r}.")
        if not isinstance(skip_forced, bool | np.bool_):
            raise TypeError(f"skip_forced must be True or False, not {skip_forced!r}.")
        self.renderer = Renderer(render_mode)
        self.observation_space: spaces.Space[Any] = spaces.Box(0, 1, (OBSERVATION_SIZE,))
        self.history = as_history(history)
        if self.history:
            events = spaces.Box(0, NUM_EVENTS - 1, (self.history,), np.int16)
            self.observation_space = spaces.Dict(observation=self.observation_space, history=events)
        self.action_space: spaces.Space[Any] = spaces.Discrete(NUM_ACTIONS)
        last_seat = self.rules.num_players - 1
        self._fixed_seat = None if seat is None else in_range("seat", seat, 0, last_seat)
        limit = 2**62 if max_episode_steps is None else max_episode_steps
        self._limit = in_range("max_episode_steps", limit, 1, 2**62)
        self._forfeits, self._at_rest, self._warned = on_illegal == "forfeit", False, False
        self._penalty = forfeit_rewards(self.rules, reward, 0)[0]

        seed = as_seed(seed)
        isolation = Isolation(move_seconds, in_process)
        driver = driver_for(opponent, self.rules, derive_seed(seed, "opponent"), isolation)
        self._opened = None if driver is opponent else driver
        history = max(self.history, driver.history)
        self.batch = Batch(self.rules, size, 0, reward=reward, renew=False, history=history)
        skip = "forced" if skip_forced else "nothing"
        self._loop = PlayLoop(self.batch, [driver], skip=skip, lockstep=True)
        self.rows = np.arange(size)
        self.seats, self.lengths = np.zeros((2, size), np.int64)
        self.terminated, self.truncated, self.forfeited = np.zeros((3, size), np.bool_)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        """Fix the deals, the seats and the opponent's choices from here on."""
        self._deals = np.random.PCG64(derive_seed(seed, "train deals"))
        self._seating = np.random.default_rng(derive_seed(seed, "train seats"))
        self._loop.drivers[0].seed(derive_seed(seed, "opponent"))

    def deal(self, rows: Ints | None = None, options: Sequence[Any] = ()) -> None:
        """Start new matches in those rows, or in all, with `reset`'s options for each if given.

        What they pay before the first step is kept for it.
        """
        if rows is not None:
            self._require_rest()
        rows = self.rows if rows is None else rows
        if not len(rows):
            return
        seeds = self._deals.random_raw(len(rows))
        staged = list(map(self._staged, seeds, options))
        self._at_rest = False
        self.batch.restart(rows, seeds)
        for row, game in zip(rows, staged, strict=False):
            if game:
                self.batch.place(row, game)
        drawn = self._seating.integers(self.rules.num_players, size=len(rows))
        self.seats[rows] = drawn if self._fixed_seat is None else self._fixed_seat
        learners = np.arange(self.rules.num_players) == self.seats[rows, np.newaxis]
        self._loop.seat(rows, np.where(learners, CALLER, 0))
        self.lengths[rows] = self.truncated[rows] = self.forfeited[rows] = 0
        self._play(self._loop.run)

    def _staged(self, seed: int, options: Mapping[str, Any] | None) -> Game | None:
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dict or None, not {options!r}.")
        given = {key: value for key, value in (options or {}).items() if key in ("dealer", "deck")}
        return Game(self.rules, seed, **given) if given else None

    def step(self, actions: ArrayLike) -> Floats:
        """The learner's rewards since its last action. An episode that is over ignores its own."""
        self._require_rest()
        moves = _as_actions(actions, len(self.rows))
        allowed = self.batch.action_masks.take(self.rows * NUM_ACTIONS + moves, mode="clip")
        illegal = (moves < 0) | (moves >= NUM_ACTIONS) | (allowed == 0)
        offenders = np.flatnonzero(self._loop.waiting & illegal)
        if len(offenders):
            self._forfeit(offenders, moves)
        paid: Floats = self._play(self._loop.step, moves).rewards
        rewards = paid.take(self.rows * self.rules.num_players + self.seats)
        rewards[offenders] += self._penalty
        self.lengths += 1
        self.truncated = self.lengths == self._limit
        self._loop.stop(np.flatnonzero(self.truncated))
        return rewards

    def _forfeit(self, rows: Ints, moves: Ints) -> None:
        if not self._forfeits:
            self._loop.step(moves)  # It refuses, and says why.
        if not self._warned:
            warnings.warn(
                "An illegal action forfeited a match: the action mask was ignored. "
                'It is info["action_mask"], and what action_masks() returns.',
                stacklevel=4,
            )
        self._loop.stop(rows)
        self._warned = self.forfeited[rows] = True

    def _play(self, play: Any, *arguments: Any) -> Any:
        self._at_rest = False  # If the opponent raises, the learner must not take over its turn.
        try:
            outcome = play(*arguments)
        except IllegalAction as error:
            raise IllegalAction(f"The opponent chose an illegal action. {error}") from None
        self._at_rest, self.terminated = True, self.batch.finished | self.forfeited
        return outcome

    def _require_rest(self) -> None:
        if not self._at_rest:
            raise ResetNeeded("Call reset() first, and again after an opponent has failed.")

    def observe(self, rows: Ints | None = None) -> Any:
        seats = self.seats if rows is None else self.seats[rows]
        observations = self.batch.observe(seats, rows)
        if not self.history:
            return observations
        histories = self.batch.recall(seats, self.history, rows)
        return {"observation": observations, "history": histories}

    def masks(self, rows: Ints | list[int] | slice = slice(None)) -> Masks:
        self._require_rest()
        masks = self.batch.action_masks[rows].copy()
        masks[self.terminated[rows].nonzero()] = _ONLY_PASS
        return masks

    def won(self, rows: Ints) -> Flags:
        return np.asarray(self.batch.scores[rows, self.seats[rows]] >= self.rules.target_score)

    def endings(self, rows: Ints) -> list[dict[str, Any]]:
        """What `info` says of each of these episodes once it has terminated."""
        facts = zip(self.terminated[rows].tolist(), self.won(rows).tolist(), strict=True)
        endings = [{"won": won} if terminated else {} for terminated, won in facts]
        for index in np.flatnonzero(self.forfeited[rows]):
            endings[index]["illegal_action"] = True
        return endings

    def render(self) -> list[Any]:
        """A picture of each match. A window has room for the first only."""
        rows = len(self.batch) if self.renderer.render_mode in ("ansi", "rgb_array") else 1
        return [self.renderer.render(self.batch.game(row)) for row in range(rows)]

    def close(self) -> None:
        self.renderer.close()
        if self._opened:
            self._opened.close()

    def refresh_window(self) -> None:
        if self.renderer.render_mode == "human":
            self.render()


OPTIONS = (*list(signature(Episodes).parameters)[2:-1], "preset", *RULE_FIELDS)


def driver_for(
    opponent: AgentLike | Driver, rules: Rules, seed: int, isolation: Isolation
) -> Driver:
    if isinstance(opponent, Driver):
        return opponent
    factory = factory_for(opponent)
    if factory.command or isolation.separates(factory):
        return open_driver(factory, rules, seed, isolation)
    # An object plays itself, not as a copy, and its errors pass unchanged.
    return Driver(make_agent(opponent, rules, seed), rules)


def by_row(observations: Any) -> list[Any]:
    if isinstance(observations, dict):
        rows = zip(*observations.values(), strict=True)
        return [dict(zip(observations, row, strict=True)) for row in rows]
    return list(observations)


def _as_actions(actions: ArrayLike, size: int) -> Ints:
    moves = np.asarray(actions)
    if moves.dtype.kind not in "iu":
        raise TypeError(f"An action must be an integer, not {moves.dtype}.")
    if moves.shape != (size,):
        raise ValueError(f"Expected one action per match, shape ({size},), not {moves.shape}.")
    return moves.astype(np.int64)
