"""A user's own bot, in any of its three forms, as an agent."""

import enum
import inspect
import operator
import warnings
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, Final

import numpy as np

from maumau_env import NUM_ACTIONS, Rules, View, view

from .._util.signals import raise_if_interrupted
from .agent import Agent, Floats, Ints, Masks, Uniforms
from .baselines.heuristics import GreedyPlayer
from .player import Player


class _Deferral(enum.Enum):
    """What a function bot returns to take `greedy`'s choice, calls and catches included.

    Example:
        >>> from maumau_agents import DEFER, evaluate
        >>> evaluate(lambda view: DEFER, matches=2)[0].deferred_share
        1.0
    """

    DEFER = "DEFER"

    def __repr__(self) -> str:
        return "DEFER"


DEFER: Final = _Deferral.DEFER


class FunctionPlayer(Player):
    """Asks a function about one `View` at a time."""

    def __init__(self, function: Callable[[View], Any], rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.function = function
        self.answers = self.deferrals = 0
        self.index: int | None = None  # The row being asked: after an error, the one to blame.
        self._greedy = GreedyPlayer(rules, seed)
        self._batches = 0

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        uniforms = self._rng.random(len(rows)) if uniforms is None else uniforms
        actions = self._greedy.act_on_rows(seen, masks, rows, uniforms)
        self._batches += len(rows) > 1
        # Not in the first batch, which may load a model, and then ever more rarely.
        look = len(rows) > 1 and self._batches > 1 and self._batches.bit_count() == 1
        before = _variables(self.function) if look else {}
        for index in np.flatnonzero(masks[rows].any(axis=1)).tolist():
            self.index, row = index, rows[index]
            answer = self.function(view(self.rules, seen[row], masks[row]))
            if answer is DEFER:
                self.deferrals += 1
            else:
                actions[index] = _as_action(answer)
            self.answers += 1
            raise_if_interrupted()  # The function may have swallowed it.
        self.index = None
        if look:
            _warn_of_memory(self.function, before)
        return actions


def _as_action(answer: Any) -> int:
    if isinstance(answer, bool | np.bool_) or not hasattr(answer, "__index__"):
        raise TypeError(f"A function bot must return an action or DEFER, not {answer!r:.80}.")
    action = operator.index(answer)
    if not 0 <= action < NUM_ACTIONS:
        raise ValueError(f"{action} is no action: actions go from 0 to {NUM_ACTIONS - 1}.")
    return action


def _warn_of_memory(function: Any, before: dict[str, object]) -> None:
    changed = [name for name, now in _variables(function).items() if now != before.get(name)]
    if changed:
        warnings.warn(
            f"The function {function.__module__}.{function.__name__} changes `{changed[0]}` "
            "between its choices. It is asked about many matches in turn, so a global memory "
            "mixes them. For a memory of each match, write a class with `initial_state`.",
            stacklevel=1,
        )


def _variables(function: Any) -> dict[str, object]:
    """A fingerprint of each place in which a function's memory could outlast a call."""
    if not inspect.isfunction(function):
        return {}
    places = function.__globals__ | vars(function) | {"a default argument": function.__defaults__}
    return {
        name: _fingerprint(vars(value) if _is_own_object(value, function) else value)
        for name, value in places.items()
        if not name.startswith("__")
    }


def _is_own_object(value: object, function: Any) -> bool:
    return type(value).__module__ == function.__module__ and hasattr(value, "__dict__")


def _fingerprint(value: Any, depth: int = 2) -> object:
    """Cheap even for a large table, since it looks at the first entries alone."""
    if isinstance(value, np.ndarray):
        return value.flat[:256].tobytes()
    if not isinstance(value, list | tuple | set | dict | deque):
        return id(value)
    entries = islice(value.values() if isinstance(value, dict) else value, 64 if depth else 0)
    return len(value), [_fingerprint(entry, depth - 1) for entry in entries]


def is_agent(bot: object) -> bool:
    """Whether this is ready to play, unlike a class or a function."""
    return not isinstance(bot, type) and callable(getattr(bot, "act", None))


def check_form(bot: object) -> None:
    if not (is_agent(bot) or callable(bot)):
        raise TypeError(
            "An agent is a name, a path, an object with `act`, a class or a function, "
            f"not {bot!r:.80}."
        )


def as_agent(bot: Any, rules: Rules, seed: int) -> Agent:
    """An object is told the rules and reseeded; a class is called; a function is wrapped."""
    check_form(bot)
    agent: Agent = bot
    if isinstance(bot, type):
        agent = bot(rules, seed)
        if not is_agent(agent):
            raise TypeError(f"The class {bot.__name__} has no method `act`.")
    elif is_agent(bot):
        tell_rules(agent, rules)
        reseed(agent, seed)
    else:
        agent = FunctionPlayer(bot, rules, seed)
    return agent


def tell_rules(agent: object, rules: Rules) -> None:
    if callable(method := getattr(agent, "use_rules", None)):
        method(rules)


def reseed(agent: object, seed: int) -> None:
    method = getattr(agent, "seed", None)
    if callable(method):  # A bot may well keep its seed, a number, under this name.
        method(seed)
