"""The folder in which a run saves its matches."""

import os
import warnings
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from maumau_env import Record, save_records

from .._util.locks import lock_directory

MatchSink: TypeAlias = str | os.PathLike[str] | Callable[[Sequence[Record]], object] | None

CHANCE_REPEATS = 0.1  # Even agents that differ play this share of short matches alike.


def as_new_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path).absolute()  # A bot may change the working folder.
    if folder.exists() and (not folder.is_dir() or any(folder.glob("*.maumau"))):
        raise ValueError(f"Matches are saved in a folder that holds none yet, and {path} is not.")
    return folder


@contextmanager
def archive(
    folder: Path | Callable[[Sequence[Record]], object] | None,
) -> Iterator[Callable[[str, Sequence[Record]], object]]:
    """A function that saves records under a name. No other run gets into the folder meanwhile."""
    if not isinstance(folder, Path):
        yield lambda name, records: folder and folder(records)
        return
    fingerprints = array("q")

    def save(name: str, records: Sequence[Record]) -> None:
        save_records(records, folder / f"{name}.maumau")
        fingerprints.extend(hash((each.seed, each.moves)) for each in records if not each.forfeits)

    with lock_directory(folder, f"Another run is saving its matches in {folder}."):
        as_new_folder(folder)  # One may have come and gone since this run began.
        yield save
    repeats = len(fingerprints) - len(np.unique(fingerprints))
    if repeats > CHANCE_REPEATS * len(fingerprints):
        warnings.warn(
            f"{repeats:,} of the matches in {folder} repeat another move for move, since agents "
            "that play alike replayed a deal. A test split of them would overlap the training "
            "split: `maumau dataset` makes distinct matches.",
            stacklevel=1,
        )
