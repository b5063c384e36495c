"""An agent as a solver needs it: the chance of each action, in any position."""

import numpy as np

from maumau_env import NUM_ACTIONS, Rules

from ...play_loop import Isolation, open_driver
from ...players.agent import Floats, Histories, Masks, Probabilities
from ...players.baselines.registry import searches
from ...players.loading.factory import AgentLike, factory_for


class Policy:
    """An agent's `probabilities`, or else its moves, as long as they never vary."""

    def __init__(self, agent: AgentLike, rules: Rules, isolation: Isolation | None = None) -> None:
        factory, isolation = factory_for(agent), isolation or Isolation()
        self.name = factory.name
        if factory.builtin and searches(factory.full_name):
            raise self._refusal("samples the hidden cards, so its chances are unknown")
        self._driver = driver = open_driver(factory, rules, 0, isolation)
        self.history = driver.history
        if driver.capabilities.remembers:
            raise self._refusal("keeps a memory of its own. Let it ask for `history` instead")
        says = driver.capabilities.has_probabilities
        # One copy is asked twice, since copies of a generator that we cannot seed draw alike.
        self._askings = [] if says else [driver, driver, open_driver(factory, rules, 1, isolation)]

    def __call__(self, observations: Floats, masks: Masks, histories: Histories) -> Probabilities:
        """For each row, chances that sum to 1. The agent is asked only where it has a choice."""
        chances = masks.astype(np.float64)
        rows = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        if len(rows):
            chances[rows] *= self._ask(observations[rows], masks[rows], histories[rows])
            chances[rows] /= chances[rows].sum(axis=1, keepdims=True)  # They may be of float32.
        return chances

    def close(self) -> None:
        for driver in (self._driver, *self._askings):
            driver.close()

    def _ask(self, observations: Floats, masks: Masks, histories: Histories) -> Probabilities:
        if not self._askings:
            return self._driver.probabilities(observations, masks, histories)
        rows = np.arange(len(masks))
        first, *others = (
            driver.act(rows, 0, observations, masks, None, histories) for driver in self._askings
        )
        if any((other != first).any() for other in others):
            raise self._refusal("varies its move in one position, and has no `probabilities`")
        return np.eye(NUM_ACTIONS)[first]

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.name} cannot be analysed exactly: it {reason}.")
