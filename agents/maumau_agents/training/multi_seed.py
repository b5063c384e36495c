"""One run for each of several seeds, in `seed-0`, `seed-1` and so on, to be compared as a group."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cloudpickle

from maumau_env import as_seed, in_range

from .._util.parallel import check_executor, run_jobs
from .._util.progress import Progress, progress_meter, say
from .._util.signals import interruptible
from .resolve import check_inputs, resolve_settings
from .run import check_ready, run, try_out
from .run_dir import SEEDS, RunFolder
from .settings import TrainSettings

MAX_SEEDS = 1000


@interruptible()
def train_seeds(
    settings: TrainSettings,
    seeds: int | None = None,
    executor: Executor | None = None,
    *,
    progress: Progress = True,
) -> list[Path]:
    """Train one run for each of several seeds, in `out/seed-0`, `out/seed-1` and so on.

    A run that fails lets the others finish, and then raises `ValueError`.

    Args:
        settings: Those of every run. The seeds count from its seed.
        seeds: How many. With `resume` all go on, and it is needed only to add more.
        executor: Trains them side by side. Its workers must see the folder.
        progress: A flag, or a function of (finished, total), for the runs on an executor.

    Returns:
        The paths of the agents.

    Examples:
        >>> paths = train_seeds(TrainSettings("runs/pair", steps=1, games=8, reports=0), 2)
        >>> [path.parent.name for path in paths]
        ['seed-0', 'seed-1']
    """
    check_ready(settings)
    check_executor(executor)
    group, runs = RunFolder(settings.out), list[TrainSettings]()
    try:
        with group.lock():
            runs = _begin(settings, seeds, on_workers=executor is not None)
            errors = _side_by_side(runs, executor, progress) if executor else [*map(_attempt, runs)]
    except KeyboardInterrupt:
        while any(RunFolder(member.out).in_use() for member in runs):  # Until it has saved.
            time.sleep(0.1)
        raise KeyboardInterrupt(f"All seeds are saved; --resume goes on in {group.path}.") from None
    if failed := [error for error in errors if error]:
        raise ValueError(f"{len(failed)} of {len(runs)} seeds failed. {failed[0]}")
    agents = (RunFolder(member.out).agent for member in runs)
    return [group.as_typed / agent.relative_to(group.path) for agent in agents]


def _begin(given: TrainSettings, seeds: int | None, on_workers: bool) -> list[TrainSettings]:
    """Store each run's settings and code, so that it can be resumed before it has begun."""
    check_inputs(given)
    group = RunFolder(given.out)
    stored = group.seeds() if group.resumes(SEEDS, given.resume, given.overwrite) else []
    first = stored[0] if stored else as_seed(given.given.get("seed", 0))
    if given.given.get("seed") not in (None, first):
        raise ValueError(f"The runs in {group.path} begin at seed={first}, not {given.seed}.")
    numbers = stored
    if seeds is not None or not stored:
        numbers = list(range(first, first + in_range("seeds", seeds, 1, MAX_SEEDS)))
    if len(numbers) < len(stored):
        raise ValueError(f"{group.path} has {len(stored)} seeds, not {seeds}.")

    runs: dict[int, TrainSettings] = {}
    for seed in sorted({*stored, *numbers}):
        joins = stored and seed not in stored  # It takes the settings of the stored group.
        model = replace(runs[first], resume=False) if joins else given
        runs[seed] = resolve_settings(replace(model, out=group.of_seed(seed).path, seed=seed))
    # The code is read once, so that an edit cannot set the later seeds apart.
    agent = try_out(replace(runs[first], device="cpu") if on_workers else runs[first])
    for seed in set(group.seeds()) - set(runs):
        group.of_seed(seed).clear()  # Or it would be compared as one of the new runs.
    for seed, settings in runs.items():
        with (folder := group.of_seed(seed)).lock():
            folder.begin(settings, agent)
    return [replace(settings, resume=True, overwrite=False) for settings in runs.values()]


def _side_by_side(
    runs: Sequence[TrainSettings], executor: Executor, progress: Progress
) -> list[str]:
    jobs, errors = [(settings.seed, cloudpickle.dumps(settings)) for settings in runs], []
    with (
        progress_meter(progress, len(runs), "seeds") as show,
        closing(run_jobs(executor, _work, jobs, lambda job: f"seed {job[0]}")) as results,
    ):
        for error in results:
            errors.append(error)
            show(len(errors))
    return errors


def _work(job: tuple[int | None, bytes]) -> str:
    """No signal reaches a worker, so a run goes on only while `train_seeds` holds its lock."""
    settings = cloudpickle.loads(job[1])
    group = RunFolder(settings.out.parent)
    try:
        if group.path.exists() and group.in_use():
            return _attempt(settings, lambda: not group.in_use())
    except KeyboardInterrupt:
        return "It was stopped; --resume goes on."
    return f"A worker cannot see {group.path}, or its lock. All workers need it at that path."


def _attempt(settings: TrainSettings, called_off: Callable[[], bool] | None = None) -> str:
    """What went wrong, as text: a user's exception may not survive the way back."""
    say(f"Seed {settings.seed}")
    try:
        with RunFolder(settings.out).lock():
            run(settings, called_off=called_off)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        return f"Seed {settings.seed}: {str(error) or type(error).__name__}"
    return ""
