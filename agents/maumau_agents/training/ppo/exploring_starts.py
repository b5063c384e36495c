"""Rounds that begin with many draws, so that a learner sees the long hands it would never keep."""

import numpy as np
from numpy.typing import NDArray

from maumau_env import CARD_SCALE, DRAW, PASS, STATE_FIELDS, Rules

from ...players.agent import Floats, Ints, Masks

FREE = -1  # In place of an action: the learner chooses.

_OWN_CARDS, _TURN = STATE_FIELDS["hand_sizes"].start, STATE_FIELDS["turn"].start


class Openings:
    """Up to a random turn, each seat draws whenever it holds less than a random number of cards."""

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

    def actions(self, states: Floats, masks: Masks, movers: Ints) -> Ints:
        early = states[:, _TURN] * self._rules.max_round_turns < self._turns
        short = states[:, _OWN_CARDS] * CARD_SCALE < self._cards[np.arange(len(movers)), movers]
        hoarding = np.where(masks[:, DRAW], DRAW, np.where(masks[:, PASS], PASS, FREE))
        return np.where(early & short, hoarding, FREE)
