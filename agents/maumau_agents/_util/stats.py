"""95% intervals whose unit is the deal, since the matches of one deal share their luck."""

import math
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Interval: TypeAlias = tuple[float, float]

Z = NormalDist().inv_cdf(0.975)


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


def t_quantile(probability: float, degrees_of_freedom: float) -> float:
    """The value below which Student's t lies with this probability."""
    from scipy.special import stdtrit  # SciPy is slow to load.

    return float(stdtrit(degrees_of_freedom, probability))
