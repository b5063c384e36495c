"""The matches of our own learner, each paused where the learner has a real choice."""

import numpy as np
from numpy.typing import NDArray

from maumau_env import POINTS_SCALE, Batch, as_rules

from ..players.outlook import round_worth
from ..players.protocol import Floats, Ints
from ..playing import PlayLoop
from .rivals import Rivals
from .settings import TrainSettings

POINTS_WORTH = 3  # Brings a round's points near to 1, the size that a critic learns best.


class Matches:
    def __init__(self, settings: TrainSettings, rivals: Rivals, seed: int) -> None:
        self.batch, self._reward = (
            Batch(as_rules(settings.rules), settings.games, seed),
            settings.reward,
        )
        self._loop = PlayLoop(
            self.batch,
            rivals.agents,
            rivals.seating(settings.games),
            skip="routine",
            reseat=lambda rows: rivals.seating(len(rows)),
        )
        self._loop.run()

    def step(self, actions: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Each round is an episode. Returns every seat's reward, and where a round ended."""
        before = self.batch.scores
        outcome = self._loop.step(actions)
        ended, points = outcome.round_winners >= 0, outcome.round_points
        rewards = points.astype(np.float32) * (POINTS_WORTH / POINTS_SCALE)
        if self._reward == "outlook":
            after = before[ended] + np.maximum(points[ended], 0)
            rewards[ended] = round_worth(self.batch.rules, before[ended], after)
        return rewards, ended
