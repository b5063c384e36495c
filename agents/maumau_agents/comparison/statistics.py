"""95% intervals for what a method achieves: over all seeds of its training, and all deals.

Every run plays every deal, so a mean is uncertain in two ways. The runs differ, which their own
spread shows. And the deals may suit all runs alike, which that spread cannot show. The two
variances add up, and Welch's rule gives the degrees of freedom.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._util.stats import Interval, t_quantile

Shares: TypeAlias = NDArray[np.float64]  # For each run and deal, the share of its matches won.

RULE_OF_THREE = 3  # What none of n deals has shown may still happen in 3 of n.


class Mean(NamedTuple):
    value: float
    ci95: Interval | None  # One run shows nothing of the spread between seeds.
    from_seeds: float = 1  # The share of the variance that no number of matches would remove.


def mean_of(group: Shares, minus: Shares | None = None) -> Mean:
    """A group's win rate, or its lead over another group on the same deals."""
    groups = [group] if minus is None else [group, -minus]
    by_deal = np.sum([each.mean(axis=0) for each in groups], axis=0)
    value, deals = float(by_deal.mean()), len(by_deal)
    if min(deals, *map(len, groups)) < 2:
        return Mean(value, None)
    luck = by_deal.var(ddof=1) / deals
    shared_luck = max(0, luck - sum(_residual(each) / each.size for each in groups))
    parts = [(each.mean(axis=1).var(ddof=1) / len(each), len(each) - 1) for each in groups]
    parts.append((shared_luck, deals - 1))
    variance = sum(part for part, _ in parts)
    margin, from_seeds = RULE_OF_THREE / deals, 0.0
    if variance > 1e-20:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        margin = max(margin, t_quantile(0.975, freedom) * math.sqrt(variance))
        from_seeds = max(0, 1 - luck / variance)
    ends = max(value - margin, 0 if minus is None else -1), min(value + margin, 1)
    return Mean(value, (float(ends[0]), float(ends[1])), float(from_seeds))


def _residual(group: Shares) -> float:
    """The variance that is left when each run's and each deal's mean is taken out."""
    rest = group - group.mean(axis=0)
    rest -= rest.mean(axis=1, keepdims=True)
    return float(np.vdot(rest, rest) / (len(group) - 1) / (group.shape[1] - 1))
