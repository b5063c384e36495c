"""An agent in a process of its own, with the methods of a `LocalBot`."""

import json
import math
import pickle
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar

import numpy as np

from ..players.agent import Ints
from ..players.loading.factory import AgentFactory
from . import wire
from .clock import LOAD_SECONDS, NO_ROW, ROW, time_left
from .local import LocalBot, Mistake, Origin, Place, Traits
from .processes import BotProcess, Processes

T = TypeVar("T")

MOVE_SECONDS = 60  # Unless the user says otherwise, so that no run waits for ever.
MOST_CHOICES = 10  # A call on many rows gets the time of at most so many.


class Overrun(Mistake):
    """The call ran out of time, but would have had more without the cap."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason, strikes=1)
        self.seconds = seconds


def host(
    recipe: AgentFactory,
    place: Place,
    processes: Processes,
    forfeit: bool,
    move_seconds: float | None,
) -> "LocalBot | RemoteBot":
    """Make the agent where it belongs. Only in a process of its own can it be held to a limit."""
    # No other process has our `__main__`.
    named = recipe.named_code and not recipe.full_name.startswith("__main__:")
    timed = move_seconds and not (recipe.builtin or recipe.quick)
    if timed or (named and (forfeit or move_seconds)):
        return RemoteBot(recipe, place, processes, move_seconds or MOVE_SECONDS)
    return LocalBot(recipe, place)


class RemoteBot:
    """If the bot hangs, exits or crashes, that is a `Mistake`. The next call starts it again."""

    def __init__(
        self, recipe: AgentFactory, place: Place, processes: Processes, move_seconds: float
    ) -> None:
        self._name, self._processes, self._move_seconds = recipe.name, processes, move_seconds
        self._process: BotProcess | None = None
        self._journal: IO[bytes] | None = None  # The calls so far, which restore a lost memory.
        self._counted: dict[str, float] = {}  # What this process said last.
        self._of_lost_processes: Counter[str] = Counter()
        try:
            self._making = wire.pack("make", recipe, place)
        except Exception as error:
            raise self._cannot_travel(error) from error
        try:
            self.traits = self._make()
        except BaseException:
            self.close()
            raise
        if self.traits.remembers:
            self._journal = tempfile.TemporaryFile()  # noqa: SIM115, for `close` closes it.

    def act(self, rows: Ints, *arrays: Any) -> Ints:
        def actions(values: Any) -> Ints:
            return np.array(values, np.int64).reshape(len(rows))

        chosen = self._call(actions, "act", rows, *arrays)
        if self.traits.counts_replies:  # The other counts end up as shares, which bear a loss.
            self.counts()
        return chosen

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        self._call(bool, "watch", rows, movers, actions)

    def origin(self) -> Origin:
        return self._ask(wire.pack("origin"), lambda both: Origin.checked(*both), LOAD_SECONDS)

    def counts(self) -> dict[str, float]:
        def numbers(values: Any) -> dict[str, float]:
            return {name: float(value) for name, value in dict(values).items()}

        if self._process:
            self._counted = self._ask(wire.pack("counts"), numbers, LOAD_SECONDS)
        total = self._of_lost_processes.copy()
        total.update(self._counted)
        return dict(total)

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        if self._process:
            self._processes.give_back(self._process)
        self._process = None

    def _make(self) -> Traits:
        self._process = self._processes.take(self._name)
        try:
            return self._ask(self._making, lambda values: Traits(*values), LOAD_SECONDS)
        except Mistake as mistake:
            if mistake.strikes:
                raise Mistake(f"could not be made. It {mistake.reason}", None, math.inf) from None
            raise

    def _restart(self) -> None:
        self._of_lost_processes.update(self._counted)
        self._counted = {}
        try:
            self._make()
            if journal := self._journal:
                end = journal.tell()
                journal.seek(0)
                while journal.tell() < end:
                    self._repeat(pickle.load(journal))
        except Mistake as mistake:
            raise Mistake(
                f"could not be started again: it {mistake.reason}", None, math.inf
            ) from None

    def _repeat(self, request: bytes) -> None:
        try:
            self._ask(request, bool, max(LOAD_SECONDS, MOST_CHOICES * self._move_seconds))
        except Mistake as mistake:
            if mistake.strikes:
                raise

    def _call(self, read: Callable[[Any], T], method: str, rows: Ints, *arrays: Any) -> T:
        if self._process is None:
            self._restart()
        request = wire.pack(method, rows, *arrays)
        choices = 1 if self.traits.row_by_row else len(rows)
        seconds = self._move_seconds * min(choices, MOST_CHOICES)
        try:
            return self._ask(request, read, seconds, capped=choices > MOST_CHOICES)
        finally:
            if self._journal and self._process:
                pickle.dump(request, self._journal)

    def _ask(
        self, request: bytes, read: Callable[[Any], T], seconds: float, capped: bool = False
    ) -> T:
        process, self._process = self._process, None  # Until it has answered.
        assert process is not None
        try:
            answer = dict(json.loads(_exchange(process, request, seconds)))
            value: Any = read(answer["value"]) if "value" in answer else None
        except TimeoutError:
            self._processes.end(process)
            reason = f"took more than {self._move_seconds:g} s for a choice."
            if request is self._making:
                reason = f"took more than {seconds:g} s to load."
            raise (
                Overrun(reason, seconds) if capped else Mistake(reason, _row(process), 1)
            ) from None
        except (EOFError, OSError, ValueError, TypeError, OverflowError):
            raise Mistake(_ending(self._processes.end(process)), _row(process), 1) from None
        self._process = process
        if "unreadable" in answer:
            raise self._cannot_travel(answer["unreadable"])
        if "value" not in answer:
            raise Mistake(str(answer.get("reason")), _row(process))
        return value  # type: ignore[no-any-return]

    def _cannot_travel(self, cause: object) -> ValueError:
        return ValueError(
            f"{self._name} cannot be sent to a process of its own ({cause}). Name its file."
        )


def _exchange(process: BotProcess, request: bytes, seconds: float) -> bytearray:
    process.pulse[ROW] = NO_ROW
    process.channel.settimeout(max(seconds, LOAD_SECONDS))
    wire.send(process.channel, request)
    asked = time.monotonic()
    while True:
        looked, left = time.monotonic(), time_left(process.pulse, asked, seconds)
        # Even when the time is up, an answer that has come counts.
        process.channel.settimeout(max(left, 1e-3))
        try:
            return process.answers.read()
        except TimeoutError:
            if time.monotonic() - looked > max(left, 0) + LOAD_SECONDS:
                asked = time.monotonic()  # A job scheduler had suspended us both.
            elif left <= 0:
                raise


def _row(process: BotProcess) -> int | None:
    return None if process.pulse[ROW] == NO_ROW else int(process.pulse[ROW])


def _ending(status: int | None) -> str:
    if status is not None and status >= 0:
        return f"exited, with status {status}."
    with suppress(TypeError, ValueError):
        return f"crashed, with {signal.Signals(-(status or 0)).name}."
    return "crashed."
