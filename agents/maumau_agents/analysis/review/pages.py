"""The pages of a review and of a bot's habits. Each inlines all that it needs."""

from typing import Any

from markupsafe import Markup

from ...reporting import Report, render
from ...scenes import drawing_script, drawing_style


def page(name: str, data: object, report: Report, **values: Any) -> str:
    """`data` is for the page's script, and the rest for its template."""
    return render(
        f"review/{name}.html",
        data=data,
        drawing_script=Markup(drawing_script()),
        drawing_style=Markup(drawing_style()),
        in_points=in_points,
        signed_points=signed_points,
        **report._asdict(),
        **values,
    )


def in_points(chance: float) -> str:
    return f"{100 * chance:z.1f}"


def signed_points(chance: float) -> str:
    return f"{100 * chance:+z.1f}"
