"""A report in a terminal. Every cell is `Text`, so a name is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._util.text import printable
from .tables import Report, Sheet

UNLIMITED = 10_000


def show(report: Report) -> None:
    # A table is never squeezed: a terminal wraps a long line, but a cut name or figure is lost.
    console = Console(width=UNLIMITED, highlight=False)

    def text(words: str, style: str = "") -> Text:
        encoded = printable(words).encode(console.encoding, "backslashreplace")
        return Text(encoded.decode(console.encoding), style)

    def table(sheet: Sheet) -> Table:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column in sheet.columns:
            grid.add_column(text(column.title), justify="right" if column.show else "left")
        for row in sheet.rows:
            grid.add_row(*(text(column.text(row)) for column in sheet.columns))
        return grid

    console.print(text(report.headline))
    for sheet in report.sheets:
        console.print()
        console.print(text(sheet.title, "bold") + text(f"  {sheet.note}".rstrip(), "dim"))
        console.print(table(sheet))
    for caution in report.cautions:
        console.print()
        detail = text(f" {report.details.get(caution, '')}".rstrip(), "dim")
        console.print(text(f"Warning: {caution}", "yellow") + detail)
