"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_PAUSES = 0.01, 0.05, 0.2, 0.5  # Seconds between the tries to replace a file that is in use.


def write_atomically(path: str | os.PathLike[str], content: bytes | str | Iterable[bytes]) -> Path:
    """Replace the file in one step, making its folder if need be. Text is written as UTF-8.

    A replaced file keeps its permissions, and a symbolic link stays. A pipe or a device is
    written to.

    Returns:
        The path.

    Examples:
        >>> write_atomically("notes/result.txt", "done").read_text()
        'done'
    """
    target = Path(path)
    if isinstance(content, str):
        content = content.encode()
    parts = [bytes(content)] if isinstance(content, bytes | bytearray | memoryview) else content
    real = Path(os.path.realpath(target))
    partial = real.parent / f".{real.name[:50]}.{secrets.token_hex(4)}.partial"
    try:
        if stream := _open_stream(target):
            with stream:
                stream.writelines(parts)
        else:
            _write_and_rename(parts, partial, real)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, str(target)) from error
    return target


def _open_stream(target: Path) -> BinaryIO | None:
    """The open target, if it is no plain file for us to replace."""
    try:
        found = target.stat()
    except FileNotFoundError:
        return None
    # Where the shell has sent `/dev/stdout` to a file, that file also holds what we print.
    for descriptor, printed in ((1, sys.stdout), (2, sys.stderr)):
        with suppress(OSError):
            if target.is_symlink() and os.path.samestat(found, os.fstat(descriptor)):
                printed.flush()
                return os.fdopen(descriptor, "wb", closefd=False)
    return None if stat.S_ISREG(found.st_mode) else target.open("wb")


def _write_and_rename(parts: Iterable[bytes], partial: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        for pause in _PAUSES:
            try:
                partial.replace(target)
                return
            except PermissionError:  # Windows refuses while a viewer or a virus scanner reads it.
                time.sleep(pause)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
