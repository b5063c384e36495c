"""How large a game's tree is, known before it is walked."""

import numpy as np

from maumau_env import Positions, Rules

from .best_response import branches
from .strategy import Strategy

SAMPLE = 128  # Positions at each depth.
BEYOND_COUNTING = 1e300


def tree_size(strategy: Strategy, rules: Rules) -> float:
    """The positions, none merged, that a best response in either seat can meet: an estimate."""
    return min(sum(_one_tree(strategy, rules, seat) for seat in range(2)), BEYOND_COUNTING)


def _one_tree(strategy: Strategy, rules: Rules, responder: int) -> float:
    """After Knuth: each depth is as much wider than the last as a sample of that has branches."""
    rng = np.random.default_rng(0)
    positions, width, size = Positions(rules, strategy.history), 1.0, 0.0
    while len(positions) and size < BEYOND_COUNTING:
        size += width
        ways = branches(positions, responder, strategy)
        width *= len(ways.row) / len(positions)
        sample = rng.permutation(len(ways.row))[:SAMPLE]
        positions = positions.after(ways.row[sample], ways.choice[sample])
    return size
