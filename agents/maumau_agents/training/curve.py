"""A run's reports as its learning curve: a picture, and a table for other programs."""

import csv
import io
from collections.abc import Sequence
from typing import Any

Reports = Sequence[dict[str, Any]]


def curve_csv(reports: Reports) -> str:
    """A row for each report. Those of an older run may lack some columns."""
    rows = []
    for report in reports:
        row = {name: value for name, value in report.items() if name != "wins"}
        for name, rates in report["wins"].items():
            row |= zip((f"win_rate_{name}", f"low_{name}", f"high_{name}"), rates, strict=True)
        rows.append(row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def curve_png(reports: Reports, players: int) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name in reports[-1]["wins"]:
        points = [(each["steps"], *each["wins"][name]) for each in reports if name in each["wins"]]
        steps, rates, lows, highs = zip(*points, strict=True)
        (line,) = axes.plot(steps, rates, marker=".", label=f"against {name}")
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(1 / players, color="grey", linestyle="--", linewidth=0.8, label="an even share")
    matches = reports[-1]["matches"]
    axes.set(xlabel="steps", ylabel=f"wins of {matches:,} matches, with 95% intervals", xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
