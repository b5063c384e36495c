"""What a report holds, and how its figures read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from maumau_env._util.text import printable

LABEL_LENGTH = 44  # Characters.
NOTABLE_BLOCKED_SHARE = 0.01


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


class Plot(NamedTuple):
    """One figure of each row that has a `ci95`."""

    rows: Sequence[Mapping[str, Any]]
    key: str
    label: str  # Such as "{agent} against {opponent}".
    even: float  # A dashed line marks it.
    axis: str
    scale: float = 100


class Table(NamedTuple):
    title: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]  # Plain values, by the columns' keys.
    note: str = ""
    plot: Plot | None = None


class Report(NamedTuple):
    title: str
    headline: str
    tables: Sequence[Table]
    cautions: Sequence[str] = ()
    method: str = ""  # Only a page has room for this and the appendix.
    appendix: Sequence[Table] = ()
    details: Mapping[str, str] = {}  # What follows a caution, which a page folds away.


def label(pattern: str, row: Mapping[str, Any]) -> str:
    """Long names lose their middle, so that the label fits a plot. The table has them whole."""
    room = LABEL_LENGTH // pattern.count("{")
    half, names = room // 2, {key: printable(str(value)) for key, value in row.items()}
    return pattern.format_map(
        {key: n if len(n) <= room else f"{n[: half - 1]}…{n[-half:]}" for key, n in names.items()}
    )


def percent(share: float) -> str:
    """With enough digits that only none reads as 0% and only all as 100%."""
    digits = 1
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 12:
        digits += 1
    return f"{share:.{digits}%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.2f}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.{2 if seconds < 10 * size else 0}f} {unit}"


def span(show: Callable[[float], str]) -> Callable[[Sequence[float] | None], str]:
    return lambda ends: " to ".join(map(show, ends)) if ends else "none"


def blocked_column(rows: Sequence[Mapping[str, Any]]) -> list[Column]:
    """A column for the rows' `blocked_share`, if that of any is worth a mention."""
    if any(row["blocked_share"] > NOTABLE_BLOCKED_SHARE for row in rows):
        return [Column("blocked_share", percent, "rounds blocked")]
    return []


def blocked_note(blocked_rounds: int, rounds: int) -> str:
    """The same as a sentence, which is empty unless the share is worth a mention."""
    if blocked_rounds <= NOTABLE_BLOCKED_SHARE * rounds:
        return ""
    return f"{percent(blocked_rounds / rounds)} of the rounds were blocked: nobody went out."
