"""The one interface through which we ask any agent, and what our own players have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, PASS, Rules, compiled, inlined
from maumau_env._engine.bitsets import as_set, only, routine_move

from .agent import Floats, Histories, Ints, Masks, Probabilities, Uniforms, checked_rows

CHOICE = -1  # In place of an action: the player has a real choice.


class Capabilities(NamedTuple):
    remembers: bool = False
    watches: bool = False
    history: int = 0  # How many events it is given.
    has_probabilities: bool = False
    follows_probabilities: bool = False  # A draw from them can stand for its move.
    plays_routine: bool = False  # Its calls and catches are those that the loop would make.
    row_by_row: bool = False  # It makes one choice after another.
    hand_only: bool = False  # It reads no other field of an observation.
    lockstep: bool = False  # It draws or rounds by which matches it is asked about together.


class Query(NamedTuple):
    """The rows that a player is asked about. It need not check them, and must not change them."""

    observations: Floats
    masks: Masks
    histories: Histories | None = None
    uniforms: Uniforms | None = None  # For an even pick, so that each match has its own chance.
    slots: Any = None  # For a memory: which seat of which match each row is.

    def take(self, rows: Any) -> "Query":
        return Query._make(None if array is None else array.take(rows, axis=0) for array in self)


class Player:
    """An agent as a `Driver` asks it: one of ours, a user's in an adapter, or a program.

    A subclass writes `act_on`. The methods of `Agent` check a user's arrays and pass them there.
    """

    capabilities = Capabilities()
    culprit: int | None = None  # After an error, the row of the query to blame, if that is known.

    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act_on(self, query: Query) -> Ints:
        raise NotImplementedError

    def probabilities_of(self, query: Query) -> Probabilities:
        return one_hot(self.act_on(query))

    def reset_slots(self, slots: Ints) -> None:
        """For a player that remembers: new matches begin."""

    def watch_slots(self, slots: Ints, movers: Ints, actions: Ints) -> None:
        """For a player that watches: a step was taken, by a seat that is counted from its own."""

    def close(self) -> None:
        """For a player with a process."""

    # As an `Agent`

    @property
    def history(self) -> int:
        return self.capabilities.history

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Ints:
        return self.act_on(self._query(observations, action_masks, histories))

    @property
    def probabilities(self) -> Callable[..., Probabilities]:
        """Takes the arguments of `act`, and gives each action's chance. Not every player has it."""
        if not self.capabilities.has_probabilities:
            raise AttributeError("This agent gives no probabilities.")
        return self._probabilities

    def _probabilities(self, *arrays: Any, **named: Any) -> Probabilities:
        return self.probabilities_of(self._query(*arrays, **named))

    def _query(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Query:
        observations, masks = checked_rows(observations, action_masks)
        if not (length := self.capabilities.history):
            return Query(observations, masks)
        events, shape = np.asarray(histories), (len(masks), length)
        if events.shape != shape:
            found = "None" if histories is None else events.shape
            raise ValueError(f"histories must have shape {shape}, not {found}.")
        return Query(observations, masks, events)


@inlined
def legal_set(mask: Masks) -> int:
    """The legal actions as bits. A seat that is not to move passes."""
    return as_set(mask, 0, NUM_ACTIONS) or only(PASS)


@compiled
def _fill_routine(masks: Masks, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = routine_move(legal_set(masks[row]))


def routine_actions(masks: Masks) -> Ints:
    """For each of these checked masks: a catch, the right call, the only move, or `CHOICE`."""
    actions = np.empty(len(masks), np.int64)
    _fill_routine(masks, actions)
    return actions


def one_hot(actions: Ints) -> Probabilities:
    """The probabilities of a player that leaves nothing to chance."""
    return np.eye(NUM_ACTIONS)[actions]


def sample(probabilities: Probabilities, rng: np.random.Generator) -> Ints:
    """An action for each row. One with no chance is never drawn."""
    sums = probabilities.cumsum(axis=1)
    return np.asarray((sums > rng.random((len(sums), 1)) * sums[:, -1:]).argmax(axis=1))
