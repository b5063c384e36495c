"""The matches of our own learner, each paused where the learner has a real choice."""

import numpy as np
from numpy.typing import NDArray

from maumau_env import Batch, IllegalAction, Rules

from ..players.driver import Driver
from ..players.outlook import round_worth
from ..players.protocol import Agent, Floats, Ints
from ..players.routine import CHOICE, routine_actions

POINTS_PER_REWARD = 150  # As `Batch` pays them.
POINTS_WORTH = 3  # Brings a round's points near to 1, the size that a critic learns best.


class Tables:
    """In the first `contested` matches a rival has all seats but one. In the rest, it has none."""

    def __init__(
        self, rules: Rules, games: int, seed: int, reward: str, rival: Agent | None, contested: int
    ) -> None:
        self.batch = Batch(rules, games, seed, reward="points")
        self._rules, self._by_points = rules, reward == "points"
        self._rows, seats = np.arange(games), np.arange(rules.num_players)
        self._rivals = seats != (self._rows % rules.num_players)[:, np.newaxis]
        self._rivals[contested:] = False
        self.rival = None if rival is None else Driver(rival, games, rules.num_players)
        if self.rival:
            self.rival.reset(self._rows, self._rivals)
        self.play(self._other_actions(self._rows))

    def play(self, actions: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Take the actions, and play on to the learner's next choice in every match.

        Each round is an episode. Returns every seat's reward, and where a round ended.
        """
        scores = self.batch.scores
        points, ended = np.zeros(scores.shape, np.float32), np.zeros(len(scores), np.bool_)
        while len(rows := np.flatnonzero(moving := actions != CHOICE)):
            paid = self._step(actions, moving, rows)
            first = rows[(self.batch.round_winners[rows] >= 0) & ~ended[rows]]
            points[first], ended[first] = paid[first], True
            actions[rows] = self._other_actions(rows)
        if self._by_points:
            return points * POINTS_WORTH, ended
        won = np.rint(np.maximum(points[ended], 0) * POINTS_PER_REWARD).astype(np.int64)
        points[ended] = round_worth(self._rules, scores[ended], scores[ended] + won)
        return points, ended

    def _step(self, actions: Ints, moving: NDArray[np.bool_], rows: Ints) -> Floats:
        if not (self.rival and self.rival.remembers):
            return self.batch.step(actions, moving)[0]
        movers = self.batch.current_players[rows]
        paid, dones = self.batch.step(actions, moving)
        self.rival.watch(rows, movers, actions[rows])
        self.rival.reset(np.flatnonzero(dones), self._rivals[dones])
        return paid

    def _other_actions(self, rows: Ints) -> Ints:
        """The rival's actions and the learner's routine ones; `CHOICE` where it must think."""
        masks = self.batch.action_masks[rows]
        actions = routine_actions(masks)
        if self.rival:
            movers = self.batch.current_players[rows]
            its = self._rivals[rows, movers]
            seen = self.batch.observations[rows[its]]
            actions[its] = self.rival.act(rows[its], movers[its], seen, masks[its])
            if (actions[its] == CHOICE).any():
                raise IllegalAction(f"{CHOICE} is no action.")
        return actions
