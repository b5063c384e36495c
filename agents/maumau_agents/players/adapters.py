"""A user's own bot, in any of its three forms, as an agent."""

import enum
import operator
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from maumau_env import NUM_ACTIONS, Rules, View, view

from .agent import Agent, Floats, Ints, Masks, Uniforms
from .baselines.heuristics import GreedyPlayer
from .player import Player


class _Deferral(enum.Enum):
    DEFER = "DEFER"

    def __repr__(self) -> str:
        return "DEFER"


DEFER: Final = _Deferral.DEFER  # A function bot returns this to take `greedy`'s choice.


class FunctionPlayer(Player):
    """Asks a function about one `View` at a time."""

    def __init__(self, function: Callable[[View], Any], rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.function = function
        self.answers = self.deferrals = 0
        self.row = 0  # Which of the rows was asked last: after an error, the one to blame.
        self._greedy = GreedyPlayer(rules, seed)

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        uniforms = self._rng.random(len(rows)) if uniforms is None else uniforms
        actions = self._greedy.act_on_rows(seen, masks, rows, uniforms)
        for index in np.flatnonzero(masks[rows].any(axis=1)).tolist():
            self.row, row = index, rows[index]
            answer = self.function(view(self.rules, seen[row], masks[row]))
            if answer is DEFER:
                self.deferrals += 1
            else:
                actions[index] = _as_action(answer)
            self.answers += 1
        return actions


def _as_action(answer: Any) -> int:
    if isinstance(answer, bool | np.bool_) or not hasattr(answer, "__index__"):
        raise TypeError(f"A function bot must return an action or DEFER, not {answer!r:.80}.")
    action = operator.index(answer)
    if not 0 <= action < NUM_ACTIONS:
        raise ValueError(f"{action} is no action: actions go from 0 to {NUM_ACTIONS - 1}.")
    return action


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
