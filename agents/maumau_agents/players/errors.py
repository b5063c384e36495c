"""An agent's failure as an error that names it, for work that cannot go on without that agent."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from maumau_env import IllegalAction

from .._util.surroundings import undisturbed
from . import driver
from .agent import Ints
from .loading.user_code import describe


class AgentFailed(ValueError):
    """It raised, or gave no legal action."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"{self.name} {self.reason}"


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """For an illegal action, and for whatever comes out of a driver. Our own errors pass."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Such as `SystemExit`.
        scopes = (frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__))
        if any(scope is vars(driver) for scope in scopes):
            raise AgentFailed(name, f"failed. {describe(error)}.") from error
        if isinstance(error, IllegalAction):
            raise AgentFailed(name, f"failed. {error}") from error
        raise


class NamedDriver(driver.Driver):
    """For one agent among several, each of which answers for itself."""

    def __init__(self, name: str, *seating: Any, **options: Any) -> None:
        self.name = name
        self.guarded(super().__init__, *seating, **options)

    def act(self, *question: Any, **more: Any) -> Ints:
        actions: Ints = self.guarded(super().act, *question, **more)
        return actions

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        self.guarded(super().watch, rows, movers, actions)

    def guarded(self, call: Any, *arguments: Any, **more: Any) -> Any:
        with blaming(self.name), undisturbed():
            return call(*arguments, **more)
