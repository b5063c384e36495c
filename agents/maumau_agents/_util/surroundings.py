"""What users' code shares with us: the standard streams and the working folder."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_READER_LEFT = errno.EPIPE, errno.EIO, errno.EINVAL  # A pipe, a terminal, a pipe on Windows.


class _Lenient:
    """A stream that nobody can close, and that falls silent when it cannot be written."""

    def __init__(self, stream: Any, errors: list[OSError]) -> None:
        self._stream, self._errors = stream, errors

    def write(self, data: Any) -> int:
        self._attempt("write", data)
        return len(data)

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        self._attempt("flush")

    close = flush

    def detach(self) -> "_Lenient":
        return _Lenient(self._stream.buffer, self._errors)

    buffer = property(detach)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, method: str, *data: Any) -> None:
        try:
            getattr(self._stream, method)(*data)
        except OSError as error:
            if error.errno not in _READER_LEFT:
                self._errors.append(error)
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())  # Also for the flush at exit.


@contextmanager
def undisturbed() -> Iterator[list[OSError]]:
    """No `print` fails meanwhile, and afterwards the streams and the folder are as before.

    The list gets each error of the streams that is worse than a reader who has left.
    """
    streams, errors = (sys.stdout, sys.stderr), list[OSError]()
    lenient: list[Any] = [
        each if each is None or isinstance(each, _Lenient) else _Lenient(each, errors)
        for each in streams
    ]
    folder = None
    with suppress(OSError):  # It may have been deleted.
        folder = Path.cwd()
    sys.stdout, sys.stderr = lenient
    try:
        yield errors
    finally:
        for stream in filter(None, lenient):
            stream.flush()
        sys.stdout, sys.stderr = streams
        if folder and folder.exists():
            os.chdir(folder)
