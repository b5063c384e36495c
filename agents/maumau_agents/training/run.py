"""A training run, from its settings to its agent file."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from .._util.extras import require_extra
from .._util.seeds import derive_seed
from .._util.signals import defer_signals, interruptible
from ..analysis.exact import exploitability
from ..players.agent import Agent
from ..players.errors import AgentFailed, blaming
from ..players.loading.factory import make_agent
from ..players.networks.custom.code import NetworkCode
from ..players.networks.custom.stored import OwnAgentFile
from .run_dir import History, RunFolder
from .settings import TrainSettings, mode_of
from .settling import settle
from .starts import start_of, warn_of_edits

if TYPE_CHECKING:
    from .learner import Learner


@interruptible()
def train(settings: TrainSettings) -> Path:
    """Train an agent, and return the path of its file.

    Ctrl-C saves a checkpoint before it raises `KeyboardInterrupt`, and so does a mistake of the
    opponent before it raises `ValueError`.
    """
    check_ready(settings)
    warn_of_edits(settings)
    return run(settle(settings))


def check_ready(settings: TrainSettings) -> None:
    if not isinstance(settings, TrainSettings):
        raise TypeError(f"train needs a TrainSettings, not {settings!r}.")
    require_extra("train", "Training", "torch", "tensorboard", "threadpoolctl")


def run(
    settings: TrainSettings,
    code: NetworkCode | None = None,
    called_off: Callable[[], bool] | None = None,
) -> Path:
    """From settled settings. A run that can be `called_off` is watched from afar, and is quiet."""
    folder = RunFolder(settings.out)
    history, arrays = folder.load() if settings.resume else (History(), {})
    with new_learner(settings, history.steps, code) as learner:
        if arrays:
            learner.restore(arrays)
        with folder.claim(settings):  # Last, so that a mistake leaves the folder untouched.
            _spend_budget(settings, folder, history, learner, called_off)
    return Path(os.path.expanduser(settings.out), folder.agent.name)  # noqa: PTH111


@contextmanager
def new_learner(
    settings: TrainSettings, steps: int, code: NetworkCode | None
) -> Iterator["Learner"]:
    from ..players.generators import fork_rng

    if settings.uses_sb3:
        require_extra("train", "MaskablePPO")
    # With the steps in the seed, a resumed run meets fresh deals.
    seed = derive_seed(settings.seed or 0, "training", steps)
    named = _named_opponents(settings, seed)
    if settings.exact:  # A game that is too large is refused now, not at the first report.
        exploitability("greedy", settings.rules)
    with _torch_threads(settings.threads), ExitStack() as stack:
        start = start_of(settings, derive_seed(seed, "network"), code)
        if settings.uses_sb3 or isinstance(start, OwnAgentFile):
            stack.enter_context(fork_rng(seed, gpus=True))
        learner: Learner
        if settings.uses_sb3:
            from .ppo.maskable import MaskablePPOLearner

            learner = MaskablePPOLearner(settings, seed, named[0])
        else:
            from .ppo.league import League
            from .ppo.learner import BatchPPO

            with _blaming_the_opponent(settings):  # It may have the first move.
                learner = (League if settings.league else BatchPPO)(settings, seed, named, start)
        yield learner


def _spend_budget(
    settings: TrainSettings,
    folder: RunFolder,
    history: History,
    learner: "Learner",
    called_off: Callable[[], bool] | None,
) -> None:
    from .monitor import Monitor

    def save() -> str:
        folder.save(history, learner.save(), learner.agent_file())
        return f"Saved after {history.steps:,} steps; --resume goes on from there in {folder.path}."

    def stopped() -> bool:
        return interrupted.is_set() or bool(called_off and called_off())

    with (
        Monitor(settings, folder, history, bool(called_off)) as monitor,
        defer_signals() as interrupted,
    ):
        began, saved_at = time.monotonic() - history.seconds, history.seconds
        while (progress := settings.progress(history.steps, history.seconds)) < 1:
            try:
                with _watching_the_weights(learner), _blaming_the_opponent(settings):
                    steps, figures = learner.improve(progress)
            except AgentFailed as error:  # That is in a rollout, so no update is half done.
                if not history.steps:
                    raise
                raise AgentFailed(error.name, f"{error.reason} {save()}") from error.__cause__
            history.steps, history.seconds = history.steps + steps, time.monotonic() - began
            monitor.show(figures)
            if stopped():
                break
            if monitor.report_is_due:
                monitor.report(learner.agent_file())
            if history.seconds - saved_at >= settings.checkpoint_seconds:
                save()
                saved_at = history.seconds
        saved = save()
    if stopped():
        raise KeyboardInterrupt(saved)


def _blaming_the_opponent(settings: TrainSettings) -> AbstractContextManager[None]:
    """A learner checks its own choices, so an illegal one is a named opponent's."""
    alone = all(map(mode_of, settings.opponents))
    return nullcontext() if alone else blaming(f"The opponent {settings.opponent_name}")


@contextmanager
def _watching_the_weights(learner: "Learner") -> Iterator[None]:
    """A diverged run must not replace its last good checkpoint, nor hide behind torch's errors."""
    from .learner import Diverged

    try:
        yield
    finally:
        if not learner.agent_file().is_storable:
            raise Diverged


def _named_opponents(settings: TrainSettings, seed: int) -> list[Agent]:
    named = (opponent for opponent in settings.opponents if not mode_of(opponent))
    return [
        make_agent(opponent, settings.rules, derive_seed(seed, "opponent", index))
        for index, opponent in enumerate(named)
    ]


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    """NumPy's products too, which a network opponent and the reports use."""
    import torch
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
