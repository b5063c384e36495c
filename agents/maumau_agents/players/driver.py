"""Runs one agent over the rows of many matches, whether or not it has memory."""

import inspect
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import Skip, as_history

from .adapters import reseed
from .agent import Agent, Floats, Ints, Masks, Probabilities, Uniforms
from .baselines.heuristics import GreedyPlayer, RandomPlayer
from .player import acts_in_place


class Driver:
    """Keeps an agent's state, one row per match and seat.

    `rows` are indices of matches, below `num_games`, and seats are absolute. At first the agent
    has just started a match in every seat of every row; `reset` says otherwise. Given a `skip`,
    the loop takes no other shortcut either.
    """

    is_driver = True  # The play loop seats whatever says so as it is.

    def __init__(
        self, agent: Agent, num_games: int, num_players: int, skip: Skip | None = None
    ) -> None:
        self.agent: Any = agent
        self.remembers = hasattr(agent, "initial_state")
        self.watches = self.remembers and hasattr(agent, "watch")
        self._in_place = acts_in_place(agent)
        self.hand_only = not skip and self._in_place and type(agent) in (GreedyPlayer, RandomPlayer)
        self.history = history_of(agent)
        routine = self._in_place and hasattr(agent, "plays_routine")
        self.skip: Skip = skip or ("routine" if routine else "forced")
        self._players = num_players
        self._seated = np.ones((num_games, num_players), np.bool_)
        if self.remembers:
            slots = np.arange(num_games * num_players)
            self._state = _take(self._initial_state(len(slots)), slots)  # A copy of our own.

    def seed(self, seed: int) -> None:
        reseed(self.agent, seed)

    def reset(self, rows: Ints, seated: NDArray[np.bool_] | None = None) -> None:
        """New matches begin in these rows.

        `seated`, of shape (len(rows), num_players) or (num_players,), flags the seats that the
        agent plays in them; by default all. Only those are told of the steps.
        """
        if self.remembers and len(rows):
            self._seated[rows] = True if seated is None else seated
            slots = (rows[:, np.newaxis] * self._players + np.arange(self._players)).ravel()
            _put(self._state, slots, self._initial_state(len(slots)))

    def act(
        self,
        rows: Ints,
        seats: Ints | int,
        observations: Floats,
        masks: Masks,
        uniforms: Uniforms | None = None,
        histories: NDArray[np.int16] | None = None,
    ) -> Ints:
        """One action per row, of the right shape and type but perhaps illegal.

        The arrays are already cut to `rows`, and the agent may keep or change them. An agent with
        memory is asked only where there is a choice. `uniforms`, one per row, replace the
        generator of `random` and `greedy`, so that each match can have chance of its own.
        """
        if not len(rows):
            return np.empty(0, np.int64)
        extra = {"histories": histories} if self.history else {}
        if self.remembers:
            return self._act_from_memory(rows * self._players + seats, observations, masks, extra)
        if self._in_place:
            actions: Ints = self.agent.act_on_rows(
                observations, masks, np.arange(len(rows)), uniforms
            )
            return actions
        return _checked(self.agent.act(observations, masks, **extra), len(rows))

    def probabilities(
        self, observations: Floats, masks: Masks, histories: NDArray[np.int16] | None
    ) -> Probabilities:
        """The agent's own chance of each action; NaN where it does not say."""
        if self.remembers or not callable(getattr(self.agent, "probabilities", None)):
            return np.full(masks.shape, np.nan)
        extra = {"histories": np.array(histories)} if self.history else {}
        given = self.agent.probabilities(observations.copy(), masks.copy(), **extra)
        policy = np.asarray(given, np.float64)
        if policy.shape != masks.shape or not np.allclose((policy * masks).sum(1), 1, atol=1e-3):
            raise ValueError(
                f"probabilities must have shape {masks.shape} and add up to 1 over legal actions"
            )
        return policy

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        """Tell the agent's seats of the step just taken in each of these rows.

        Call it after every step, and before `reset` if that step ended the match.
        """
        if not self.watches:
            return
        which, seats = self._seated[rows].nonzero()
        if len(which):
            slots = rows[which] * self._players + seats
            relative = (movers[which] - seats) % self._players
            state = self.agent.watch(relative, actions[which], _take(self._state, slots))
            _put(self._state, slots, state)

    def _act_from_memory(
        self, slots: Ints, observations: Floats, masks: Masks, extra: dict[str, Any]
    ) -> Ints:
        actions: Ints = masks.argmax(axis=1)
        asked = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        if len(asked):
            slots, extra = slots[asked], _take(extra, asked)
            state = _take(self._state, slots)
            answer = self.agent.act(observations[asked], masks[asked], state, **extra)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise TypeError("An agent with memory must return (actions, state) from act.")
            actions[asked] = _checked(answer[0], len(asked))
            _put(self._state, slots, answer[1])
        return actions

    def _initial_state(self, rows: int) -> Any:
        state = self.agent.initial_state(rows)
        _check_rows(state, rows)
        return state


def history_of(agent: object) -> int:
    """How many events the agent is given. A bot may well keep other things under this name."""
    length = getattr(agent, "history", 0)
    if not isinstance(length, Real) or not length:
        return 0
    names = list(inspect.signature(getattr(agent, "act")).parameters)  # noqa: B009
    is_its_state = hasattr(agent, "initial_state") and names[2:3] == ["histories"]
    return as_history(length) if "histories" in names and not is_its_state else 0


def _checked(answer: ArrayLike, rows: int) -> Ints:
    actions = np.asarray(answer)
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        found = "None" if answer is None else f"{actions.dtype} of shape {actions.shape}"
        raise ValueError(f"act must return integers of shape ({rows},), not {found}.")
    return actions.astype(np.int64)


# A state is an array, a tensor or a list with one entry per row, or a tuple or dict of states.


def _parts(state: Any) -> list[Any] | None:
    """The keys of a state that is made of others."""
    if isinstance(state, dict):
        return list(state)
    return list(range(len(state))) if isinstance(state, tuple) else None


def _check_rows(state: Any, rows: int) -> None:
    if (keys := _parts(state)) is not None:
        for key in keys:
            _check_rows(state[key], rows)
    elif getattr(state, "shape", None) == () or not hasattr(state, "__len__") or len(state) != rows:
        raise ValueError(f"The agent's state must have {rows} rows, not be {state!r:.80}.")


def _take(state: Any, slots: Ints) -> Any:
    if isinstance(state, dict):
        return {key: _take(part, slots) for key, part in state.items()}
    if isinstance(state, tuple):
        return getattr(state, "_make", tuple)(_take(part, slots) for part in state)
    return [state[slot] for slot in slots] if isinstance(state, list) else state[slots]


def _put(state: Any, slots: Ints, new: Any) -> None:
    _check_rows(new, len(slots))
    if (keys := _parts(state)) is not None:
        for key in keys:
            _put(state[key], slots, new[key])
    elif isinstance(state, list):
        for slot, entry in zip(slots, new, strict=True):
            state[slot] = entry
    elif isinstance(state, np.ndarray) and state.dtype.kind in "biu" and _has_fractions(new):
        raise TypeError(f"The agent's state began as {state.dtype}, which cannot hold fractions.")
    else:
        state[slots] = new


def _has_fractions(values: Any) -> bool:
    return bool(np.any(np.asarray(values) % 1))
