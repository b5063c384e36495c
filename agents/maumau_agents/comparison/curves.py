"""Learning curves: each group's mean over its runs' reports, in a 95% band."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .._util.stats import t_quantile
from ..reporting.plots import Curve
from .groups import Run


def curves_of(groups: Mapping[str, Sequence[Run]], yardstick: str) -> list[Curve]:
    """Over the steps that all runs of a group have reached. They need not report at the same."""
    curves = []
    for name, runs in groups.items():
        lines = [line for run in runs if (line := _line(run, yardstick)).size]
        if not lines:
            continue
        first, last = max(line[0, 0] for line in lines), min(line[-1, 0] for line in lines)
        steps = np.unique([step for line in lines for step in line[:, 0] if first <= step <= last])
        if not steps.size:
            continue
        rates, count = np.array([np.interp(steps, *line.T) for line in lines]), len(lines)
        spread = (
            t_quantile(0.975, count - 1) * rates.std(axis=0, ddof=1) if count > 1 else 0 * steps
        )
        curves.append(Curve(name, count, steps, rates.mean(axis=0), spread / count**0.5))
    return curves


def _line(run: Run, yardstick: str) -> NDArray[np.float64]:
    reports = run.history.reports if run.history else []
    return np.array(
        [(r["steps"], r["wins"][yardstick][0]) for r in reports if yardstick in r["wins"]]
    )
