"""A result is built once as a `Report`, for a terminal, a page, a spreadsheet and a paper."""

from .tables import (
    Column,
    Plot,
    Report,
    Table,
    blocked_column,
    blocked_note,
    duration,
    percent,
    points,
    span,
)
from .writers import Reportable, render, show

__all__ = [
    "Column",
    "Plot",
    "Report",
    "Reportable",
    "Table",
    "blocked_column",
    "blocked_note",
    "duration",
    "percent",
    "points",
    "render",
    "show",
    "span",
]
