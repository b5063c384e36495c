"""A run's folder. The checkpoint is one file, so a kill at any moment leaves a whole one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from maumau_env import OBSERVATION_VERSION, Rules, write_atomically

from .._util.locks import lock_directory
from ..players.loading.spec import stored_name
from ..players.networks.agent_file import AGENT_FILE_NAME, AgentFile, unpack
from ..players.networks.custom.stored import BOT_FILE, CODE_FILE, WEIGHTS_FILE, OwnAgentFile
from .curve import curve_csv, curve_png
from .settings import TrainSettings

_VERSIONS = {"format_version": 2, "observation_version": OBSERVATION_VERSION}


@dataclass
class History:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    # Each report: steps, seconds, matches, and by opponent the win rate and its interval.
    reports: list[dict[str, Any]] = field(default_factory=list)
    trials: dict[str, float] = field(default_factory=dict)  # An attack's win rate from each start.


class RunFolder:
    def __init__(self, out: str | os.PathLike[str]) -> None:
        # Absolute, since an opponent may change the working folder.
        self.path = path = Path(os.path.expanduser(out)).absolute()  # noqa: PTH111, for `~a`.
        self.settings = path / "settings.json"
        self.checkpoint = path / "checkpoint.safetensors"
        self.weights = path / WEIGHTS_FILE  # Of a user's own network.
        self.curve, self.curve_table = path / "curve.png", path / "curve.csv"
        self.tensorboard = path / "tensorboard"
        self.trials, self.matches = path / "trials", path / "attack.maumau"  # Of an attack.

    @property
    def agent(self) -> Path:
        """The file that names its agent."""
        return self.path / (BOT_FILE if self.weights.exists() else AGENT_FILE_NAME)

    def of_seed(self, seed: int) -> "RunFolder":
        return RunFolder(self.path / f"seed-{seed}")

    def seeds(self) -> list[int]:
        """Those whose runs it holds, if it is no run itself."""
        names = (file.parent.name for file in self.path.glob(f"seed-*/{self.settings.name}"))
        numbers = (name.removeprefix("seed-") for name in names)
        return [] if self.settings.exists() else sorted(int(n) for n in numbers if n.isdecimal())

    def holds_work(self) -> bool:
        """A run that stopped before its first checkpoint has left nothing worth keeping."""
        entries = {entry for entry in self.path.glob("*") if not entry.name.startswith(".")}
        with suppress(OSError, ValueError):
            self.load_settings()  # Another program's file of that name is work.
            entries -= {self.settings, self.tensorboard}
        return bool(entries)

    def load_settings(self) -> TrainSettings:
        with _reading(self.settings):
            saved = json.loads(self.settings.read_bytes())
            if _take_version(saved) == 1:
                saved |= {name: stored_name(saved[name]) for name in ("opponent", "start_from")}
            return TrainSettings(self.path, **saved | {"rules": Rules.from_dict(saved["rules"])})

    @contextmanager
    def claim(self, settings: TrainSettings) -> Iterator[None]:
        """Keep other runs out, clear an older run unless this one resumes it, save the settings."""
        with lock_directory(self.path, f"Another run is training in {self.path}."):
            for file in self.path.glob(".*.partial"):
                file.unlink(missing_ok=True)
            if not settings.resume:
                self.clear(keep_code=bool(settings.network))
            self.save_settings(settings)
            yield

    def in_use(self) -> bool:
        with suppress(ValueError), lock_directory(self.path, "In use."):
            return False
        return True

    def clear(self, keep_code: bool = False) -> None:
        """Remove what a run has made. The code may be the very file that the next one reads."""
        stale = [self.checkpoint, self.agent, self.curve, self.curve_table, self.matches]
        if self.weights.exists():
            stale += [self.weights, *([] if keep_code else [self.path / CODE_FILE])]
        trials = [file.parent for file in self.trials.glob(f"*/{self.settings.name}")]
        for folder in (self.tensorboard, *trials):
            shutil.rmtree(folder, ignore_errors=True)
        for file in stale:
            file.unlink(missing_ok=True)

    def save_settings(self, settings: TrainSettings) -> None:
        write_atomically(self.settings, json.dumps(_VERSIONS | settings.to_dict(), indent=2))

    def save(self, history: History, arrays: dict[str, NDArray[Any]], agent: AgentFile) -> None:
        header = {"maumau_checkpoint": json.dumps(_VERSIONS | asdict(history))}
        write_atomically(self.checkpoint, safetensors.numpy.save(arrays, header))
        own = isinstance(agent, OwnAgentFile)
        if isinstance(agent, OwnAgentFile) and not self.weights.exists():
            for name, source in agent.code_files().items():
                write_atomically(self.path / name, source)
        write_atomically(self.weights if own else self.agent, agent.to_bytes())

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
            _take_version(header)
            return History(**header), arrays


def _take_version(content: dict[str, Any]) -> int:
    """Version 1 named built-in players without their version, and had fewer settings."""
    for key, newest in _VERSIONS.items():
        if content[key] != newest and (key, content[key]) != ("format_version", 1):
            raise ValueError(f"its {key} is {content[key]!r}; this release reads {newest}")
    del content["observation_version"]
    return int(content.pop("format_version"))


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{file} cannot be used: it lacks {error}.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{file} cannot be used: {str(error).rstrip('.')}.") from None
