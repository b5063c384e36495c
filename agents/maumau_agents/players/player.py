"""What our own players have in common."""

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, Rules

from .agent import Floats, Ints, Masks, Probabilities, Uniforms, checked_rows


class Player:
    """An agent with a generator of its own, which can read a batch's arrays where they lie."""

    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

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


def one_hot(actions: Ints) -> Probabilities:
    """The probabilities of a player that leaves nothing to chance."""
    return np.eye(NUM_ACTIONS)[actions]


def acts_in_place(agent: object) -> bool:
    """Whether `act_on_rows` stands for this agent's `act`, which a subclass may have replaced."""
    return isinstance(agent, Player) and agent.act == Player.act.__get__(agent)
