"""HTML pages that need no other file. Whatever is put into one stays text."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .._util.text import printable
from .tables import Plot, Report

BLUE, ORANGE = "31 102 179", "214 96 40"


def _svg(plot: Plot) -> Markup:
    from .plots import interval_plot  # It loads Matplotlib.

    return Markup(interval_plot(plot))


def _tint(lead: float) -> str:
    return f"rgb({BLUE if lead > 0 else ORANGE} / {min(0.45, 0.6 * abs(lead) ** 0.7):.2f})"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
)
_TEMPLATES.filters.update(svg=_svg, tint=_tint)


def render(template: str, **values: Any) -> str:
    """`template` is a path within web/."""
    return _TEMPLATES.get_template(template).render(values) + "\n"


def page_of(report: Report) -> str:
    return render("report/report.html", **report._asdict())
