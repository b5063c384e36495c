"""95% intervals whose unit is the deal, since the matches of one deal share their luck."""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Interval: TypeAlias = tuple[float, float]
Shares: TypeAlias = NDArray[np.float64]  # For each run and deal, the share of its matches won.

Z = NormalDist().inv_cdf(0.975)
RULE_OF_THREE = 3  # What none of n deals has shown may still happen in 3 of n.


def interval(counts: ArrayLike, low: float = 0, high: float = 1) -> Interval:
    """The interval of a mean, from how many deals gave each of the evenly spaced possible values.

    As in the Agresti-Coull interval, which is the case of two values, Z**2 / 2 imagined deals join
    each extreme. They keep it honest when the real deals all agree, and else hardly move it.
    """
    weights = np.array(counts, np.float64)
    values = np.linspace(low, high, len(weights))
    weights[[0, -1]] += Z**2 / 2
    deals = weights.sum()
    mean = float(weights @ values / deals)
    margin = Z * math.sqrt(weights @ (values - mean) ** 2) / float(deals)
    return float(max(low, mean - margin)), float(min(high, mean + margin))


def excludes_zero(ends: Interval | None) -> bool:
    return ends is not None and not ends[0] <= 0 <= ends[1]


class Mean(NamedTuple):
    value: float
    ci95: Interval | None  # One run shows nothing of the spread between seeds.
    from_seeds: float = 1  # The share of the variance that no number of matches would remove.


def group_mean(group: Shares, minus: Shares | None = None) -> Mean:
    """A method's win rate over all seeds and deals, or its lead over another on the same deals.

    The runs differ, which their own spread shows. And the deals may suit all runs alike, which that
    spread cannot show. The two variances add up, and Welch's rule gives the degrees of freedom.
    """
    groups = [group] if minus is None else [group, -minus]
    by_deal = np.sum([runs.mean(axis=0) for runs in groups], axis=0)
    value, deals = float(by_deal.mean()), len(by_deal)
    if min(deals, *map(len, groups)) < 2:
        return Mean(value, None)
    luck = by_deal.var(ddof=1) / deals
    shared_luck = max(0, luck - sum(_residual(runs) / runs.size for runs in groups))
    spreads = [(runs.mean(axis=1).var(ddof=1) / len(runs), len(runs) - 1) for runs in groups]
    variance = shared_luck + sum(spread for spread, _ in spreads)
    margin, from_seeds = RULE_OF_THREE / deals, 0.0
    if variance > 1e-20:
        parts = [*spreads, (shared_luck, deals - 1)]
        welch = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        # Welch's rule trusts a few seeds that agree by chance. So the smaller group's spread also
        # counts at its own degrees of freedom, which two groups of one size pool.
        fewest = min(degrees for _, degrees in spreads)
        smallest = [spread for spread, degrees in spreads if degrees == fewest]
        own = fewest * len(smallest)
        floor = t_quantile(0.975, own) ** 2 * sum(smallest) + (1 - 1 / own) * Z**2 * shared_luck
        margin = max(margin, math.sqrt(max(t_quantile(0.975, welch) ** 2 * variance, floor)))
        from_seeds = max(0, 1 - luck / variance)
    ends = max(value - margin, 0 if minus is None else -1), min(value + margin, 1)
    return Mean(value, (float(ends[0]), float(ends[1])), float(from_seeds))


def _residual(group: Shares) -> float:
    """The variance that is left when each run's and each deal's mean is taken out."""
    rest = group - group.mean(axis=0)
    rest -= rest.mean(axis=1, keepdims=True)
    return float(np.vdot(rest, rest) / (len(group) - 1) / (group.shape[1] - 1))


def t_quantile(probability: float, degrees_of_freedom: float) -> float:
    """The value below which Student's t lies with this probability."""
    from scipy.special import stdtrit  # SciPy is slow to load.

    return float(stdtrit(degrees_of_freedom, probability))
