"""Learning curves: each group's mean over its runs' reports, in a 95% band."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..reporting.tables import label
from .groups import Run
from .statistics import student

FORMATS = "svg", "pdf", "png"
_UNDATED = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "maumau", "pdf.fonttype": 42}


class Curve(NamedTuple):
    name: str
    runs: int
    steps: NDArray[np.float64]
    win_rates: NDArray[np.float64]
    margins: NDArray[np.float64]  # Zeros for one run.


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
        spread = student(count - 1) * rates.std(axis=0, ddof=1) if count > 1 else 0 * steps
        curves.append(Curve(name, count, steps, rates.mean(axis=0), spread / count**0.5))
    return curves


def _line(run: Run, yardstick: str) -> NDArray[np.float64]:
    reports = run.history.reports if run.history else []
    return np.array(
        [(r["steps"], r["wins"][yardstick][0]) for r in reports if yardstick in r["wins"]]
    )


def picture(curves: Sequence[Curve], yardstick: str, kind: str) -> bytes:
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    if kind not in FORMATS:
        raise ValueError(f"Learning curves are written as {', '.join(FORMATS)}, not as {kind!r}.")
    if not curves:
        raise ValueError("There is no learning curve to draw: the runs have made no reports.")
    style = _STYLE | {"text.parse_math": False, "font.size": 9.5}
    with (
        matplotlib.style.context(["default", "tableau-colorblind10", style]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(4.8, 3.3), layout="constrained")
        axes = figure.subplots()
        for _, _, steps, rates, margins in curves:
            (line,) = axes.plot(steps, rates, marker="." if len(steps) < 25 else "")
            band = np.clip([rates - margins, rates + margins], 0, 1)
            axes.fill_between(steps, *band, color=line.get_color(), alpha=0.2, linewidth=0)
        # Given outright, since a label that begins with an underscore would be left out.
        names = [f"{label('{}', each.name)} (n = {each.runs})" for each in curves]
        axes.legend(axes.lines, names, frameon=False, loc="lower right")
        axes.set(xlabel="training steps", ylabel=f"matches won against {yardstick}", xlim=0)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=200, metadata=_UNDATED[kind])
    return file.getvalue()
