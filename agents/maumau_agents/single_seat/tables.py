"""Matches that play themselves up to the learner's next decision."""

import warnings
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete, Space
from numpy.typing import ArrayLike, NDArray

from maumau_env import (
    NUM_ACTIONS,
    OBSERVATION_SIZE,
    PASS,
    Batch,
    IllegalAction,
    Renderer,
    Reward,
    Rules,
    as_rules,
    as_seed,
    compiled,
    forfeit_rewards,
)

from ..players.driver import Driver
from ..players.loading import AgentLike, make_agent
from ..players.protocol import Floats, Ints, Masks
from ..seeds import derive_seed

Flags: TypeAlias = NDArray[np.bool_]

_ONLY_PASS = (np.arange(NUM_ACTIONS) == PASS).astype(np.int8)
_ASK = -1  # In place of an action: the opponent has a choice.


class Tables:
    """A `Batch` in which the learner has one seat of each match, and `opponent` the others.

    An episode is a match. Once it is done, its row offers only `PASS` until it is dealt anew.
    """

    def __init__(
        self,
        size: int,
        seed: int | None = None,
        *,
        opponent: AgentLike = "greedy",
        seat: int | None = None,
        reward: Reward = "points",
        skip_forced: bool = True,
        on_illegal: Literal["forfeit", "raise"] = "forfeit",
        render_mode: str | None = None,
        rules: Rules | None = None,
        **rule_fields: Any,
    ) -> None:
        self.rules = replace(as_rules(rules), **rule_fields)
        if on_illegal not in ("forfeit", "raise"):
            raise ValueError(f"on_illegal must be 'forfeit' or 'raise', not {on_illegal!r}.")
        if not isinstance(skip_forced, bool | np.bool_):
            raise TypeError(f"skip_forced must be True or False, not {skip_forced!r}.")
        self.renderer = Renderer(render_mode)
        self._fixed_seat = _as_seat(seat, self.rules)
        self._skip_forced, self._forfeits = bool(skip_forced), on_illegal == "forfeit"
        # Unlike a batch made by `num_games`, a selection lets a finished match lie.
        self.batch = Batch(self.rules, size, 0, reward=reward).select(np.arange(size))
        self._penalty = forfeit_rewards(self.rules, reward, 0)[0]
        self.seats = np.zeros(size, np.int64)
        self.won = np.zeros(size, np.bool_)
        self.forfeited = np.zeros(size, np.bool_)
        self._playing = np.zeros(size, np.bool_)
        self._unpaid = np.zeros(size, np.float32)
        self._at_rest = self._warned = False
        seed = as_seed(seed)
        agent = make_agent(opponent, self.rules, derive_seed(seed, "opponent"))
        self._opponent = Driver(agent, size, self.rules.num_players)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        """Fix the deals, the seats and the opponent's choices from here on."""
        self._deals = np.random.PCG64(derive_seed(seed, "train deals"))
        self._seating = np.random.default_rng(derive_seed(seed, "train seats"))
        self._opponent.seed(derive_seed(seed, "opponent"))

    def reset(self) -> None:
        """Start a new match in every row."""
        self._at_rest = True
        self.deal(np.arange(len(self.batch)))

    def deal(self, rows: Ints) -> None:
        """Start new matches in those rows. What they pay before the first step is kept for it."""
        self._require_rest()
        if not len(rows):
            return
        self._at_rest = False
        self.batch.restart(rows, self._deals.random_raw(len(rows)))
        drawn = self._seating.integers(self.rules.num_players, size=len(rows))
        self.seats[rows] = drawn if self._fixed_seat is None else self._fixed_seat
        self._opponent.reset(
            rows, np.arange(self.rules.num_players) != self.seats[rows, np.newaxis]
        )
        self.won[rows] = self.forfeited[rows] = False
        self._playing[rows], self._unpaid[rows] = True, 0
        self._play_on()

    def step(self, actions: ArrayLike) -> tuple[Floats, Flags]:
        """The learner's rewards since its last action, and which matches are over.

        The action for a match that is already over is ignored.
        """
        self._require_rest()
        moves = _as_actions(actions, len(self.batch))
        offenders = self._offenders(moves)
        self._move(moves, self._playing & ~offenders, self.seats)
        if offenders.any():
            self.forfeited |= offenders
            self._playing &= ~offenders
            self._unpaid[offenders] += self._penalty
        self._play_on()
        rewards, self._unpaid = self._unpaid, np.zeros_like(self._unpaid)
        return rewards, ~self._playing

    def observe(self, rows: Ints | None = None) -> Floats:
        return self.batch.observe(self.seats if rows is None else self.seats[rows], rows)

    def masks(self) -> Masks:
        self._require_rest()
        masks = self.batch.action_masks.copy()
        masks[~self._playing] = _ONLY_PASS
        return masks

    def outcome(self, row: int) -> dict[str, Any]:
        """What the last `info` of an episode says."""
        forfeit = {"illegal_action": True} if self.forfeited[row] else {}
        return {"won": bool(self.won[row]), **forfeit}

    def render(self) -> list[Any]:
        """A picture of each match. A window has room for the first only."""
        rows = len(self.batch) if self.renderer.render_mode in ("ansi", "rgb_array") else 1
        return [self.renderer.render(self.batch.game(row)) for row in range(rows)]

    def refresh_window(self) -> None:
        if self.renderer.render_mode == "human":
            self.render()

    def _offenders(self, moves: Ints) -> Flags:
        """The rows that forfeit. Under "raise" there are none: `Batch` refuses and says why."""
        known = (moves >= 0) & (moves < NUM_ACTIONS)
        legal = known & (self.batch.action_masks[np.arange(len(moves)), moves * known] != 0)
        offenders: Flags = self._playing & ~legal & self._forfeits
        if not self._warned and offenders.any():
            warnings.warn(
                "An illegal action forfeited a match: the action mask was ignored. "
                'It is info["action_mask"], and what action_masks() returns.',
                stacklevel=4,
            )
            self._warned = True
        return offenders

    def _play_on(self) -> None:
        """Make every move that is not the learner's to choose."""
        batch, masks = self.batch, self.batch.action_masks
        moves, moving = np.zeros(len(batch), np.int64), self._playing.copy()
        movers = batch.current_players
        while _find_moves(masks, movers, self.seats, self._skip_forced, moves, moving):
            asked = (moves == _ASK).nonzero()[0]
            if len(asked):
                seen = batch.observations[asked]
                moves[asked] = self._opponent.act(asked, movers[asked], seen, masks[asked])
            try:
                self._move(moves, moving, movers)
            except IllegalAction as error:
                raise IllegalAction(f"The opponent chose an illegal action. {error}") from None
            movers = batch.current_players
        self._at_rest = True

    def _move(self, moves: Ints, moving: Flags, movers: Ints) -> None:
        rewards, _ = self.batch.step(moves, moving)
        self._at_rest = False  # If the opponent raises, the learner must not take over its turn.
        _collect(rewards, self.batch.winners, self.seats, self._unpaid, self._playing, self.won)
        if self._opponent.watches:
            self._opponent.watch(np.flatnonzero(moving), movers[moving], moves[moving])

    def _require_rest(self) -> None:
        if not self._at_rest:
            raise ResetNeeded("Call reset() first, and again after an opponent has failed.")


@compiled
def _find_moves(
    masks: Masks, movers: Ints, seats: Ints, skip_forced: bool, moves: Ints, moving: Flags
) -> bool:
    """Narrow `moving` to the rows that need no learner, and note each one's only move or `_ASK`."""
    any_moving = False
    for row in range(len(masks)):
        moves[row] = PASS
        if not moving[row]:
            continue
        options = total = 0
        for action in range(NUM_ACTIONS):
            options += masks[row, action]
            total += action * masks[row, action]
        if not options or (movers[row] == seats[row] and (options > 1 or not skip_forced)):
            moving[row] = False
        else:
            moves[row], any_moving = total if options == 1 else _ASK, True
    return any_moving


@compiled
def _collect(
    rewards: Floats, winners: Ints, seats: Ints, unpaid: Floats, playing: Flags, won: Flags
) -> None:
    for row in range(len(seats)):
        unpaid[row] += rewards[row, seats[row]]
        if winners[row] >= 0:
            playing[row], won[row] = False, winners[row] == seats[row]


def spaces() -> tuple[Space[Any], Space[Any]]:
    """The observation space and the action space of one match."""
    return Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32), Discrete(NUM_ACTIONS)


def _as_seat(seat: Any, rules: Rules) -> int | None:
    if seat is None:
        return None
    if isinstance(seat, bool) or not isinstance(seat, int | np.integer):
        raise TypeError(f"seat must be an integer or None, not {seat!r}.")
    if not 0 <= seat < rules.num_players:
        raise ValueError(f"seat must be from 0 to {rules.num_players - 1}, not {seat}.")
    return int(seat)


def _as_actions(actions: ArrayLike, size: int) -> Ints:
    moves = np.asarray(actions)
    if moves.dtype.kind not in "iu":
        raise TypeError(f"An action must be an integer, not {moves.dtype}.")
    if moves.shape != (size,):
        raise ValueError(f"Expected one action per match, shape ({size},), not {moves.shape}.")
    return moves.astype(np.int64)
