"""An agent as a solver needs it: the chance of each action, in any position."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import NUM_ACTIONS, Rules

from ...players.agent import Floats, Masks, Probabilities
from ...players.baselines.registry import searches
from ...players.driver import Driver, history_of
from ...players.loading.factory import AgentLike, factory_for
from ...players.loading.user_code import describe

Histories: TypeAlias = NDArray[np.int16]

TOLERANCE = 1e-4  # For the sum of probabilities that were computed in float32.


class Policy:
    """An agent's `probabilities`, or else its moves, as long as they never vary."""

    def __init__(self, agent: AgentLike, rules: Rules) -> None:
        factory = factory_for(agent)
        self.name = factory.name
        self._agent: Any = factory.make(rules, 0)
        self.history = history_of(self._agent)
        if hasattr(self._agent, "initial_state"):
            raise self._refusal("keeps a memory of its own. Let it ask for `history` instead")
        if factory.builtin and searches(factory.full_name):
            raise self._refusal("samples the hidden cards, so its chances are unknown")
        self._askings: list[Driver] = []
        if not hasattr(self._agent, "probabilities"):
            # One copy is asked twice, since copies of a generator that we cannot seed draw alike.
            agents = self._agent, self._agent, factory.make(rules, 1)
            self._askings = [Driver(agent, 1, rules.num_players) for agent in agents]

    def __call__(self, observations: Floats, masks: Masks, histories: Histories) -> Probabilities:
        """For each row, chances that sum to 1. The agent is asked only where it has a choice."""
        chances = masks.astype(np.float64)
        rows = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        if len(rows):
            try:
                first, *others = self._ask(observations[rows], masks[rows], histories[rows])
            except (Exception, SystemExit) as error:
                raise self._refusal(f"failed with {describe(error)}") from error
            if any((other != first).any() for other in others):
                raise self._refusal("varies its move in one position, and has no `probabilities`")
            chances[rows] = self._checked(first, masks[rows])
        return chances

    def _ask(self, seen: Floats, masks: Masks, histories: Histories) -> list[Probabilities]:
        if not self._askings:
            extra = {"histories": histories} if self.history else {}
            return [np.asarray(self._agent.probabilities(seen, masks, **extra), np.float64)]
        rows = np.zeros(len(seen), np.int64)
        moves = [
            driver.act(rows, 0, seen.copy(), masks.copy(), None, histories.copy())
            for driver in self._askings
        ]
        return [np.equal.outer(each, np.arange(NUM_ACTIONS)).astype(np.float64) for each in moves]

    def _checked(self, chances: Probabilities, masks: Masks) -> Probabilities:
        if chances.shape != masks.shape:
            raise self._refusal(f"gives probabilities of shape {chances.shape}, not {masks.shape}")
        legal = chances * masks
        sums = legal.sum(axis=1, keepdims=True)
        if not (chances.min() >= 0 and np.abs(sums - 1).max() <= TOLERANCE):
            fault = (
                "gives probabilities that are negative, or do not sum to 1 over the legal actions"
            )
            raise self._refusal("plays an action that is not legal" if self._askings else fault)
        return np.asarray(legal / sums)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.name} cannot be analysed exactly: it {reason}.")
