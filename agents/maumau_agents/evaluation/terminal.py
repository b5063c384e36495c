"""The tables of a run, in a terminal. Every cell is `Text`, so a name is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..text import printable
from .results import Evaluation, Tournament
from .summary import Sheet, cautions, headline, sheets

UNLIMITED = 10_000


def show(run: Evaluation | Tournament) -> None:
    # A table is never squeezed: a terminal wraps a long line, but a cut name or figure is lost.
    console = Console(width=UNLIMITED, highlight=False)

    def text(words: str, style: str = "") -> Text:
        encoded = printable(words).encode(console.encoding, "backslashreplace")
        return Text(encoded.decode(console.encoding), style)

    def table(sheet: Sheet) -> Table:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for index, heading in enumerate(sheet.header):
            grid.add_column(text(heading), justify="left" if index < sheet.names else "right")
        for row in sheet.rows:
            grid.add_row(*map(text, row))
        return grid

    console.print(text(headline(run)))
    for sheet in sheets(run):
        console.print()
        console.print(text(sheet.title, "bold") + text(f"  {sheet.note}".rstrip(), "dim"))
        console.print(table(sheet))
    for caution in cautions(run):
        console.print()
        console.print(text(f"Warning: {caution}", "yellow"))
