"""A training run, from its settings to its agent file."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from maumau_env import IllegalAction

from ..analysis.exact import exploitability
from ..extras import require_extra
from ..interrupts import interruptible, patiently
from ..players.agent_file import AgentFile
from ..players.bot_code import describe
from ..players.driver import is_agents_fault
from ..players.loading import make_agent
from ..players.protocol import Agent
from ..seeds import derive_seed
from .folder import History, RunFolder
from .settings import TrainSettings, mode_of
from .settling import settle
from .starts import start_named

if TYPE_CHECKING:
    from .learner import Learner


class OpponentError(ValueError):
    """The opponent raised, or gave no legal action."""


@interruptible()
def train(settings: TrainSettings) -> Path:
    """Train an agent, and return the path of its file.

    Ctrl-C saves a checkpoint before it raises `KeyboardInterrupt`, and so does a mistake of the
    opponent before it raises `ValueError`.
    """
    if not isinstance(settings, TrainSettings):
        raise TypeError(f"train needs a TrainSettings, not {settings!r}.")
    require_extra("train", "Training", "torch", "tensorboard", "threadpoolctl")
    folder = RunFolder(settings.out)
    settings = settle(settings)
    if settings.uses_sb3:
        require_extra("train", "MaskablePPO")
    history, arrays = folder.load() if settings.resume else (History(), {})
    # With the steps in the seed, a resumed run meets fresh deals.
    seed = derive_seed(settings.seed or 0, "training", history.steps)
    named, start = _named_opponents(settings, seed), _start(settings, folder)
    if settings.exact:  # A game that is too large is refused now, not at the first report.
        exploitability("greedy", settings.rules)
    with _torch_threads(settings.threads), ExitStack() as stack:
        learner: Learner
        if settings.uses_sb3:
            from .maskable_ppo import MaskablePPOLearner, borrowed_generators

            stack.enter_context(borrowed_generators())
            learner = MaskablePPOLearner(settings, seed, named[0])
        else:
            from .batch_ppo import BatchPPO
            from .league import League

            with _blaming_the_opponent(settings):  # It may have the first move.
                learner = (League if settings.league else BatchPPO)(settings, seed, named, start)
        if arrays:
            learner.restore(arrays)
        with folder.claim(settings):  # Last, so that a mistake leaves the folder untouched.
            _spend_budget(settings, folder, history, learner)
    return Path(os.path.expanduser(settings.out), folder.agent.name)  # noqa: PTH111


def _spend_budget(
    settings: TrainSettings, folder: RunFolder, history: History, learner: "Learner"
) -> None:
    from .monitor import Monitor

    def save() -> str:
        folder.save(history, learner.save(), learner.agent_file())
        return f"Saved after {history.steps:,} steps; --resume goes on from there in {folder.path}."

    with Monitor(settings, folder, history) as monitor, patiently() as interrupted:
        began, saved_at = time.monotonic() - history.seconds, history.seconds
        while (progress := settings.progress(history.steps, history.seconds)) < 1:
            try:
                with _watching_the_weights(learner), _blaming_the_opponent(settings):
                    steps, figures = learner.improve(progress)
            except OpponentError as error:  # That is in a rollout, so no update is half done.
                if not history.steps:
                    raise
                raise OpponentError(f"{error} {save()}") from error.__cause__
            history.steps, history.seconds = history.steps + steps, time.monotonic() - began
            monitor.show(figures)
            if interrupted.is_set():
                break
            if monitor.report_is_due:
                monitor.report(learner.agent_file())
            if history.seconds - saved_at >= settings.checkpoint_seconds:
                save()
                saved_at = history.seconds
        saved = save()
    if interrupted.is_set():
        raise KeyboardInterrupt(saved)


@contextmanager
def _blaming_the_opponent(settings: TrainSettings) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        illegal = isinstance(error, IllegalAction)  # A learner checks its own choices.
        if all(map(mode_of, settings.opponents)) or not (illegal or is_agents_fault(error)):
            raise
        reason = error if illegal else f"{describe(error)}."
        raise OpponentError(f"The opponent {settings.opponent_name} failed. {reason}") from error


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


def _start(settings: TrainSettings, folder: RunFolder) -> AgentFile | None:
    if not settings.start_from:
        return None
    stored = settings.resume and folder.agent.exists()  # It has the same shapes, and is at hand.
    return start_named(str(folder.agent) if stored else settings.start_from, settings.rules)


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
