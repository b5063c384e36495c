"""One agent in one seat of many matches, and the search for those in which it failed."""

import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._util.signals import Interrupted
from ...isolation.local import LocalBot, Mistake, Traits
from ...isolation.remote import Overrun, RemoteBot
from ...players.agent import Floats, Ints, Masks
from ...players.loading.factory import AgentFactory
from . import bookkeeping as books
from .failures import ILLEGAL, given_up


class Fault(NamedTuple):
    row: int
    reason: str
    error: BaseException | None = None


class Referee(Protocol):
    def penalise(self, seat: int, faults: list[Fault]) -> None: ...
    def refusal(self, row: int, action: int) -> str: ...


class Contestant:
    """Stands in for the agent's `Driver` in the play loop, and tells the referee of its faults."""

    is_driver = True
    skip = "forced"  # Calls and catches are counted, so the agent must make them itself.
    watches = property(attrgetter("traits.watches"))
    history = property(attrgetter("traits.history"))
    hand_only = property(attrgetter("traits.hand_only"))

    def __init__(
        self, recipe: AgentFactory, seat: int, matches: int, referee: Referee, go_on: bool
    ) -> None:
        self.recipe, self.seat, self.traits = recipe, seat, Traits()
        self.strikes = 0.0  # The matches in which it lost its process.
        self.out: Fault | None = None  # Why it forfeits all that is left.
        self._referee, self._go_on, self._matches = referee, go_on, matches
        self._tally, self._illegal = np.zeros(books.TALLY_SIZE), np.empty(matches, np.int64)
        self._bot: Any = None
        self._one_by_one = False

    def sit_down(self, host: Callable[[], LocalBot | RemoteBot]) -> None:
        try:
            self._bot = host()
            self.traits = self._bot.traits
        except KeyboardInterrupt:
            raise Interrupted(f"{self.recipe.name} was being made.") from None
        except Mistake as mistake:
            self.out = self._fault(0, mistake)

    def reset(self, rows: Ints, seated: object) -> None:
        """`sit_down` has done it, and the arena starts no further match."""

    def act(self, rows: Ints, seats: Ints, seen: Floats, masks: Masks, *more: Any) -> Ints:
        actions, faults, unanswered = self._ask(self._bot.act, rows, seen, masks, *more)
        if wrong := books.count_choices(actions, masks, self._illegal, self._tally):
            for index in sorted({*self._illegal[:wrong].tolist()} - unanswered):
                row, action = int(rows[index]), int(actions[index])
                faults.append(Fault(row, f"{ILLEGAL} {self._referee.refusal(row, action)}"))
        if faults:
            self._referee.penalise(self.seat, faults)
        return actions

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        if faults := self._ask(self._bot.watch, rows, movers, actions)[1]:
            self._referee.penalise(self.seat, faults)

    def tally(self) -> books.Tally:
        with suppress(Mistake):
            counts = self._bot.counts() if self._bot else {}
            for name, place in books.REPORTED.items():
                self._tally[place] = counts.get(name, 0)
        return self._tally

    def stand_up(self) -> None:
        if self._bot:
            self._bot.close()

    def _ask(self, call: Callable[..., Any], *arrays: Any) -> tuple[Ints, list[Fault], set[int]]:
        """The answers, the faults, and the places that have no answer."""
        try:
            if self._one_by_one:
                return self._ask_each(call, arrays)
            try:
                # A user's code may change the arrays, so it gets copies.
                given = arrays if self.recipe.quick else _cut(arrays, slice(None))
                return call(*given), [], set()
            except Mistake as mistake:
                return self._ask_each(call, arrays, mistake)
        except KeyboardInterrupt:
            raise Interrupted(f"{self.recipe.name} was thinking.") from None

    def _ask_each(
        self, call: Callable[..., Any], arrays: tuple[Any, ...], together: Mistake | None = None
    ) -> tuple[Ints, list[Fault], set[int]]:
        """A call on many matches has failed. Ask again one by one, to see which are to blame."""
        rows, began = arrays[0], time.monotonic()
        actions, faults, unanswered = np.full(len(rows), -1), [], set(range(len(rows)))
        culprit = together and (0 if len(rows) == 1 else together.index)
        if together and culprit in unanswered:
            faults.append(self._fault(rows[culprit], together))
        for index in sorted(unanswered - {culprit}):
            if self.out or (faults and not self._go_on):
                break
            try:
                if (answer := call(*_cut(arrays, slice(index, index + 1)))) is not None:
                    actions[index] = answer[0]
                unanswered.remove(index)
            except Mistake as alone:
                faults.append(self._fault(rows[index], alone))
        if isinstance(together, Overrun):
            self._one_by_one = True
            if time.monotonic() - began > together.seconds / 2:  # It is slow, and did not hang.
                return actions, faults, unanswered
        if together and not faults:
            note = (
                f" It was asked about {len(rows)} matches at once, and fails in none of them alone."
            )
            faults.append(self._fault(rows[0], together, note))
        return actions, faults, unanswered

    def _fault(self, row: int, mistake: Mistake, note: str = "") -> Fault:
        self.strikes += mistake.strikes
        if mistake.strikes and (reason := given_up(self.strikes, self._matches)):
            self.out = Fault(0, reason)
        return Fault(int(row), mistake.reason + note, mistake.__cause__)


def _cut(arrays: tuple[Any, ...], part: slice) -> list[Any]:
    return [None if array is None else array[part].copy() for array in arrays]
