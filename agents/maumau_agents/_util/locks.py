"""One run at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def lock_directory(folder: Path, refusal: str) -> Iterator[None]:
    """Make the folder and keep other runs out. The lock's file may or may not stay afterwards."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.absolute() / ".lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(refusal) from None
    with lock:
        yield
