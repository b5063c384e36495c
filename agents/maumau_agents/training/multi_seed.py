"""One run for each of several seeds, in `seed-0`, `seed-1` and so on, to be compared as a group."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import cloudpickle

from maumau_env import as_seed, in_range

from .._util.locks import lock_directory
from .._util.progress import Progress, progress_meter
from .._util.signals import defer_signals, interruptible
from ..players.loading.spec import anchored
from ..players.networks.custom.code import NetworkCode
from ..players.networks.custom.stored import OwnAgentFile
from .run import check_ready, new_learner, run
from .run_dir import RunFolder
from .settings import DEFAULT_MINUTES, TrainSettings
from .settling import settle
from .starts import warn_of_edits

MAX_SEEDS = 1000
LOOK_SECONDS = 1  # Between two looks at the workers.
STOPPED = "was interrupted."


@interruptible()
def train_seeds(
    settings: TrainSettings,
    seeds: int | None = None,
    executor: Executor | None = None,
    *,
    progress: Progress = True,
) -> list[Path]:
    """Train `seeds` runs, from the settings' seed on, and return the paths of their agents.

    With `resume`, all go on, and `seeds` is needed only to add more. The workers of an `executor`
    must see the folder. A run that fails lets the others finish, and then raises `ValueError`.
    """
    check_ready(settings)
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    group, runs = RunFolder(settings.out), _planned(settings, seeds)
    code = _shared_code(runs)
    with new_learner(replace(runs[0], device="cpu") if executor else runs[0], 0, code):
        pass  # A mistake shows now, and leaves the folder untouched.
    with lock_directory(group.path, f"Another run is training in {group.path}."):
        for seed in set() if settings.resume else {*group.seeds()} - {each.seed for each in runs}:
            group.of_seed(seed).clear()  # Or it would be compared as one of the new runs.
            group.of_seed(seed).settings.unlink()
        for each in runs:
            with RunFolder(each.out).claim(each):
                pass  # With its settings on disk, each can be resumed before it has begun.
        runs = [replace(each, resume=True, overwrite=False) for each in runs]
        if executor is None:
            faults = _one_by_one(runs, code)
        else:
            faults = _side_by_side(runs, code, executor, progress)
    if STOPPED in faults:
        raise KeyboardInterrupt(f"All seeds are saved; --resume goes on in {group.path}.")
    if failed := [f"Seed {one.seed}: {why}" for one, why in zip(runs, faults, strict=True) if why]:
        raise ValueError(f"{len(failed)} of {len(runs)} seeds failed. {failed[0]}")
    out = Path(os.path.expanduser(settings.out))  # noqa: PTH111
    return [out / RunFolder(each.out).agent.relative_to(group.path) for each in runs]


def _planned(given: TrainSettings, seeds: int | None) -> list[TrainSettings]:
    """Each run's settled settings. A seed that joins a stored group takes that group's."""
    group = RunFolder(given.out)
    stored = group.seeds()
    if group.settings.exists() or group.checkpoint.exists():
        raise ValueError(f"{group.path} holds a single run. Use another --out for several seeds.")
    if not (given.resume and stored):
        others = {*group.path.glob("[!.]*")} - {group.of_seed(seed).path for seed in stored}
        begun = any(group.of_seed(seed).holds_work() for seed in stored)
        if (others or begun) and not given.overwrite:
            advice = "--resume to go on with its runs, " * begun
            raise ValueError(
                f"{group.path} is not empty. Use {advice}--overwrite or another --out."
            )
        numbers = _numbers(as_seed(given.seed), seeds)
        return [settle(replace(given, out=group.of_seed(n).path, seed=n)) for n in numbers]
    if given.given.get("seed", stored[0]) != stored[0]:
        raise ValueError(f"The runs in {group.path} begin at seed={stored[0]}, not {given.seed}.")
    if seeds is not None and len(_numbers(stored[0], seeds)) < len(stored):
        raise ValueError(f"{group.path} has {len(stored)} seeds, not {seeds}.")
    runs = {n: settle(replace(given, out=group.of_seed(n).path, seed=n)) for n in stored}
    first = runs[stored[0]]
    warn_of_edits(replace(given, out=first.out))
    for n in _numbers(stored[0], seeds) if seeds else ():
        if n not in runs:
            runs[n] = settle(replace(first, out=group.of_seed(n).path, seed=n, resume=False))
    return [runs[n] for n in sorted(runs)]


def _numbers(first: int, seeds: int | None) -> range:
    return range(first, first + in_range("seeds", seeds, 1, MAX_SEEDS))


def _shared_code(runs: Sequence[TrainSettings]) -> NetworkCode | None:
    """Read once, so that an edit meanwhile cannot set the later seeds apart."""
    for each in runs:
        if each.resume and RunFolder(each.out).weights.exists():
            return OwnAgentFile.in_folder(RunFolder(each.out).path).code
    return NetworkCode.named(runs[0].network) if runs[0].network else None


def _one_by_one(runs: Sequence[TrainSettings], code: NetworkCode | None) -> list[str]:
    faults: list[str] = []
    for each in runs:
        if STOPPED not in faults:
            print(f"Seed {each.seed}, {len(faults) + 1} of {len(runs)}", file=sys.stderr)
            faults.append(_attempt(each, code, None))
    return faults


def _side_by_side(
    runs: Sequence[TrainSettings], code: NetworkCode | None, executor: Executor, progress: Progress
) -> list[str]:
    """No signal reaches a worker of a cluster, so the runs go on only while a file is there."""
    budget = runs[0].steps or max(1, round(60 * (runs[0].minutes or DEFAULT_MINUTES)))
    unit, jobs = "steps" if runs[0].steps else "seconds", list[Future[str]]()
    with defer_signals() as interrupted, progress_meter(progress, budget * len(runs), unit) as show:
        with _go_ahead(Path(runs[0].out).parent) as sign:
            for each in runs:
                anywhere = replace(each, start_from=anchored(each.start_from))
                jobs.append(executor.submit(_work, cloudpickle.dumps((anywhere, code, sign))))
            while wait(jobs, LOOK_SECONDS).not_done and not interrupted.is_set():
                show(int(budget * sum(map(_progress_of, runs))))
        if interrupted.is_set():
            _wait_until_saved(runs, jobs)
            return [STOPPED]
    return [_fault_of(job) for job in jobs]


@contextmanager
def _go_ahead(folder: Path) -> Iterator[Path]:
    for old in folder.glob(".training-*"):  # Of a command that was killed.
        old.unlink(missing_ok=True)
    sign = folder / f".training-{uuid4().hex}"
    sign.touch()
    try:
        yield sign
    finally:
        sign.unlink(missing_ok=True)


def _wait_until_saved(runs: Sequence[TrainSettings], jobs: Sequence[Future[str]]) -> None:
    """A run holds its folder until it has saved. Dask lets even a running job be cancelled."""
    for job in jobs:
        job.cancel()
    for each in runs:
        while RunFolder(each.out).in_use():
            time.sleep(LOOK_SECONDS / 10)


def _progress_of(settings: TrainSettings) -> float:
    with suppress(OSError, ValueError):
        history = RunFolder(settings.out).load()[0]
        return settings.progress(history.steps, history.seconds)
    return 0


def _work(job: bytes) -> str:
    settings, code, sign = cloudpickle.loads(job)
    if not sign.exists():
        return f"A worker cannot see {sign.parent}. All workers need that folder at that path."
    return _attempt(settings, code, sign)


def _attempt(settings: TrainSettings, code: NetworkCode | None, sign: Path | None) -> str:
    """What went wrong, as text: a user's exception may not survive the way back."""
    try:
        run(settings, code, None if sign is None else lambda: not sign.exists())
    except KeyboardInterrupt:
        return STOPPED
    except (ValueError, OSError, ImportError, MemoryError) as error:
        return str(error) or type(error).__name__
    return ""


def _fault_of(job: Future[str]) -> str:
    try:
        return job.result()
    except Exception as error:
        lost = isinstance(error, BrokenExecutor | CancelledError)
        if lost or type(error).__name__ == "KilledWorker":  # Dask's.
            return "Its worker was lost; --resume goes on from the checkpoints."
        raise
