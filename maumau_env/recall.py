"""A game's events, found by playing its actions again, so that a step need not keep them."""

import numpy as np

from .engine import kernels
from .engine.recall import Events
from .engine.state import States


class Recall:
    """Follows a game from `start`, and only as far as it is asked to.

    `events` has a row for each seat of what led to `start`, or is `None` for a fresh deal.
    """

    def __init__(self, start: States, events: Events | None) -> None:
        self._start, self._earlier = start, events  # Never written to, so copies share them.
        self._length = 0

    def copy(self) -> "Recall":
        twin = Recall(self._start, self._earlier)
        if self._length:
            vars(twin).update(vars(self), _states=self._states.copy(), _events=self._events.copy())
        return twin

    def last(self, history: list[int], seat: int, length: int) -> Events:
        if length > self._length or not self._length:
            self._rewind(max(length, 2 * self._length, 1))
        if len(history) > self._told:
            kernels.retell(self._states, np.array(history[self._told :], np.int64), self._events)
            self._told = len(history)
        return self._events[seat, self._length - length :].copy()

    def _rewind(self, length: int) -> None:
        self._states: States = self._start.copy()
        self._events: Events = np.zeros((self._start["num_players"].item(), length), np.int16)
        if self._earlier is None:
            kernels.tell_rows(self._states, np.zeros(1, np.int64), self._events[np.newaxis])
        elif kept := min(length, self._earlier.shape[1]):
            self._events[:, -kept:] = self._earlier[:, -kept:]
        self._length, self._told = length, 0
