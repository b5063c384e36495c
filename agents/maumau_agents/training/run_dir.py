"""A run's folder. The checkpoint is one file, so a kill at any moment leaves a whole one."""

import hashlib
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

from maumau_env import OBSERVATION_VERSION, as_rules, write_atomically

from .._util.outputs import check_folder, lock_directory
from ..players.networks.agent_file import AGENT_FILE_NAME, AgentFile, unpack
from ..players.networks.custom import BOT_FILE, CODE_FILE, WEIGHTS_FILE, is_bot_file
from .run_log import RunLog
from .settings import FORMAT_VERSION, TrainSettings, reading, take_version
from .tasks import TASKS

# What a folder may hold.
RUN, SEEDS, STAGES = "a single run", "the runs of several seeds (--seeds)", "a recipe's stages"

# These settings do not change what is learnt, or stand elsewhere in a log.
_INCIDENTAL = {"device", "threads", "move_seconds", "reports", "report_matches", "exact"}
_INCIDENTAL |= {"checkpoint_seconds", "format_version", "seed", "rules", "task"}


@dataclass
class History:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    # Each report: steps, seconds, matches, and by opponent the win rate and its interval.
    reports: list[dict[str, Any]] = field(default_factory=list)
    trials: dict[str, float] = field(default_factory=dict)  # An attack's win rate from each start.
    provenance: list[dict[str, Any]] = field(default_factory=list)  # Of its start and each resume.


class RunFolder:
    def __init__(self, out: str | os.PathLike[str]) -> None:
        if not os.fspath(out):
            raise ValueError("out must be the path of a folder, and is empty.")
        self.as_typed = Path(os.path.expanduser(out))  # noqa: PTH111, for `~a`.
        self.path = path = self.as_typed.absolute()  # An opponent may change the working folder.
        self.settings, self.provenance = path / "settings.json", path / "provenance.json"
        self.checkpoint, self.log = path / "checkpoint.safetensors", path / "maumau-run.json"
        self.code, self.weights = path / CODE_FILE, path / WEIGHTS_FILE  # Of a custom network.
        self.curve, self.curve_table = path / "curve.png", path / "curve.csv"
        self.tensorboard = path / "tensorboard"
        self.trials, self.matches = path / "trials", path / "attack.maumau"  # Of an attack.
        self.recipe = path / "recipe.json"  # Where each stage is a folder in this one.

    @property
    def agent(self) -> Path:
        """The file that names its agent."""
        return self.path / (BOT_FILE if self.weights.exists() else AGENT_FILE_NAME)

    @property
    def agent_as_typed(self) -> Path:
        return self.as_typed / self.agent.name

    def of_seed(self, seed: int) -> "RunFolder":
        return RunFolder(self.path / f"seed-{seed}")

    def seeds(self) -> list[int]:
        names = (file.parent.name for file in self.path.glob(f"seed-*/{self.settings.name}"))
        numbers = (name.removeprefix("seed-") for name in names)
        return sorted(int(number) for number in numbers if number.isdecimal())

    def holds(self) -> str | None:
        """`RUN`, `SEEDS` or `STAGES`. Another program's settings.json makes no run."""
        if self.checkpoint.exists() or _is_ours(self.settings):
            return RUN
        if _is_ours(self.recipe):
            return STAGES
        return SEEDS if self.seeds() else None

    def resumes(self, kind: str, resume: bool, overwrite: bool) -> bool:
        """Whether there is work of this kind to go on with. Refuses what must not be touched."""
        held = self.holds()
        if held not in (None, kind):
            raise ValueError(f"{self.path} holds {held}, not {kind}. Use another --out.")
        if held == RUN and not (self.settings.exists() or overwrite):
            raise ValueError(f"{self.settings} is missing, so the run in that folder cannot go on.")
        if resume and (held or (kind == RUN and self.settings.exists())):
            return True
        # A run that stopped before its first checkpoint has left nothing worth keeping.
        if not overwrite and any(self.path.glob("**/*.safetensors" if held else "[!.]*")):
            advice = "--resume to go on, --overwrite" if held else "--overwrite"
            raise ValueError(f"{self.path} is not empty. Use {advice} or another --out.")
        return False

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other runs out. After a mistake, a folder that was made for this is gone again."""
        check_folder(self.path)
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        with lock_directory(self.path, f"Another run is training in {self.path}."):
            try:
                yield
            except BaseException:
                with suppress(OSError):  # It is no longer empty.
                    if not self.holds():
                        (self.path / ".lock").unlink(missing_ok=True)
                    for folder in made:
                        folder.rmdir()
                raise

    def in_use(self) -> bool:
        with suppress(ValueError), lock_directory(self.path, "In use."):
            return False
        return True

    def begin(self, settings: TrainSettings, agent: AgentFile | None = None) -> None:
        """Replace an older run unless this one resumes it, and store the settings and the code."""
        code = agent.custom.code.files() if agent and agent.custom else {}
        for file in self.path.glob(".*.partial"):
            file.unlink(missing_ok=True)
        if not settings.resume:
            self._spare_other_files(code)
            self.clear()
        write_atomically(self.settings, json.dumps(settings.to_dict(), indent=2))
        if not (settings.resume and self.code.exists()):
            for name, source in code.items():
                write_atomically(self.path / name, source)

    def _spare_other_files(self, code: dict[str, bytes]) -> None:
        """Refuse to write over what no run has made."""
        is_run = self.holds() == RUN
        others = [] if is_run else [file for file in self.outputs() if file.exists()]
        if not (is_run and self._is_custom()):
            files = {self.path / name: source for name, source in code.items()}
            others += [file for file in files if file.exists() and file.read_bytes() != files[file]]
        if others:
            raise ValueError(f"{others[0]} is no part of a run, so it is not written over.")

    def _is_custom(self) -> bool:
        bot = self.path / BOT_FILE
        return self.weights.exists() or (bot.exists() and is_bot_file(bot.read_bytes()))

    def outputs(self) -> list[Path]:
        files = [self.checkpoint, self.weights, self.path / AGENT_FILE_NAME, self.provenance]
        logs = [self.log, self.curve, self.curve_table, self.tensorboard, self.matches]
        return [*files, *logs, self.settings]

    def clear(self) -> None:
        """Remove what a run has made."""
        code = [self.path / BOT_FILE, self.code] if self._is_custom() else []
        trials = [file.parent for file in self.trials.glob(f"*/{self.settings.name}")]
        for path in (*trials, *self.outputs(), *code):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)  # A viewer may hold a log.
            else:
                path.unlink(missing_ok=True)

    def load_settings(self) -> TrainSettings:
        return TrainSettings.load(self.settings, out=self.path)

    def save(self, history: History, arrays: dict[str, NDArray[Any]], agent: AgentFile) -> None:
        versions = {"format_version": FORMAT_VERSION, "observation_version": OBSERVATION_VERSION}
        header = {"maumau_checkpoint": json.dumps(versions | asdict(history))}
        write_atomically(self.checkpoint, safetensors.numpy.save(arrays, header))
        write_atomically(self.path / agent.file_name, agent.to_bytes())
        made_by = versions | {"made_by": history.provenance}
        write_atomically(self.provenance, json.dumps(made_by, indent=2))

    def load(self) -> tuple[History, dict[str, NDArray[Any]]]:
        """The last checkpoint; before the first, a blank history and no arrays."""
        if not self.checkpoint.exists():
            if self.agent.exists():
                raise ValueError(f"{self.checkpoint} is missing, so the run cannot go on.")
            return History(), {}
        with reading(self.checkpoint):
            arrays, header = unpack(self.checkpoint.read_bytes(), "maumau_checkpoint")
            take_version(header)
            return History(**header), arrays

    def log_of(self, settings: TrainSettings, history: History) -> RunLog:
        method = {key: value for key, value in settings.to_dict().items() if key not in _INCIDENTAL}
        if self.code.exists() and self._is_custom():  # It counts by its code, not by its path.
            method["network"] = hashlib.sha256(self.code.read_bytes()).hexdigest()
        return RunLog(
            rules=as_rules(settings.rules),
            seed=settings.seed or 0,
            method=method,
            task=TASKS[settings.task].to_dict() if settings.task else None,
            agent=self.agent.name,
            steps=history.steps,
            seconds=history.seconds,
            finished=settings.progress(history.steps, history.seconds) >= 1,
            reports=[*map(_without_metrics, history.reports)],
        )

    def read_log(self) -> RunLog | None:
        """Older releases wrote none, and a run has none before its first checkpoint."""
        if self.log.exists():
            return RunLog.load(self.log)
        if not _is_ours(self.settings):
            return None
        if self.checkpoint.exists():
            return self.log_of(self.load_settings(), self.load()[0])
        return replace(self.log_of(self.load_settings(), History()), finished=self.agent.exists())


def _without_metrics(report: dict[str, Any]) -> dict[str, Any]:
    """The learner's own, of which one may be NaN, are in curve.csv."""
    shared = "steps", "seconds", "matches", "wins", "blocked_", "best_response"
    return {key: value for key, value in report.items() if key.startswith(shared)}


def _is_ours(file: Path) -> bool:
    with suppress(OSError, TypeError, ValueError):
        keys = set(json.loads(file.read_bytes()))
        return "format_version" in keys and bool(keys & {"final_entropy", "stages"})
    return False
