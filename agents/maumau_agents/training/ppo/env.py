"""The matches of our own learner, each paused where the learner has a real choice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maumau_env import POINTS_SCALE, Batch, as_rules

from ...play_loop import PlayLoop, history_needed
from ...players.agent import Floats, Ints
from ..settings import TrainSettings
from .opponent_pool import Rivals
from .win_probability import round_worth

POINTS_WORTH = 3  # Brings a round's points near to 1, the size that a critic learns best.


class Paid(NamedTuple):
    rewards: Floats  # By seat.
    round_ended: NDArray[np.bool_]
    episode_ended: NDArray[np.bool_]


class Matches:
    def __init__(self, settings: TrainSettings, rivals: Rivals, seed: int, history: int) -> None:
        self._reward, self._rivals = settings.reward, rivals
        history = max(history, history_needed(rivals.agents))
        self.batch = Batch(as_rules(settings.rules), settings.games, seed, history=history)
        seating = rivals.seating(settings.games)
        self._loop = PlayLoop(
            self.batch, rivals.agents, seating, skip="routine", reseat=self._reseat
        )
        self._loop.run()

    def step(self, actions: Ints) -> Paid:
        rules, before = self.batch.rules, self.batch.scores
        outcome = self._loop.step(actions)
        ended, won = outcome.round_ended, outcome.winners >= 0
        rewards = outcome.round_points.astype(np.float32) * (POINTS_WORTH / POINTS_SCALE)
        after = before + np.maximum(outcome.round_points, 0)
        if self._reward == "win":
            # Without haste, the changes of outlook add up to the result, and only guide the critic.
            after = self.batch.scores
            after[won] = rules.target_score * np.eye(rules.num_players)[outcome.winners[won]]
        if self._reward != "points":
            rewards[ended] = round_worth(rules, before[ended], after[ended])
        return Paid(rewards, ended, won if self._reward == "win" else ended)

    def _reseat(self, rows: Ints) -> Ints:
        self._rivals.note(self._loop.seating[rows], self.batch.scores[rows].argmax(axis=1))
        return self._rivals.seating(len(rows))
