"""Each seat's rough chance to win the match, from the scores alone.

A round's worth is how far it moves this outlook, so a leader learns to play safe.
"""

import numpy as np

from maumau_env import Rules

from ...players.agent import Floats, Ints

WORTH = 6  # Brings a round's change in outlook near to 1, the size that a critic learns best.


def outlook(rules: Rules, scores: Ints) -> Floats:
    """A match is a race in rounds won. The root of a race's length varies about evenly, so a
    softmax of the roots is close to the exact odds; a seat at the target has won."""
    typical_round = 30 * rules.num_players - 25
    missing = np.maximum(rules.target_score - scores, 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / typical_round))
    pace = np.where((missing == 0).any(axis=1, keepdims=True), missing == 0, pace)
    return np.asarray(pace / pace.sum(axis=1, keepdims=True), np.float32)


def round_worth(rules: Rules, before: Ints, after: Ints) -> Floats:
    """What a round that took the scores from `before` to `after` was worth to each seat."""
    return WORTH * (outlook(rules, after) - outlook(rules, before))
