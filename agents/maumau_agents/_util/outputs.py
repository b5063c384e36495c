"""Where an output may go: never over an input or another format, nor where a run is at work."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

# How the files that we write begin.
_SIGNATURES = {
    "json": rb'\{\s*"format": "maumau (evaluation|tournament|comparison|benchmark|exploit'
    rb"|(bot )?review)",
    # Version 0.1.0 wrote no cautions, but always one of the other columns.
    "csv": rb"[\w,]+,(cautions\r?\n|ci95_low,|guide_action,|nash_conv\b)",
    "html": rb'(?s)<!DOCTYPE html>.{,200}<link rel="icon" href="data:,">',
    "latex": rb"% .*\r?\n\\begin\{tabular\}",
    "svg": rb'(?s)<\?xml[^>]*>\s*<!DOCTYPE svg.{,1000}<g id="maumau">',
    # A paper that includes our figure may copy its metadata, but has no header of Matplotlib's.
    "pdf": rb"(?s)%PDF-1.4\n%\xac\xdc \xab\xba\n.*/Creator \(maumau\)",
    "png": rb"(?s)\x89PNG.{,100}Software\x00maumau",
    "gif": rb"(?s)GIF8.{,1000}!\xfe\x06maumau",  # A comment.
    "record": rb"maumau record \d",
    "onnx": rb"(?s)\x08.\x12\x06maumau",  # The IR's version, and then the producer's name.
}


def check_output(
    path: str | os.PathLike[str], kind: str, inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Refuse, before the work, a file of this kind that cannot be written or would destroy another.

    An empty file may be replaced. A pipe or a device is written through.
    """
    file = Path(path)
    if file.is_dir():
        raise ValueError(f"{file} is a folder; name a file.")
    if file.exists() and not file.is_file():
        return
    if _would_be_replaced(file):
        if any(os.path.exists(other) and file.samefile(other) for other in inputs):  # noqa: PTH110
            raise ValueError(f"{file} is an input of this command, so it is not written over.")
        if not _is_ours(file, kind):
            raise ValueError(
                f"{file} exists, and is no {kind} output of ours, so it is not written over. "
                "Name another file, or delete it."
            )
        if not os.access(file, os.W_OK):
            raise ValueError(f"{file} is read-only, so it is not written over.")
    check_folder(Path(os.path.realpath(file)).parent, file)


def safe_path(file: Path, kind: str, partial: bool) -> Path:
    """Go beside a file that partial results would replace, or another kind that has appeared."""
    if _would_be_replaced(file) and file.stat().st_size and (partial or not _is_ours(file, kind)):
        return free_path(file.with_stem(f"{file.stem}.partial") if partial else file)
    return file


def _would_be_replaced(file: Path) -> bool:
    """Unlike /dev/stdout, which the shell may have sent to a log. That is appended to."""
    if not file.is_file():
        return False
    streams = (os.fstat(descriptor) for descriptor in (1, 2))
    return not (file.is_symlink() and any(os.path.samestat(file.stat(), s) for s in streams))


def _is_ours(file: Path, kind: str) -> bool:
    with file.open("rb") as old:
        head = old.read(2**20).removeprefix(b"\xef\xbb\xbf")
    return not head or bool(re.match(_SIGNATURES[kind], head))


def check_folder(folder: Path, wanted: Path | None = None) -> None:
    """Refuse a folder that cannot be written to, or made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(f"{wanted or folder} cannot be written: {nearest} is no writable folder.")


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


def numbered(path: Path) -> Iterator[Path]:
    """The path itself, and then name-2.txt, name-3.txt and so on."""
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def free_path(path: Path) -> Path:
    """The first of the `numbered` paths that nothing has taken."""
    return next(option for option in numbered(path) if not os.path.lexists(option))
