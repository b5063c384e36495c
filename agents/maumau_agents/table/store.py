"""The files of a person's matches. A match's id is its file's name without the suffix."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from maumau_env import Record, write_atomically

from .._util.outputs import free_path

FOLDER = Path("runs", "matches")
PERSON = "you"  # In seat 0.

_RETRY = re.compile(r"(.+)-retry(-\d+)?")


def original_of(match_id: str) -> str | None:
    """For a retry, the match from whose review it began."""
    retry = _RETRY.fullmatch(match_id)
    return retry[1] if retry else None


class MatchFile:
    """A match that is saved again and again. If another program writes there, it moves aside."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ours = [self._read()]

    @property
    def changed(self) -> bool:
        return self._read() not in (None, *self._ours)

    def save(self, record: Record) -> None:
        if self.changed:
            self.path = free_path(self.path)
        content = str(record).encode()
        self._ours = [self._read(), content]  # Both, since the write may fail or be interrupted.
        write_atomically(self.path, content)

    def _read(self) -> bytes | None:
        return self.path.read_bytes() if self.path.is_file() else None


class MatchStore:
    """`first` and its numbered followers, or else the usual folder, with files named by time."""

    def __init__(self, first: Path | None = None) -> None:
        self._first = first
        self._folder = (first.parent if first else FOLDER).absolute()
        self._suffix = first.suffix if first else ".maumau"
        ids = rf"{re.escape(first.stem)}(-\d+|-retry)*" if first else r"[^.].*"
        self._names = re.compile(f"{ids}(?i:{re.escape(self._suffix)})")

    def paths(self) -> dict[str, Path]:
        """By id, the one played last first."""
        found = self._folder.glob("*")
        files = [file for file in found if self._names.fullmatch(file.name) and file.is_file()]
        files.sort(key=lambda file: (file.stat().st_mtime_ns, file.name), reverse=True)
        return {file.stem: file for file in files}

    def load(self, path: Path) -> Record:
        """An error is in words for the person. Ours, unlike the reader's, name no card."""
        try:
            status = path.stat()
            record = _load(path, status.st_mtime_ns, status.st_size)
        except (ValueError, OSError):
            raise ValueError(f"{path.name} cannot be read; `maumau replay` says why.") from None
        if not record.players or record.players[0] != PERSON or record.forfeits:
            raise ValueError(f"{path.name} is no match of yours; `maumau replay` shows it.")
        return record

    def records(self) -> Iterator[tuple[str, Record]]:
        """All that can be loaded, with their ids, the one played last first."""
        for match_id, path in self.paths().items():
            with suppress(ValueError):
                yield match_id, self.load(path)

    def new_file(self, retry_of: str | None = None) -> MatchFile:
        name = self._first.stem if self._first else time.strftime("%Y-%m-%d-%H%M%S")
        if retry_of:
            name = f"{original_of(retry_of) or retry_of}-retry"
        return MatchFile(free_path(self._folder / f"{name}{self._suffix}"))

    def holds(self, source: Path, start: Record) -> bool:
        """Whether `source` is one of these files, and has this very match."""
        path = self.paths().get(source.stem)
        return path is not None and path.samefile(source) and Record.load(path) == start

    def continuation(self, start: Record) -> str | None:
        """The id of an unfinished match that goes on from this one."""
        for match_id, record in self.records():
            beginning = record.moves[: len(start.moves)]
            if record.winner is None and replace(record, moves=beginning) == start:
                return match_id
        return None


@lru_cache(maxsize=10_000)
def _load(path: Path, modified: int, size: int) -> Record:
    """The time and the size are the cache's key."""
    return Record.load(path)
