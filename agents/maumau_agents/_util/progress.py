"""Shows how much is finished: a bar in a terminal, now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int, int], None]  # Called with (finished, total).

FIRST_LINE_SECONDS, LINE_SECONDS = 2, 10


@contextmanager
def progress_meter(
    progress: Progress, total: int, unit: str = "matches"
) -> Iterator[Callable[[int], None]]:
    if callable(progress):
        yield lambda finished: progress(finished, total)
    elif not progress:
        yield lambda finished: None
    elif sys.stderr.isatty():
        yield from _bar(total, unit)
    else:
        yield _lines(total, unit)


def _bar(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} of {task.total:,} " + unit),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda finished: bar.update(task, completed=finished)


def _lines(total: int, unit: str) -> Callable[[int], None]:
    due = time.monotonic() + FIRST_LINE_SECONDS

    def show(finished: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LINE_SECONDS
            print(f"{finished:,} of {total:,} {unit} ({finished / total:.0%})", file=sys.stderr)

    return show
