"""Shows how much is finished: a bar in a terminal, now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int, int], None]  # Called with (finished, total).

FIRST_LINE_SECONDS, LINE_SECONDS = 2, 10


@contextmanager
def progress_meter(
    progress: Progress, total: int, unit: str = "matches"
) -> Iterator[Callable[..., None]]:
    """Gives `show(finished, note="")`. A note stands beside the bar."""
    if callable(progress):
        yield lambda finished, note="": progress(finished, total)
    elif not progress:
        yield lambda finished, note="": None
    elif sys.stderr.isatty():
        yield from _bar(total, unit)
    else:
        yield _lines(total, unit)


def say(line: str) -> None:
    """A line on standard error. A terminal that has been closed stops no work."""
    from maumau_env._util.text import printable  # `maumau --help` does without the game.

    with suppress(OSError):
        print(printable(line), file=sys.stderr)


def _bar(total: int, unit: str) -> Iterator[Callable[..., None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(20),  # A line that fills the terminal would wrap at ^C, and stay.
        progress.TextColumn("{task.completed:,} of {task.total:,} " + unit),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda finished, note="": bar.update(task, completed=finished, description=note)


def _lines(total: int, unit: str) -> Callable[..., None]:
    due = time.monotonic() + FIRST_LINE_SECONDS

    def show(finished: int, note: str = "") -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LINE_SECONDS
            line = f"{finished:,} of {total:,} {unit} ({100 * finished // total}%) {note}"
            say(line.rstrip())

    return show
