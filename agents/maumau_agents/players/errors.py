"""The one error that says that an agent failed."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maumau_env import action_name

from .._util.signals import Interrupted, raise_if_interrupted

# How a reason begins.
FAILED = "failed."
NOT_MADE = "could not be made."
ILLEGAL = "chose an illegal action."

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Failure:
    """A bot's mistake. `Record(rules, seed, moves).game()` is the position in which it was made."""

    agent: str
    reason: str
    seed: int
    seat: int
    moves: tuple[int, ...]
    count: int = 1  # The matches that it lost in this way, of which this was the first.

    @property
    def position(self) -> str:
        moves = " ".join(map(action_name, self.moves))
        when = f"after the moves {moves}" if moves else "at its start."
        return f"seat {self.seat} of the match with seed {self.seed}, {when}"

    def __str__(self) -> str:
        return f"{self.agent} {self.reason} It sat in {self.position}"


class BotError(ValueError):
    """An agent did not load, raised, gave no legal action, ran out of time or lost its process.

    Attributes:
        agent: Its name.
        reason: What it did, in words that follow its name.
        failure: In an evaluation, the match's `seed`, the `seat` and the `moves` so far.
        results: What the run had finished by then, or `None`.

    Examples:
        >>> try:
        ...     evaluate({"lazy": lambda view: None}, matches=2)
        ... except BotError as error:
        ...     print(error.agent, error.failure.seat)
        lazy 0
    """

    failure: Failure | None = None
    results: Any = None

    def __init__(
        self, agent: str, reason: str, index: int | None = None, lost_process: bool = False
    ) -> None:
        super().__init__(agent, reason)
        self.agent, self.reason = agent, reason
        self.index = index  # Which row of the call is to blame, if that is known.
        self.lost_process = lost_process  # It hung, exited, crashed or broke the protocol.
        self.timed_out = False

    def __str__(self) -> str:
        place = f" It sat in {self.failure.position}" if self.failure else ""
        return f"{self.agent} {self.reason}{place}"


@contextmanager
def blame(name: str, verdict: str = FAILED) -> Iterator[None]:
    """Around a call of a user's code: whatever comes out of it is that agent's failure."""
    try:
        try:
            yield
        finally:
            raise_if_interrupted()  # That code may have swallowed it.
    except (BotError, Interrupted):
        raise
    except KeyboardInterrupt:
        doing = "being made" if verdict == NOT_MADE else "thinking"
        raise Interrupted(f"{name} was {doing}.") from None
    except BaseException as error:  # Such as `SystemExit`, or asyncio's `CancelledError`.
        raise BotError(name, f"{verdict} {describe(error)}.") from error


def describe(error: BaseException) -> str:
    """An error in one line, with the deepest place in the user's own code that it came through."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_PACKAGE, "<frozen"))
    ]
    libraries = (sys.prefix, sys.base_prefix)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error!s:.300}".rstrip(": .") + place
