"""A game's events, found by playing its actions again, so that a step need not keep them."""

import numpy as np

from ._engine import kernels
from ._engine.history import Events
from ._engine.state import States, copy_states


class Recall:
    """Follows a game from `start`, and only as far as it is asked to.

    `events` has a row for each seat of what led to `start`, or is `None` for a fresh deal.
    """

    def __init__(self, start: States, events: Events | None) -> None:
        self._start, self._earlier = start, events  # Never written to, so copies share them.
        self._length = self._told = 0

    def copy(self) -> "Recall":
        twin = Recall(self._start, self._earlier)
        if self._length:
            twin._states, twin._events = copy_states(self._states), self._events.copy()
            twin._length, twin._told = self._length, self._told
        return twin

    def last(self, history: list[int], seat: int, length: int) -> Events:
        if length > self._length or not self._length:
            self._rewind(max(length, 2 * self._length, 1))
        if len(history) > self._told:
            kernels.retell(self._states, np.array(history[self._told :], np.int64), self._events)
            self._told = len(history)
        return self._events[seat, self._length - length :].copy()

    def _rewind(self, length: int) -> None:
        self._states: States = copy_states(self._start)
        self._events: Events = np.zeros((self._start["num_players"].item(), length), np.int16)
        if self._earlier is None:
            kernels.tell_rows(self._states, np.zeros(1, np.int64), self._events[np.newaxis])
        elif kept := min(length, self._earlier.shape[1]):
            self._events[:, -kept:] = self._earlier[:, -kept:]
        self._length, self._told = length, 0
