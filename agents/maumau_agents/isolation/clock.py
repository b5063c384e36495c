"""How long a bot has been thinking, in a few floats that its process shares with ours.

It is not charged for compiling, nor for waiting its turn on a busy machine.
"""

import os
import time
from collections.abc import MutableSequence
from pathlib import Path

from numba.core import event

LOAD_SECONDS = 60  # Also the most that compiling, or waiting, is forgiven.
# The bot's process; the row that a function is asked about; since when, by both clocks.
PID, ROW, BEGAN, CPU_BEGAN, SIZE = range(5)
NO_ROW = -1

Pulse = MutableSequence[float]


class Clock(event.Listener):  # type: ignore[misc]
    """The bot's side."""

    def __init__(self, pulse: Pulse) -> None:
        self._pulse, self._depth, self._compiling_since = pulse, 0, 0.0
        self.grace = 0.0  # The seconds of compiling that are still free.
        pulse[PID] = os.getpid()
        event.register("numba:compiler_lock", self)

    def restart(self, row: int | None = None) -> None:
        self._pulse[BEGAN], self._pulse[CPU_BEGAN] = time.monotonic(), time.thread_time()
        if row is not None:
            self._pulse[ROW] = row

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1 and self.grace > 0:
            self._compiling_since = time.monotonic()
            self._pulse[BEGAN] = self._compiling_since + self.grace

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0 and self.grace > 0:
            self.restart()
            self.grace -= time.monotonic() - self._compiling_since


def time_left(pulse: Pulse, asked: float, seconds: float) -> float:
    """Our side: how long to wait before looking again. The time is up at zero."""
    left = max(asked, pulse[BEGAN]) + seconds - time.monotonic()
    if -LOAD_SECONDS < left <= 0:
        left = _owed(pulse, seconds)
    return min(left, seconds)


def _owed(pulse: Pulse, seconds: float) -> float:
    """The part of its time that a bot which wants a processor has not had. Only Linux tells."""
    process = Path("/proc", str(int(pulse[PID])))
    try:
        state = (process / "stat").read_bytes().rpartition(b")")[2].split()[0]
        used = int((process / "schedstat").read_bytes().split()[0]) / 1e9 - pulse[CPU_BEGAN]
    except OSError:
        return 0
    return seconds - used if state in (b"R", b"D") else 0
