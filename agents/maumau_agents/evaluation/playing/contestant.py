"""One agent in one seat of many matches, and the blame when it fails."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maumau_env import Batch, IllegalAction

from ...players.bot_code import describe
from ...players.bots import FunctionPlayer
from ...players.driver import Driver
from ...players.loading import Recipe
from ...players.protocol import Coins, Ints
from . import bookkeeping as books

_BOT_ERRORS = (Exception, SystemExit)


class Fault(NamedTuple):
    row: int
    reason: str
    error: BaseException | None = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, which knows who was thinking."""


class Contestant:
    """Its methods return the faults that the agent made, and leave the penalty to the arena."""

    def __init__(self, recipe: Recipe, number: int, batch: Batch, go_on: bool) -> None:
        self.recipe, self.number = recipe, number
        self.tally = np.zeros(books.TALLY_SIZE)
        self.watches = False
        self._batch, self._go_on = batch, go_on
        self._warm = False
        self._function: FunctionPlayer | None = None

    def sit_down(self, seed: int) -> list[Fault]:
        rules, rows = self._batch.rules, np.arange(len(self._batch))
        try:
            self._driver = Driver(self.recipe.make(rules, seed), len(rows), rules.num_players)
            self._driver.reset(rows, np.arange(rules.num_players) == self.number)
        except KeyboardInterrupt:
            raise Interrupted(f"{self.recipe.name} was being made.") from None
        except _BOT_ERRORS as error:
            reason = f"could not be made. {describe(error.__cause__ or error)}."
            return [Fault(row, reason, error) for row in rows.tolist()]
        self.watches = self._driver.watches
        if isinstance(self._driver.agent, FunctionPlayer):
            self._function = self._driver.agent
        return []

    def choose(self, rows: Ints, coins: Coins, actions: Ints) -> list[Fault]:
        """Ask for an action in each of these rows, and enter the legal ones in `actions`."""
        seen, masks = self._batch.observations, self._batch.action_masks
        illegal: list[Fault] = []

        def ask(part: slice | Ints) -> None:
            some = rows[part]
            copies = seen.take(some, axis=0), masks.take(some, axis=0)
            start = time.perf_counter()
            chosen = self._driver.act(some, self.number, *copies, coins[part])
            self._note_time(time.perf_counter() - start, len(some))
            if books.accept(some, chosen, masks, actions, self.tally):
                wrong = actions[some] == books.NO_MOVE
                illegal.extend(map(self._illegal, some[wrong].tolist(), chosen[wrong].tolist()))

        return self._guarded(ask, rows) + illegal

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> list[Fault]:
        def tell(part: slice | Ints) -> None:
            some, start = rows[part], time.perf_counter()
            self._driver.watch(some, movers[some], actions[some])
            self._note_time(time.perf_counter() - start, 0)

        return self._guarded(tell, rows)

    def stand_up(self) -> None:
        if self._function:
            self.tally[books.ANSWERS] = self._function.answers
            self.tally[books.DEFERRALS] = self._function.deferrals

    def _note_time(self, seconds: float, choices: int) -> None:
        if self._warm:  # The first call may load or compile code.
            self.tally[books.SECONDS] += seconds
            self.tally[books.TIMED_CHOICES] += choices
        self._warm = True

    def _guarded(self, call: Callable[[slice | Ints], None], rows: Ints) -> list[Fault]:
        try:
            try:
                call(slice(None))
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

    def _illegal(self, row: int, action: int) -> Fault:
        try:
            self._batch.game(row).step(action)
        except IllegalAction as error:
            return Fault(row, f"chose an illegal action. {error}")
        raise AssertionError("The mask and the game disagree.")


def _raised(row: int, error: BaseException, note: str = "") -> Fault:
    return Fault(int(row), f"failed. {describe(error)}.{note}", error)
