"""What our own players have in common."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import NUM_ACTIONS, PASS, Rules, compiled, inlined
from maumau_env._engine.bitsets import as_set, only, routine_move

from .agent import Floats, Ints, Masks, Probabilities, Uniforms, checked_rows

CHOICE = -1  # In place of an action: the player has a real choice.


class Player:
    """An agent with a generator of its own, which can read a batch's arrays where they lie."""

    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    @property
    def acts_in_place(self) -> bool:
        """Whether `act_on_rows` stands for `act`, which a subclass may have replaced."""
        return bool(self.act == Player.act.__get__(self))

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        return self.act_on_rows(seen, masks, np.arange(len(masks)))

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        """An action for each of `rows`, from arrays that need no check and are left as they are.

        A player that picks evenly takes its chance from `uniforms`, if given, so that each match
        can have a stream of its own.
        """
        raise NotImplementedError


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


def checked_histories(histories: ArrayLike | None, rows: int, length: int) -> NDArray[np.int16]:
    """The third argument of `act`, which a player that reads no events ignores."""
    events = np.asarray(histories) if length else np.empty((rows, 0), np.int16)
    if events.shape != (rows, length):
        found = "None" if histories is None else events.shape
        raise ValueError(f"histories must have shape {(rows, length)}, not {found}.")
    return events


def acts_in_place(agent: object) -> bool:
    return isinstance(agent, Player) and agent.acts_in_place
