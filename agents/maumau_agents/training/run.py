"""A training run, from its settings to its agent file."""

import errno
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import __version__, as_rules

from .._util.extras import require_extra
from .._util.seeds import derive_seed, fork_rng
from .._util.signals import Interrupted, defer_signals, interruptible
from ..analysis.exact import exploitability
from ..play_loop import Isolation, open_driver
from ..players.errors import BotError
from ..players.loading.factory import factory_for
from ..players.networks.agent_file import AgentFile
from .resolve import resolve_settings
from .run_dir import History, RunFolder
from .run_log import RunLog, announce, take_test
from .settings import TrainSettings
from .tasks import TASKS

OnReport: TypeAlias = Callable[[dict[str, float]], object]


class Learner(Protocol):
    """It is made from the settings, a seed, the named opponents and the initial agent."""

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        """Collect a rollout and learn from it. Returns the steps taken, and metrics to log."""

    def agent_file(self) -> AgentFile: ...

    def save(self) -> dict[str, NDArray[Any]]: ...

    def restore(self, arrays: dict[str, NDArray[Any]]) -> None: ...


@interruptible()
def train(settings: TrainSettings, on_report: OnReport | None = None) -> Path:
    """Train an agent in the folder `settings.out`.

    Ctrl-C and SIGTERM save a checkpoint before they raise `KeyboardInterrupt`, and so does a
    mistake of an opponent before it raises `BotError`.

    Args:
        settings: What to train, and how.
        on_report: Gets each report as a row of curve.csv, a dict of numbers, once the run is
            saved. Returning `False` ends the run.

    Returns:
        The path of the agent's file.

    Examples:
        >>> rows = []
        >>> settings = TrainSettings("runs/a", steps=100, games=8, reports=1, report_matches=10)
        >>> train(settings, on_report=rows.append).name, rows[0]["steps"]
        ('agent.safetensors', 128)
    """
    check_ready(settings)
    if not (on_report is None or callable(on_report)):
        raise TypeError(f"on_report must be a function or None, not {on_report!r:.80}.")
    with RunFolder(settings.out).lock():
        return run(resolve_settings(settings), on_report)


def check_ready(settings: TrainSettings) -> None:
    if not isinstance(settings, TrainSettings):
        raise TypeError(f"train needs a TrainSettings, not {settings!r}.")
    require_extra("train", "Training", "torch", "tensorboard", "threadpoolctl")


def run(
    settings: TrainSettings,
    on_report: OnReport | None = None,
    called_off: Callable[[], bool] | None = None,
) -> Path:
    """From resolved settings, in a locked folder. A worker hears no signal: it is `called_off`."""
    from .monitor import Monitor

    folder = RunFolder(settings.out)
    history, arrays = folder.load() if settings.resume else (History(), {})
    label = f"Seed {settings.seed}: " if called_off else ""
    monitor, old = Monitor(settings, history, label), settings.resume and folder.read_log()
    if old and old.test and settings.progress(history.steps, history.seconds) < 1:
        raise ValueError(f"The run in {folder.path} has met the test deals, so it cannot go on.")

    def save() -> str:
        folder.save(history, learner.save(), learner.agent_file())
        log = folder.log_of(settings, history)
        if old and (old.steps, old.task) == (log.steps, log.task):
            log.test = old.test
        log.save(folder.log)
        return f"Saved after {history.steps:,} steps; --resume goes on from there in {folder.path}."

    with open_learner(settings, history) as learner, defer_signals() as interrupted, _full_disk():
        if arrays:
            learner.restore(arrays)
        folder.begin(settings, learner.agent_file())  # Last, so that a mistake costs no older run.
        began, saved_at = time.monotonic() - history.seconds, history.seconds
        with monitor.running():
            while (progress := settings.progress(history.steps, history.seconds)) < 1:
                try:
                    steps, metrics = _checked_update(learner, progress)
                except Interrupted:  # While a bot thinks.
                    raise KeyboardInterrupt(save()) from None
                except BotError as error:  # That too is in a rollout, so no update is half done.
                    if not history.steps:
                        raise
                    raise BotError(error.agent, f"{error.reason} {save()}") from error.__cause__
                history.steps, history.seconds = history.steps + steps, time.monotonic() - began
                monitor.show(metrics)
                if interrupted.is_set() or (called_off and called_off()):
                    raise KeyboardInterrupt(save())
                row = monitor.is_due(progress) and monitor.report(learner.agent_file(), metrics)
                if row or history.seconds - saved_at >= settings.checkpoint_seconds:
                    save()
                    saved_at = history.seconds
                if row and on_report and _says_stop(on_report(row)):
                    break
        saved = save()
    if interrupted.is_set():
        raise KeyboardInterrupt(saved)
    if settings.task and (log := RunLog.load(folder.log)).finished and not log.test:
        watch = partial(_raise_if, called_off) if called_off else True
        try:
            log.test = take_test(
                TASKS[settings.task], folder.agent, watch, Isolation(in_process=True)
            )
        except KeyboardInterrupt:
            raise KeyboardInterrupt(saved) from None
        log.save(folder.log)
        announce(f"{label}Test", log.test)
    return folder.agent_as_typed


def _raise_if(called_off: Callable[[], bool], *_: int) -> None:
    if called_off():
        raise KeyboardInterrupt


@contextmanager
def _full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "The last checkpoint, if any, is kept: make room, and --resume goes on."
        raise OSError(error.errno, f"{error.strerror}. {advice}") from None


def _says_stop(answer: object) -> bool:
    return isinstance(answer, bool | np.bool_) and not answer


def _checked_update(learner: Learner, progress: float) -> tuple[int, dict[str, float]]:
    """A diverged run must not replace its last good checkpoint, nor hide behind torch's errors."""
    from .ppo.model import Diverged

    try:
        return learner.update(progress)
    finally:
        if not learner.agent_file().is_storable:
            raise Diverged


def try_out(settings: TrainSettings) -> AgentFile:
    """The agent that a run begins with. A mistake shows now, before an older run is cleared."""
    with open_learner(settings, History()) as learner:
        return learner.agent_file()


@contextmanager
def open_learner(settings: TrainSettings, history: History) -> Iterator[Learner]:
    """The learner with its opponents and its threads. `history` is told what they are."""
    import torch
    from loky import cpu_count
    from threadpoolctl import threadpool_limits

    from .ppo.league import League
    from .ppo.learner import PPO
    from .ppo.model import as_device, initial_agent

    # With the steps in the seed, a resumed run meets fresh deals.
    seed = derive_seed(settings.seed or 0, "training", history.steps)
    rules, threads = as_rules(settings.rules), min(settings.threads, cpu_count())
    if settings.exact:  # A game that is too large is refused now, not at the first report.
        exploitability("builtin:greedy", rules)
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        stack.enter_context(threadpool_limits(threads, "blas"))  # For the networks that only play.
        isolation, opponents, hashes = Isolation(settings.move_seconds, settings.in_process), [], {}
        for index, factory in enumerate(map(factory_for, settings.named_opponents)):
            driver = open_driver(factory, rules, derive_seed(seed, "opponent", index), isolation)
            opponents.append(stack.enter_context(driver))
            hashes[factory.full_name] = driver.provenance.weights_sha256 or factory.sha256
        agent = initial_agent(settings, seed)
        if agent.custom or settings.learner == "maskable_ppo":  # They draw from global generators.
            stack.enter_context(fork_rng(seed, as_device(settings.device)))
        kind: Callable[..., Learner] = League if settings.league else PPO
        if settings.learner == "maskable_ppo":
            require_extra("train", "MaskablePPO")
            from .ppo.maskable import MaskablePPOLearner

            kind = MaskablePPOLearner
        if settings.progress(history.steps, history.seconds) < 1:
            versions = {"maumau": __version__, "torch": torch.__version__, "numpy": np.__version__}
            machine = {"python": platform.python_version(), "device": settings.device}
            made_by = {"from_step": history.steps, **versions, **machine, "threads": threads}
            history.provenance.append(made_by | {"opponents": hashes})
        yield kind(settings, seed, opponents, agent)
