"""Estimates with their intervals, and learning curves. Matplotlib loads on first use."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maumau_env._util.text import printable

LABEL_LENGTH = 44  # Characters.
WIDTH, ROW_HEIGHT, TOP, BOTTOM = 4.4, 0.42, 0.05, 0.5  # Inches. It fits a phone.
INK, FAINT, ACCENT = "#1f2430", "#d9dde3", "#1f66b3"
# By format, its metadata. It says who made the file, and equal runs give equal files.
FORMATS: dict[str, dict[str, str | None]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),  # It is in the figure's id.
    "pdf": {"Creator": "maumau", "CreationDate": None},
    "png": {"Software": "maumau"},
}

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "maumau",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9.5,
}


class Plot(NamedTuple):
    """One figure of each row that has a `ci95`."""

    rows: Sequence[Mapping[str, Any]]
    key: str
    label: str  # Such as "{agent} against {opponent}".
    even: float  # A dashed line marks it.
    axis: str
    scale: float = 100


class Curve(NamedTuple):
    """The mean of some runs' learning curves, with its 95% margins."""

    name: str
    runs: int  # 0 leaves the count out of the legend.
    steps: NDArray[np.float64]
    values: NDArray[np.float64]
    margins: NDArray[np.float64]  # One row, or one for below and one for above.


def interval_plot(plot: Plot) -> str:
    """A row for each estimate, with its label above it, as an element of a page."""
    rows, key, pattern, even, axis, scale = plot
    estimates = [(_label(pattern, row), row[key], row["ci95"]) for row in rows if row["ci95"]]
    if not estimates:
        return ""
    height, file = ROW_HEIGHT * len(estimates) + TOP + BOTTOM, io.BytesIO()
    with _figure(file, "svg", figsize=(WIDTH, height)) as figure:
        axes = figure.add_axes((0.04, BOTTOM / height, 0.92, 1 - (TOP + BOTTOM) / height))
        axes.axvline(scale * even, color=INK, linewidth=0.8, linestyle=(0, (3, 3)), alpha=0.5)
        for row, (name, value, (low, high)) in enumerate(estimates):
            ends = scale * low, scale * high
            axes.axhline(row, color=FAINT, linewidth=0.6, zorder=0)
            axes.plot(ends, (row, row), "|-", color=ACCENT, linewidth=1.8, markersize=8)
            axes.plot(scale * value, row, "o", color=ACCENT, markersize=4.5)
            axes.text(0, row - 0.27, name, transform=axes.get_yaxis_transform(), color=INK)
        axes.set(ylim=(len(estimates) - 0.6, -0.7), yticks=[])
        axes.set_xlabel(axis, color=INK)
        axes.tick_params(labelsize=9, colors=INK)
        axes.locator_params(axis="x", nbins=6)
        axes.spines[["left", "top", "right"]].set_visible(False)
    return as_element(file.getvalue())


def curve_plot(curves: Sequence[Curve], axis: str, kind: str, shares: bool = True) -> bytes:
    """Over training steps, as a file of one of the `FORMATS`. `shares` are shown in percent."""
    from matplotlib.ticker import EngFormatter, PercentFormatter

    if kind not in FORMATS:
        raise ValueError(f"Learning curves are written as {', '.join(FORMATS)}, not as {kind!r}.")
    if not curves:
        raise ValueError("There is no learning curve to draw: the runs have made no reports.")
    file = io.BytesIO()
    with _figure(file, kind, figsize=(4.8, 3.3), layout="constrained") as figure:
        axes = figure.subplots()
        for _, _, steps, rates, margins in curves:
            (line,) = axes.plot(steps, rates, marker="." if len(steps) < 25 else "")
            band = np.clip(rates + np.array([[-1], [1]]) * margins, 0, 1)
            axes.fill_between(steps, *band, color=line.get_color(), alpha=0.2, linewidth=0)
        # Given outright, since a label that begins with an underscore would be left out.
        names = [
            _label("{name}", {"name": name}) + (f" (n = {runs})" if runs else "")
            for name, runs, *_ in curves
        ]
        axes.legend(axes.lines, names, frameon=False, loc="best")
        axes.set(xlabel="training steps", ylabel=axis)
        ends = [curve.steps[-1] for curve in curves]
        is_lopsided = max(ends) > 10 * min(ends) > 0  # The short curves would be a dot.
        axes.set(**{"xscale": "log"} if is_lopsided else {"xlim": 0})
        axes.xaxis.set_major_formatter(EngFormatter())
        if shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    return file.getvalue()


def _label(pattern: str, row: Mapping[str, Any]) -> str:
    """Long names lose their middle, so that the label fits a plot. The table has them whole."""
    room = LABEL_LENGTH // pattern.count("{")
    half, names = room // 2, {key: printable(str(value)) for key, value in row.items()}
    return pattern.format_map(
        {key: n if len(n) <= room else f"{n[: half - 1]}…{n[-half:]}" for key, n in names.items()}
    )


def as_element(svg: bytes) -> str:
    """An SVG file as a part of a page, where it takes the width that it is given."""
    element = svg[svg.index(b"<svg") :].decode()
    return re.sub(
        r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg \1 class="plot" role="img">', element, count=1
    )


@contextmanager
def _figure(file: io.BytesIO, kind: str, **options: Any) -> Iterator[Any]:
    """A figure in our style, whatever the user's, which is saved at the end."""
    import matplotlib.style
    from matplotlib.figure import Figure

    styles: Any = ["default", "tableau-colorblind10", _STYLE]
    with matplotlib.style.context(styles), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text.
        figure = Figure(gid="maumau", **options)
        yield figure
        figure.savefig(file, format=kind, dpi=200, metadata=FORMATS[kind])
