"""One agent in one seat of many matches, and the blame when it fails."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from maumau_env import PASS, IllegalAction, Rules

from ...players.bot_code import describe
from ...players.bots import FunctionPlayer
from ...players.driver import Driver
from ...players.expert import ExpertPlayer
from ...players.loading import Recipe
from ...players.protocol import Floats, Ints, Masks
from ...players.simple import GreedyPlayer, RandomPlayer
from . import bookkeeping as books

_BOT_ERRORS = (Exception, SystemExit)
# Others draw from one generator for all matches, or round differently in a larger call.
_ORDER_FREE = RandomPlayer, GreedyPlayer, ExpertPlayer


class Fault(NamedTuple):
    row: int
    reason: str
    error: BaseException | None = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, which knows who was thinking."""


class Contestant:
    """Stands in for the agent's `Driver` in the play loop, and tells the arena of its faults."""

    skip = "forced"  # Calls and catches are counted, so the agent must make them itself.
    watches, history, minds_order = False, 0, True

    def __init__(
        self,
        recipe: Recipe,
        seat: int,
        go_on: bool,
        penalise: Callable[[int, list[Fault]], None],
        refusal: Callable[[int, int], IllegalAction],
    ) -> None:
        self.recipe, self.seat = recipe, seat
        self._go_on, self._penalise, self._refusal = go_on, penalise, refusal
        self._tally, self._warm = np.zeros(books.TALLY_SIZE), False
        self._function: FunctionPlayer | None = None

    def sit_down(self, rules: Rules, seed: int, matches: int) -> list[Fault]:
        try:
            self._driver = Driver(self.recipe.make(rules, seed), matches, rules.num_players)
            self._driver.reset(np.arange(matches), np.arange(rules.num_players) == self.seat)
        except KeyboardInterrupt:
            raise Interrupted(f"{self.recipe.name} was being made.") from None
        except _BOT_ERRORS as error:
            reason = f"could not be made. {describe(error.__cause__ or error)}."
            return [Fault(row, reason, error) for row in range(matches)]
        self.watches, self.history = self._driver.watches, self._driver.history
        self.minds_order = not (self.recipe.quick and isinstance(self._driver.agent, _ORDER_FREE))
        if isinstance(self._driver.agent, FunctionPlayer):
            self._function = self._driver.agent
        return []

    def reset(self, rows: Ints, seated: object) -> None:
        """`sit_down` has done it, and the arena starts no further match."""

    def act(self, rows: Ints, seats: Ints, seen: Floats, masks: Masks, *more: Any) -> Ints:
        actions, illegal = np.full(len(rows), PASS), list[Fault]()

        def ask(part: slice | Ints) -> None:
            some, start = rows[part], time.perf_counter()
            arrays = (None if array is None else array[part] for array in (seen, masks, *more))
            actions[part] = chosen = self._driver.act(some, self.seat, *arrays)
            self._note_time(time.perf_counter() - start, len(some))
            wrong = np.empty(len(some), np.int64)
            for at in wrong[: books.count_choices(chosen, masks[part], wrong, self._tally)]:
                refusal = self._refusal(some[at], int(chosen[at]))
                illegal.append(Fault(int(some[at]), f"chose an illegal action. {refusal}"))

        self._penalise(self.seat, self._guarded(ask, rows) + illegal)
        return actions

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        def tell(part: slice | Ints) -> None:
            start = time.perf_counter()
            self._driver.watch(rows[part], movers[part], actions[part])
            self._note_time(time.perf_counter() - start, 0)

        self._penalise(self.seat, self._guarded(tell, rows))

    def stand_up(self) -> books.Tally:
        if self._function:
            self._tally[books.ANSWERS] = self._function.answers
            self._tally[books.DEFERRALS] = self._function.deferrals
        return self._tally

    def _note_time(self, seconds: float, choices: int) -> None:
        if self._warm:  # The first call may load or compile code.
            self._tally[books.SECONDS] += seconds
            self._tally[books.TIMED_CHOICES] += choices
        self._warm = True

    def _guarded(self, call: Callable[[slice | Ints], None], rows: Ints) -> list[Fault]:
        try:
            try:
                # A user's code may change the arrays, so it gets copies.
                call(slice(None) if self.recipe.quick else np.arange(len(rows)))
            except _BOT_ERRORS as error:
                return self._find_faults(call, rows, error)
        except KeyboardInterrupt:
            raise Interrupted(f"{self.recipe.name} was thinking.") from None
        return []

    def _find_faults(
        self, call: Callable[[Ints], None], rows: Ints, error: BaseException
    ) -> list[Fault]:
        """A call with many matches has failed. Ask again one by one, to see which are to blame."""
        faults, others = [], list(range(len(rows)))
        if self._function or len(rows) == 1:  # Then the first culprit is known.
            culprit = others.pop(self._function.row if self._function else 0)
            faults.append(_raised(rows[culprit], error))
        for index in others:
            if faults and not self._go_on:
                break
            try:
                call(np.array([index]))
            except _BOT_ERRORS as alone:
                faults.append(_raised(rows[index], alone))
        note = f" It was asked about {len(rows)} matches at once, and fails in none of them alone."
        return faults or [_raised(rows[0], error, note)]


def _raised(row: int, error: BaseException, note: str = "") -> Fault:
    return Fault(int(row), f"failed. {describe(error)}.{note}", error)
