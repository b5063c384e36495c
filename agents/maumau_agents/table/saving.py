"""Where matches are saved. No file is replaced unasked."""

import itertools
from pathlib import Path

from maumau_env import Record

FOLDER = Path("runs", "matches")


def free_name(path: Path) -> Path:
    """`path`, or with a number after its stem if another match has taken that name."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


class MatchFile:
    """A match that is saved again and again. If another program writes there, it moves aside."""

    def __init__(self, path: Path, replace: bool) -> None:
        self.path = path
        self._ours = self._stamp() if replace else None

    def save(self, record: Record) -> None:
        if self._stamp() not in (None, self._ours):
            self.path = free_name(self.path)
        record.save(self.path)
        self._ours = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
