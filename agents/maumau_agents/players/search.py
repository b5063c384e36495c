"""`search-v1`: the first champion, with a look ahead. Nothing here may be tuned any more."""

import numpy as np

from maumau_env import Rules

from .lookahead import DEFAULT_EFFORT, LookAhead, Tuning
from .network import shipped_network
from .protocol import Floats, Ints


def _round_worth(rules: Rules, before: Ints, after: Ints) -> Floats:
    """The reward on which this critic was trained: how far a round moves the odds of the match."""
    missing = np.maximum(rules.target_score - np.stack([before, after]), 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / (30 * rules.num_players - 25)))
    pace = np.where((missing == 0).any(axis=2, keepdims=True), missing == 0, pace)
    odds = (pace / pace.sum(axis=2, keepdims=True)).astype(np.float32)
    return np.asarray(6 * (odds[1] - odds[0]))


class SearchPlayer(LookAhead):
    def __init__(self, rules: Rules, seed: int, effort: int = DEFAULT_EFFORT) -> None:
        tuning = Tuning(_round_worth, candidates=3, doubt=8.0, trust=0.015, depth=4)
        super().__init__(shipped_network("champion-v1", rules), tuning, rules, seed, effort)
