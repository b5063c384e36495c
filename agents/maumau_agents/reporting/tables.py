"""What a report holds, apart from how it is shown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._util.text import printable

LABEL_LENGTH = 44  # Characters.


class Column(NamedTuple):
    key: str
    show: Callable[[Any], str] | None = None  # For a figure. A name stands as it is.
    heading: str | None = None
    shade: Callable[[Any], float] | None = None  # On a page: blue above zero, orange below.

    @property
    def title(self) -> str:
        return self.key.replace("_", " ") if self.heading is None else self.heading

    def text(self, row: Mapping[str, Any]) -> str:
        return (self.show or str)(row[self.key]) if self.key in row else ""


class Estimate(NamedTuple):
    label: str
    value: float
    ci95: tuple[float, float]


class Plot(NamedTuple):
    estimates: Sequence[Estimate]
    even: float  # A dashed line marks it.
    axis: str
    scale: float = 1


class Sheet(NamedTuple):
    title: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]  # Plain values, by the columns' keys.
    note: str = ""
    plot: Plot | None = None


class Report(NamedTuple):
    title: str
    headline: str
    sheets: Sequence[Sheet]
    cautions: Sequence[str] = ()
    method: str = ""  # Only a page has room for this and the appendix.
    appendix: Sequence[Sheet] = ()
    details: Mapping[str, str] = {}  # What follows a caution, which a page folds away.


def label(pattern: str, *names: str) -> str:
    """Long names lose their middle, so that the label fits a plot. The table has them whole."""
    room = LABEL_LENGTH // pattern.count("{}")
    half, shown = room // 2, map(printable, names)
    return pattern.format(*(n if len(n) <= room else f"{n[: half - 1]}…{n[-half:]}" for n in shown))
