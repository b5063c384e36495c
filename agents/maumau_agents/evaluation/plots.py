"""The report's plots: estimates with their intervals, as SVG that is narrow enough for a phone."""

import io
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from .results import Interval

WIDTH, ROW_HEIGHT, TOP, BOTTOM = 4.4, 0.42, 0.05, 0.5  # Inches.
INK, FAINT, ACCENT = "#1f2430", "#d9dde3", "#1f66b3"
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "maumau", "text.parse_math": False}
_METADATA = ("Creator", "Date", "Format", "Type")  # Left out, so that equal runs give equal plots.


class Estimate(NamedTuple):
    label: str
    value: float
    ci95: Interval


def interval_plot(estimates: Sequence[Estimate], even: float, axis: str) -> str:
    """A row for each estimate, with its label above it. A dashed line marks `even`."""
    height = ROW_HEIGHT * len(estimates) + TOP + BOTTOM
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text.
        figure = Figure(figsize=(WIDTH, height))
        axes = figure.add_axes((0.04, BOTTOM / height, 0.92, 1 - (TOP + BOTTOM) / height))
        axes.axvline(even, color=INK, linewidth=0.8, linestyle=(0, (3, 3)), alpha=0.5)
        for row, (label, value, ci95) in enumerate(estimates):
            axes.axhline(row, color=FAINT, linewidth=0.6, zorder=0)
            axes.plot(ci95, (row, row), "|-", color=ACCENT, linewidth=1.8, markersize=8)
            axes.plot(value, row, "o", color=ACCENT, markersize=4.5)
            place = axes.get_yaxis_transform()
            axes.text(0, row - 0.27, label, transform=place, color=INK, fontsize=9.5)
        axes.set(ylim=(len(estimates) - 0.6, -0.7), yticks=[])
        axes.set_xlabel(axis, color=INK, fontsize=9.5)
        axes.tick_params(labelsize=9, colors=INK)
        axes.locator_params(axis="x", nbins=6)
        axes.spines[["left", "top", "right"]].set_visible(False)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(_METADATA))
    element = svg.getvalue()[svg.getvalue().index("<svg") :]
    return re.sub(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg \1 role="img">', element, count=1)
