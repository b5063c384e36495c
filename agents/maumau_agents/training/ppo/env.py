"""The matches of our PPO, each paused where the learner has a real choice, and their rewards."""

import numpy as np
from numpy.typing import NDArray

from maumau_env import CARD_SCALE, DRAW, PASS, POINTS_SCALE, STATE_FIELDS, Batch, Rules, as_rules

from ..._util.seeds import derive_seed
from ...play_loop import PlayLoop
from ...players.agent import Floats, Ints
from ..settings import TrainSettings
from .opponent_pool import OpponentPool

FREE = -1  # In place of an action: the learner chooses.

# These bring a round's reward near to 1, the size that a critic learns best.
POINTS_FACTOR, PROBABILITY_FACTOR = 3, 6


class SelfPlayEnv:
    """An episode is a round, or with the reward "win" a match. A round without a winner pays 0."""

    def __init__(
        self, settings: TrainSettings, pool: OpponentPool, seed: int, history: int
    ) -> None:
        self._reward, self._pool, rules = settings.reward, pool, as_rules(settings.rules)
        history = max([history, *(getattr(agent, "history", 0) for agent in pool.agents)])
        deals = derive_seed(seed, "training deals")
        self.batch = Batch(rules, settings.games, deals, history=history)
        self.starts = ExploringStarts(rules, settings.games, derive_seed(seed, "openings"))
        seating = pool.seating(settings.games)
        self._loop = PlayLoop(self.batch, pool.agents, seating, skip="routine", reseat=self._reseat)
        self._loop.run()

    def step(self, actions: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Each seat's reward, and where an episode has ended."""
        rules, before = self.batch.rules, self.batch.scores
        outcome = self._loop.step(actions)
        ended, won = outcome.round_ended, outcome.winners >= 0
        self.starts.renew(ended)
        rewards = outcome.round_points.astype(np.float32) * (POINTS_FACTOR / POINTS_SCALE)
        after = before + np.maximum(outcome.round_points, 0)
        if self._reward == "win":
            # Without haste, the changes add up to the result, and only guide the critic.
            after = self.batch.scores
            after[won] = rules.target_score * np.eye(rules.num_players)[outcome.winners[won]]
        if self._reward != "points":
            change = win_probability(rules, after[ended]) - win_probability(rules, before[ended])
            rewards[ended] = PROBABILITY_FACTOR * change
        return rewards, won if self._reward == "win" else ended

    def _reseat(self, rows: Ints) -> Ints:
        self._pool.record(self._loop.seating[rows], self.batch.scores[rows].argmax(axis=1))
        return self._pool.seating(len(rows))


def win_probability(rules: Rules, scores: Ints) -> Floats:
    """Each seat's rough chance to win the match, from the scores alone.

    A match is a race in rounds won. The root of a race's length varies about evenly, so a
    softmax of the roots is close to the exact odds; a seat at the target has won.
    """
    typical_round = 30 * rules.num_players - 25
    missing = np.maximum(rules.target_score - scores, 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / typical_round))
    pace = np.where((missing == 0).any(axis=1, keepdims=True), missing == 0, pace)
    return np.asarray(pace / pace.sum(axis=1, keepdims=True), np.float32)


class ExploringStarts:
    """Rounds that begin with many draws, so that a learner sees the long hands it would not keep.

    Up to a random turn, each seat draws whenever it holds less than a random number of cards.
    """

    def __init__(self, rules: Rules, games: int, seed: int) -> None:
        self.share = 0.0  # Of the rounds to come.
        self._rules, self._rng = rules, np.random.default_rng(seed)
        self._turns, self._cards = np.zeros(games), np.zeros((games, rules.num_players))

    def renew(self, ended: NDArray[np.bool_]) -> None:
        rounds, deck, players = int(ended.sum()), len(self._rules.cards), self._rules.num_players
        opened = self._rng.random(rounds) < self.share
        self._turns[ended] = opened * self._rng.random(rounds) * deck * players
        # Squared, so that one long hand among short ones is common.
        self._cards[ended] = 2 + self._rng.random((rounds, players)) ** 2 * (deck - 2)

    def actions(self, states: Floats, batch: Batch) -> Ints:
        turns = states[:, STATE_FIELDS["turn"].start] * self._rules.max_round_turns
        cards = states[:, STATE_FIELDS["hand_sizes"].start] * CARD_SCALE
        wanted, masks = (
            self._cards[np.arange(len(batch)), batch.current_players],
            batch.action_masks,
        )
        drawing = np.where(masks[:, DRAW], DRAW, np.where(masks[:, PASS], PASS, FREE))
        return np.where((turns < self._turns) & (cards < wanted), drawing, FREE)
