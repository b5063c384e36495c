"""The files of the matches that were played in the browser."""

import re
import time
from pathlib import Path

from ..saving import FOLDER, MatchFile, free_name


class Shelf:
    """`save` and its numbered followers, or else files in the usual folder, named by the time."""

    def __init__(self, save: Path | None, overwrite: bool) -> None:
        self._save = save and save.absolute()
        self._folder = self._save.parent if self._save else FOLDER.absolute()
        self.may_replace = overwrite and save is not None

    def latest(self) -> Path | None:
        """The file that was written last."""
        pattern = r"table-[\d-]+\.maumau"
        if self._save:
            pattern = rf"{re.escape(self._save.stem)}(-\d+)?{re.escape(self._save.suffix)}"
        files = [file for file in self._folder.glob("*") if re.fullmatch(pattern, file.name)]
        return max(files, key=lambda file: file.stat().st_mtime_ns, default=None)

    def new_file(self) -> MatchFile:
        path = self._save or self._folder / time.strftime("table-%Y-%m-%d-%H%M%S.maumau")
        return MatchFile(path if self.may_replace else free_name(path), self.may_replace)
