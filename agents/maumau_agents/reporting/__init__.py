"""A result is built once as a `Report`, for a terminal, a page, a spreadsheet and a paper.

In all of them, a user's text stays text.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import rich.box
import rich.table
from markupsafe import Markup
from rich.console import Console
from rich.text import Text

from maumau_env._util.text import printable

from .plots import Plot, interval_plot

NOTABLE_BLOCKED_SHARE = 0.01
BLUE, ORANGE = "31 102 179", "214 96 40"
UNLIMITED_WIDTH = 10_000

_FORMULA_OR_NUMBER = re.compile(r"\s*([=+\-@].*|[\d.,:/%eE\s-]*\d[%\s]*|(?i:true|false))")
# In braces, a character can neither join a ligature nor be read as an argument of `\\`.
_LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*-'`,"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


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


def blocked_note(blocked_rounds: int, rounds: int) -> str:
    """A sentence, which is empty unless the share is worth a mention."""
    if blocked_rounds <= NOTABLE_BLOCKED_SHARE * rounds:
        return ""
    return f"{percent(blocked_rounds / rounds)} of the rounds were blocked: nobody went out."


class Reportable:
    """The base of every result. A subclass gives `report` and `to_dict`, and gets the files."""

    def report(self) -> Report:
        """The tables and cautions that people read."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """All figures as plain values, beginning with `format` and `version`."""
        raise NotImplementedError

    def spreadsheet(self) -> Table:
        """The table that `to_csv` writes."""
        return self.report().tables[0]

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2) + "\n"

    def to_csv(self) -> str:
        """The main table with its figures unrounded, and the cautions in its last column."""
        return _csv(self.spreadsheet(), self.report().cautions)

    def to_html(self) -> str:
        """One page that needs no other file."""
        return render("report/report.html", **self.report()._asdict())

    def to_latex(self) -> str:
        """The tables, for a document that loads booktabs, and below them the cautions."""
        report = self.report()
        notes = [rf"\par{{\footnotesize {_escape(text)}\par}}" + "\n" for text in report.cautions]
        return "\n".join([*map(_tabular, report.tables), *notes])


def show(report: Report) -> None:
    """Print it. Every cell is `Text`, so that a name is never read as markup."""
    # A table is never squeezed: a terminal wraps a long line, but a cut name or figure is lost.
    console = Console(width=UNLIMITED_WIDTH, highlight=False)

    def text(words: str, style: str = "") -> Text:
        encoded = printable(words).encode(console.encoding, "backslashreplace")
        return Text(encoded.decode(console.encoding), style)

    console.print(text(report.headline))
    for table in report.tables:
        grid = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for column in table.columns:
            grid.add_column(text(column.title), justify="right" if column.show else "left")
        for row in table.rows:
            grid.add_row(*(text(column.text(row)) for column in table.columns))
        console.print()
        console.print(text(table.title, "bold") + text(f"  {table.note}".rstrip(), "dim"))
        console.print(grid)
    for caution in report.cautions:
        console.print()
        detail = text(f" {report.details.get(caution, '')}".rstrip(), "dim")
        console.print(text(f"Warning: {caution}", "yellow") + detail)


def _tint(lead: float) -> str:
    return f"rgb({BLUE if lead > 0 else ORANGE} / {min(0.45, 0.6 * abs(lead) ** 0.7):.2f})"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1] / "web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
)
_TEMPLATES.filters.update(svg=lambda plot: Markup(interval_plot(plot)), tint=_tint)


def render(template: str, **values: Any) -> str:
    """A page from a template, which is a path within web/."""
    return _TEMPLATES.get_template(template).render(values) + "\n"


def _csv(table: Table, cautions: Sequence[str]) -> str:
    """The columns are named by their keys. An interval takes two, ending in `_low` and `_high`."""
    keys = dict.fromkeys(column.key for column in table.columns)
    rows = [
        dict(cell for key in keys if key in row for cell in _cells(key, row[key]))
        for row in table.rows
    ]
    header = [*(dict.fromkeys(name for row in rows for name in row) or keys), "cautions"]
    file = io.StringIO()
    file.write(",".join(header) + "\n")
    writer = csv.DictWriter(file, header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    # In every row, since rows get sorted, filtered and copied one by one.
    writer.writerows(row | dict(_cells("cautions", " ".join(cautions))) for row in rows)
    text = file.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Or Excel assumes a local code page.


def _cells(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, str):
        text = printable(value)
        yield key, f"'{text}" if _FORMULA_OR_NUMBER.fullmatch(text) else text
    elif key.endswith("ci95"):
        yield from zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True)
    elif isinstance(value, tuple | list):
        for index, part in enumerate(value):
            yield from _cells(f"{key}_{index}", part)
    else:
        yield key, value


def _tabular(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = table.columns
    lines = [
        f"% {printable(table.title)}. {printable(table.note)}",
        r"\begin{tabular}{" + "".join("r" if column.show else "l" for column in columns) + "}",
        r"\toprule",
        line([_escape(column.title) for column in columns]),
        r"\midrule",
        *(line([_escape(c.text(row), bool(c.show)) for c in columns]) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _escape(text: str, is_figure: bool = False) -> str:
    escaped = printable(text).translate(_LATEX_ESCAPES)
    return escaped.replace("{-}", "$-$").replace("{,}", ",") if is_figure else escaped
