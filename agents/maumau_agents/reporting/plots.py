"""Estimates with their intervals, as SVG that is narrow enough for a phone."""

import io
import re
import warnings

import matplotlib.style
from matplotlib.figure import Figure

from .tables import Plot

WIDTH, ROW_HEIGHT, TOP, BOTTOM = 4.4, 0.42, 0.05, 0.5  # Inches.
INK, FAINT, ACCENT = "#1f2430", "#d9dde3", "#1f66b3"
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "maumau", "text.parse_math": False}
_METADATA = ("Creator", "Date", "Format", "Type")  # Left out, so that equal runs give equal plots.


def interval_plot(plot: Plot) -> str:
    """A row for each estimate, with its label above it."""
    estimates, even, axis, scale = plot
    height = ROW_HEIGHT * len(estimates) + TOP + BOTTOM
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text.
        figure = Figure(figsize=(WIDTH, height))
        axes = figure.add_axes((0.04, BOTTOM / height, 0.92, 1 - (TOP + BOTTOM) / height))
        axes.axvline(scale * even, color=INK, linewidth=0.8, linestyle=(0, (3, 3)), alpha=0.5)
        for row, (label, value, (low, high)) in enumerate(estimates):
            axes.axhline(row, color=FAINT, linewidth=0.6, zorder=0)
            axes.plot(
                (scale * low, scale * high),
                (row, row),
                "|-",
                color=ACCENT,
                linewidth=1.8,
                markersize=8,
            )
            axes.plot(scale * value, row, "o", color=ACCENT, markersize=4.5)
            place = axes.get_yaxis_transform()
            axes.text(0, row - 0.27, label, transform=place, color=INK, fontsize=9.5)
        axes.set(ylim=(len(estimates) - 0.6, -0.7), yticks=[])
        axes.set_xlabel(axis, color=INK, fontsize=9.5)
        axes.tick_params(labelsize=9, colors=INK)
        axes.locator_params(axis="x", nbins=6)
        axes.spines[["left", "top", "right"]].set_visible(False)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(_METADATA))
    return as_element(svg.getvalue())


def as_element(svg: str) -> str:
    """An SVG file as a part of a page, where it takes the width that it is given."""
    element = svg[svg.index("<svg") :]
    return re.sub(
        r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg \1 class="plot" role="img">', element, count=1
    )
