"""A page of habits for each entrant of a tournament."""

import os
import re
from collections.abc import Container, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from maumau_env import RulesLike, write_atomically

from ..._util.progress import Progress, progress_meter
from ..._util.signals import interruptible
from ...players.loading.factory import AgentLike
from .bot import MATCHES, review_bot
from .guide import Guide


@interruptible()
def write_feedback(
    bots: Mapping[str, AgentLike],
    folder: str | os.PathLike[str],
    matches: int = MATCHES,
    rules: RulesLike = None,
    seed: int | None = 0,
    *,
    progress: Progress = False,
    **options: Any,
) -> dict[str, Path]:
    """Write a page of habits for each bot, and return the files by label.

    A bot that fails forfeits that match, and its page says so. `options` are those of `evaluate`.
    """
    guide, folder = Guide(None, rules, seed), Path(folder).absolute()
    files: dict[str, Path] = {}
    options["on_error"] = "forfeit"
    with progress_meter(progress, len(bots), "pages of feedback") as show:
        for label, bot in bots.items():
            result = review_bot({label: bot}, matches, guide.rules, guide, **options)
            file = folder / _file_name(label, {each.name.casefold() for each in files.values()})
            files[label] = write_atomically(file, result.to_html())
            show(len(files))
    return files


def _file_name(label: str, taken: Container[str]) -> str:
    """A label may hold anything, and some file systems ignore letter case."""
    stem = re.sub(r"[^\w.-]+", "_", label).strip("._")[:50] or "bot"
    names = (f"{stem}{f'-{number}' * (number > 1)}.html" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
