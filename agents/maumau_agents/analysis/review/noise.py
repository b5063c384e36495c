"""How far the mean of a few samples may stray."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..._util.stats import Interval


def student(share: float, freedom: int) -> float:
    """A quantile of Student's t: the normal one with its first two corrections."""
    z = NormalDist().inv_cdf(share)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def mean_interval(values: NDArray[np.float64]) -> Interval:
    """The 95% interval of a mean difference of two chances."""
    if len(values) < 3:
        return -1, 1
    margin = student(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)
