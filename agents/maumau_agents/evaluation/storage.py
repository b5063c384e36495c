"""What a run keeps on disk as it goes: a checkpoint to resume from, and its matches."""

import hashlib
import json
import os
import re
import sys
import uuid
import warnings
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from maumau_env import Record, __version__, write_atomically

from .._util.outputs import lock_directory
from ..players.errors import Failure
from ..players.loading.factory import AgentFactory
from ..players.networks.custom import WEIGHTS_FILE, NetworkCode
from .arena import Job, JobResult
from .matchups import Matchup, Setup

MatchSink: TypeAlias = str | os.PathLike[str] | Callable[[Sequence[Record]], object] | None

CHANCE_REPEATS = 0.1  # Even agents that differ play this share of short matches alike.

_WEIGHTS = re.compile(rb"""["']([\w./-]{1,200}\.(?:np[yz]|pth?|pkl|zip|onnx|safetensors))["']""")


class Checkpoint:
    """Finished jobs as JSON lines, until the run is complete.

    Each attempt adds a file of its own, so none can spoil another's. A job is known by a digest of
    all that its result depends on, and a line that is damaged or cut off is passed over.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        setup: Setup,
        matchups: Sequence[Matchup],
        resume: bool,
    ) -> None:
        self.resume, self._file = resume, None
        self.entries: dict[str, dict[str, Any]] = {}
        self.saved_matches: set[str] = set()  # The digests of the earlier attempts' files.
        self._attempts: list[Path] = []
        if folder is None:
            return
        agents = {agent.name: agent for matchup in matchups for agent in matchup.agents}
        self._agents = {name: _fingerprint(agent, setup) for name, agent in agents.items()}
        self._settings = {"format": "maumau checkpoint", "version": 1, "maumau": __version__}
        self._settings |= {"seed": setup.seed, "matches": setup.matches, **setup.rules.to_dict()}
        # The same agents in other pairings are another run, whose files this one must not clear.
        pairings = [agent.name for matchup in matchups for agent in matchup.agents]
        prefix = _digest(json.dumps(pairings))[:16]
        self._file = Path(folder, f"{prefix}-{uuid.uuid4().hex[:16]}.jsonl").absolute()
        self._read(sorted(self._file.parent.glob(f"{prefix}-*.jsonl")))

    def _read(self, files: Sequence[Path]) -> None:
        difference, unchanged = None, set()
        for file in files:
            lines = _intact_lines(file)
            if "settings" not in (header := next(lines, {})):
                continue
            old, new = header["settings"], self._settings
            if key := next((key for key in new if old.get(key) != new[key]), None):
                difference = f"{key}={old.get(key)}, not {new[key]}"
                continue
            self._attempts.append(file)
            unchanged |= {*header["agents"].items()}
            for entry in lines:
                self.entries[entry["job"]] = entry
                self.saved_matches.add(entry["saved"])
        if not self.resume:
            return
        if difference and not self._attempts:
            raise ValueError(f"The stopped run had {difference}. Give the same, or do not resume.")
        if not self._attempts:
            warnings.warn("No stopped run of these pairings is here; beginning anew.", stacklevel=1)
        elif changed := ", ".join(name for name, _ in sorted(self._agents.items() - unchanged)):
            note = f"The code or time limit of {changed} is not as before, so they play again."
            warnings.warn(note, stacklevel=1)

    def key(self, job: Job) -> str:
        agents = [(agent.name, self._agents[agent.name]) for agent in job.lineup]
        deals = job.deals.start, job.deals.stop
        return _digest(json.dumps([deals, job.seating, agents, job.given_up]))

    def add(self, job: Job, result: JobResult, saved: str) -> None:
        if self._file is None:
            return
        entry = vars(result) | {"job": self.key(job), "saved": saved, "records": []}
        entry["winners"] = (result.winners + ord("0")).tobytes().decode()
        entry["failures"] = [asdict(failure) for failure in result.failures]
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                if not file.tell():
                    file.write(_line({"settings": self._settings, "agents": self._agents}))
                file.write(_line(entry))
        except OSError as error:  # A folder that is read-only must not cost the run.
            warnings.warn(f"No checkpoint is kept from here on: {error}", stacklevel=1)
            self._attempts.append(self._file)
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            for file in filter(None, [*self._attempts, self._file]):
                with suppress(OSError):
                    file.unlink(missing_ok=True)
                    file.parent.rmdir()  # Unless other runs are kept there.


class Archive:
    """Keeps each job's result in the checkpoint, and its matches in a folder that has no others."""

    def __init__(self, sink: MatchSink, checkpoint: Checkpoint) -> None:
        self._sink, self._checkpoint = sink, checkpoint
        self._folder = Path(sink).absolute() if isinstance(sink, str | os.PathLike) else None
        self._leftovers: dict[Path, str] = {}  # Of earlier attempts, with their digests.
        self._in_use: set[Path] = set()
        self._fingerprints = array("q")

    @contextmanager
    def opened(self) -> Iterator[Self]:
        if (folder := self._folder) is None:
            yield self
            return
        refusal = f"Matches are saved in a folder that holds none yet, and {self._sink} is not."
        if folder.exists() and not folder.is_dir():
            raise ValueError(refusal)
        with lock_directory(folder, f"Another run is saving its matches in {folder}."):
            for file in sorted(folder.glob("*.maumau")):
                self._leftovers[file] = digest = _digest(file.read_bytes())
                if digest not in self._checkpoint.saved_matches:
                    raise ValueError(f"{refusal} {file.name} is damaged, or of another run.")
            yield self
            for file in self._leftovers.keys() - self._in_use:
                file.unlink()
        repeats = len(self._fingerprints) - len(np.unique(self._fingerprints))
        if repeats > CHANCE_REPEATS * len(self._fingerprints):
            warnings.warn(
                f"{repeats:,} of the matches in {folder} repeat another move for move, since "
                "agents that play alike replayed a deal. A test split of them would overlap the "
                "training split: `maumau dataset` makes distinct matches.",
                stacklevel=1,
            )

    def recall(self, job: Job) -> JobResult | None:
        """What an earlier attempt has left of this job, if that is all there and still holds."""
        entry = self._checkpoint.resume and self._checkpoint.entries.get(self._checkpoint.key(job))
        if not entry or (entry["failures"] and not job.forfeit):
            return None
        if job.record and self._leftovers.get(self._file_of(job)) != entry["saved"]:
            return None
        self._in_use.add(self._file_of(job))
        return JobResult(
            winners=np.frombuffer(entry["winners"].encode(), np.int8) - ord("0"),
            counts=[Counter(counts) for counts in entry["counts"]],
            rounds=entry["rounds"],
            strikes=entry["strikes"],
            failures=[Failure(**f | {"moves": tuple(f["moves"])}) for f in entry["failures"]],
            records=[],
        )

    def keep(self, job: Job, result: JobResult) -> None:
        content = "\n".join(map(str, result.records)) if self._folder else ""
        self._checkpoint.add(job, result, _digest(content))  # First, so that the file is known.
        if callable(self._sink):
            self._sink(result.records)
        elif self._folder:
            self._in_use.add(write_atomically(self._file_of(job), content))
            whole = (record for record in result.records if not record.forfeits)
            self._fingerprints.extend(hash((record.seed, record.moves)) for record in whole)

    def _file_of(self, job: Job) -> Path:
        name = f"{job.matchup:04}-{job.deals.start:09}-{job.seating:02}.maumau"
        return Path(self._folder or "", name)


def _fingerprint(agent: AgentFactory, setup: Setup) -> str:
    """It changes with the agent's code, with the weights that this names, and with its limit."""
    if agent.builtin:
        return agent.full_name
    if not (spec := agent.spec):
        return uuid.uuid4().hex  # Nobody knows what lies inside a Python object.
    sources, folder = {}, Path()
    if spec.kind == "file":
        code, folder = NetworkCode.read(spec.path), spec.path.parent
        sources = code.helpers() | {"": code.source}
    elif spec.kind == "module":
        found = PathFinder.find_spec(spec.target.partition(".")[0], [str(Path.cwd()), *sys.path])
        if found:
            folder = Path([*(found.submodule_search_locations or ()), found.origin or ""][0]).parent
        sources = NetworkCode(f"import {spec.target}".encode(), folder / "_", "").helpers()
    named = {name.decode() for source in sources.values() for name in _WEIGHTS.findall(source)}
    files = [place / name for name in sorted({WEIGHTS_FILE, *named}) for place in (folder, Path())]
    weights = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    limit = setup.move_seconds, setup.in_process
    return _digest(repr([agent.full_name, agent.sha256, sorted(sources.items()), weights, limit]))


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def _line(value: dict[str, Any]) -> str:
    return json.dumps([_digest(json.dumps(value)), value]) + "\n"


def _intact_lines(file: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), file.open("rb") as lines:  # Its run may just have ended.
        for line in lines:
            with suppress(ValueError, TypeError):
                digest, value = json.loads(line)
                if digest == _digest(json.dumps(value)):
                    yield value
