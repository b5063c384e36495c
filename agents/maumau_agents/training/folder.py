"""A run's folder. The checkpoint is one file, so a kill at any moment leaves a whole one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from maumau_env import OBSERVATION_VERSION, as_seed, write_atomically

from ..players.agent_file import AGENT_FILE_NAME, AgentFile, unpack
from ..players.loading import anchored, recipe_for
from .curve import curve_csv, curve_png
from .settings import SELF, TrainSettings

_VERSIONS = {"format_version": 1, "observation_version": OBSERVATION_VERSION}


@dataclass
class History:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    # Each report: steps, seconds, matches, and by opponent the win rate and its interval.
    reports: list[dict[str, Any]] = field(default_factory=list)


class RunFolder:
    def __init__(self, out: str | os.PathLike[str]) -> None:
        self.path = path = Path(os.path.expanduser(out))  # noqa: PTH111, for a name like `~a`.
        self.settings = path / "settings.json"
        self.checkpoint = path / "checkpoint.safetensors"
        self.agent = path / AGENT_FILE_NAME
        self.curve, self.curve_table = path / "curve.png", path / "curve.csv"
        self.tensorboard = path / "tensorboard"
        self._lock = path / ".lock"

    def settle(self, given: TrainSettings) -> TrainSettings:
        """The settings to run with. Refuses a folder that must not be used, and writes nothing."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, and a run needs a folder.")
        if isinstance(given.opponent, str) and not given.self_play:
            given = replace(given, opponent=anchored(given.opponent))
        if given.resume and self.settings.exists():
            return self._resumed(given)
        if given.resume and not (given.steps or given.minutes):
            raise ValueError(f"There is no run to resume in {self.path}.")
        if not given.overwrite and self._holds_work():
            advice = "--resume to go on with its run, " if self.settings.exists() else ""
            raise ValueError(f"{self.path} is not empty. Use {advice}--overwrite or another --out.")
        return replace(given, resume=False, seed=as_seed(given.seed))

    def _resumed(self, given: TrainSettings) -> TrainSettings:
        saved = self._saved_settings()
        if not _can_be_found(saved["opponent"]):  # A Python object, or a file that has moved.
            if given.opponent == TrainSettings.opponent:
                raise ValueError(
                    f"The run in {self.path} trains against {saved['opponent']}, which cannot be "
                    "found from here. Give it as the opponent again."
                )
            saved["opponent"] = given.opponent
        return given.continuing(saved)

    def _holds_work(self) -> bool:
        """A run that stopped before its first checkpoint has left nothing worth keeping."""
        entries = {entry for entry in self.path.glob("*") if not entry.name.startswith(".")}
        if self._lock.exists():
            entries -= {self.settings, self.tensorboard}
        return bool(entries)

    def _saved_settings(self) -> dict[str, Any]:
        with _reading(self.settings):
            saved: dict[str, Any] = _of_known_version(json.loads(self.settings.read_bytes()))
            return TrainSettings(self.path).continuing(saved).to_dict()  # Checks every entry.

    @contextmanager
    def claim(self, settings: TrainSettings) -> Iterator[None]:
        """Keep other runs out, clear an older run unless this one resumes it, save the settings."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock).acquire(timeout=0)
        except Timeout:
            raise ValueError(f"Another run is training in {self.path}.") from None
        with lock:
            stale = list(self.path.glob(".*.partial"))
            if not settings.resume:
                stale += self.checkpoint, self.agent, self.curve, self.curve_table
                shutil.rmtree(self.tensorboard, ignore_errors=True)
            for file in stale:
                file.unlink(missing_ok=True)
            write_atomically(self.settings, json.dumps(_VERSIONS | settings.to_dict(), indent=2))
            yield

    def save(self, history: History, arrays: dict[str, NDArray[Any]], agent: AgentFile) -> None:
        header = {"maumau_checkpoint": json.dumps(_VERSIONS | asdict(history))}
        write_atomically(self.checkpoint, safetensors.numpy.save(arrays, header))
        write_atomically(self.agent, agent.to_bytes())

    def save_curve(self, history: History, players: int) -> None:
        """On Windows a viewer may hold a file. The next report makes up for this one."""
        with suppress(PermissionError):
            write_atomically(self.curve, curve_png(history.reports, players))
        with suppress(PermissionError):
            write_atomically(self.curve_table, curve_csv(history.reports))

    def load(self) -> tuple[History, dict[str, NDArray[Any]]]:
        """The last checkpoint; before the first, a blank history and no arrays."""
        if not self.checkpoint.exists():
            if self.agent.exists():
                raise ValueError(f"{self.checkpoint} is missing, so the run cannot go on.")
            return History(), {}
        with _reading(self.checkpoint):
            arrays, header = unpack(self.checkpoint.read_bytes(), "maumau_checkpoint")
            return History(**_of_known_version(header)), arrays


def _can_be_found(opponent: str) -> bool:
    try:
        return opponent.lower() == SELF or bool(recipe_for(opponent))
    except ValueError:
        return False


def _of_known_version(content: dict[str, Any]) -> dict[str, Any]:
    for key, known in _VERSIONS.items():
        if (found := content.pop(key)) != known:
            raise ValueError(f"its {key} is {found!r}; this release reads {known}")
    return content


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{file} cannot be used: it lacks {error}.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{file} cannot be used: {str(error).rstrip('.')}.") from None
