"""An agent in one seat of many matches, in this process. Whatever it raises becomes a `Mistake`."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from maumau_env import Rules

from .._util.signals import raise_if_interrupted
from ..players.adapters import FunctionPlayer
from ..players.agent import Ints
from ..players.baselines.expert import ExpertPlayer
from ..players.baselines.heuristics import GreedyPlayer, RandomPlayer
from ..players.driver import Driver
from ..players.loading.factory import AgentFactory
from ..players.loading.user_code import describe

T = TypeVar("T")

COUNTERS = "answers", "deferrals", "replies", "unusable_replies", "fallbacks"  # That agents keep.
# Others draw from one generator for all matches, or round differently in a larger call.
_ORDER_FREE = RandomPlayer, GreedyPlayer, ExpertPlayer


class Mistake(Exception):
    """`reason` follows the agent's name in a sentence."""

    def __init__(self, reason: str, index: int | None = None, strikes: float = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.index = index  # Which row of the call is to blame, if that is known.
        self.strikes = strikes  # 1 if it cost a process; infinite if none can be started again.


class Place(NamedTuple):
    """All that an agent is told of where it sits. `seed` is its own, and no deal's."""

    rules: Rules
    seed: int
    matches: int = 1
    seat: int = 0


class Traits(NamedTuple):
    remembers: bool = False
    watches: bool = False
    history: int = 0
    row_by_row: bool = False
    minds_order: bool = True  # Whether it matters which matches it is asked about together.
    hand_only: bool = False
    counts_replies: bool = False


class Origin(NamedTuple):
    """What a trained agent tells of itself."""

    weights_sha256: str | None = None
    unfamiliar_rules: tuple[str, ...] = ()  # The fields that its training had otherwise.

    @classmethod
    def checked(cls, digest: object, fields: object) -> "Origin":
        names = tuple(map(str, fields)) if isinstance(fields, tuple | list) else ()
        return cls(digest if isinstance(digest, str) else None, names)

    @classmethod
    def of(cls, agent: object) -> "Origin":
        return cls.checked(*(getattr(agent, name, None) for name in cls._fields))


class LocalBot:
    """`before_choice` hears the row that a function bot is about to be asked."""

    def __init__(
        self,
        recipe: AgentFactory,
        place: Place,
        before_choice: Callable[[int], None] = lambda _: raise_if_interrupted(),
    ) -> None:
        self._seat, self._before_choice = place.seat, before_choice
        self._function: FunctionPlayer | None = None
        self._warm, self._seconds, self._timed_choices = False, 0.0, 0
        try:
            self.traits = _guarded(self._sit_down, recipe, place)
        except Mistake as mistake:
            error: Any = mistake.__cause__
            raise Mistake(f"could not be made. {describe(error.__cause__ or error)}.") from error

    def _sit_down(self, recipe: AgentFactory, place: Place) -> Traits:
        agent, players = recipe.make(place.rules, place.seed), place.rules.num_players
        self._driver = driver = Driver(agent, place.matches, players)
        driver.reset(np.arange(place.matches), np.arange(players) == place.seat)
        self._at_first = self._counters()
        if isinstance(agent, FunctionPlayer):
            self._function, function = agent, agent.function

            def announced(view: Any) -> Any:
                self._before_choice(agent.row)
                return function(view)

            agent.function = announced
        minds_order = not (recipe.quick and isinstance(agent, _ORDER_FREE))
        memory = driver.remembers, driver.watches, driver.history
        row_by_row, counts_replies = bool(self._function), hasattr(agent, "replies")
        return Traits(*memory, row_by_row, minds_order, driver.hand_only, counts_replies)

    def act(self, rows: Ints, *arrays: Any) -> Ints:
        """The arrays are those of `Driver.act`, from the observations on."""
        return self._timed(len(rows), self._driver.act, rows, self._seat, *arrays)

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        self._timed(0, self._driver.watch, rows, movers, actions)

    def origin(self) -> Origin:
        return _guarded(Origin.of, self._driver.agent)

    def counts(self) -> dict[str, float]:
        counted = {
            name: now - self._at_first[name] for name, now in _guarded(self._counters).items()
        }
        return {**counted, "seconds": self._seconds, "timed_choices": self._timed_choices}

    def close(self) -> None:
        """There is nothing to hand back."""

    def _counters(self) -> dict[str, int]:
        found = {name: getattr(self._driver.agent, name, 0) for name in COUNTERS}
        return {name: value if type(value) is int else 0 for name, value in found.items()}

    def _timed(self, choices: int, call: Callable[..., T], *arguments: Any) -> T:
        start = time.perf_counter()
        try:
            answer = _guarded(call, *arguments)
        except Mistake as mistake:
            mistake.index = self._function.row if self._function else None
            raise
        if self._warm:  # The first call may load or compile code.
            self._seconds += time.perf_counter() - start
            self._timed_choices += choices
        self._warm = True
        return answer


def _guarded(call: Callable[..., T], *arguments: Any) -> T:
    try:
        return call(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Such as `SystemExit`, or asyncio's `CancelledError`.
        raise Mistake(f"failed. {describe(error)}.") from error
    finally:
        raise_if_interrupted()
