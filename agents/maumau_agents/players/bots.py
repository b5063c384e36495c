"""A user's own bot, in any of its three forms, as an agent."""

import enum
import operator
from collections.abc import Callable
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, Rules, View, view

from .protocol import Agent, Coins, Floats, Ints, Masks, checked_rows
from .simple import GreedyPlayer, Seeded


class _Deferral(enum.Enum):
    DEFER = "DEFER"

    def __repr__(self) -> str:
        return "DEFER"


DEFER: Final = _Deferral.DEFER  # A function bot returns this to take `greedy`'s choice.


class FunctionPlayer(Seeded):
    """Asks a function about one `View` at a time."""

    def __init__(self, function: Callable[[View], Any], rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.function = function
        self.answers = self.deferrals = 0
        self.row = 0  # The row asked last: after an error, the one that caused it.
        self._greedy = GreedyPlayer(rules, seed)

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        return self.act_with_coins(seen, masks, self._generator.random(len(masks)))

    def act_with_coins(self, seen: Floats, masks: Masks, coins: Coins) -> Ints:
        actions = self._greedy.act_with_coins(seen, masks, coins)
        for row in np.flatnonzero(masks.any(axis=1)).tolist():
            self.row = row
            answer = self.function(view(self.rules, seen[row], masks[row]))
            if answer is DEFER:
                self.deferrals += 1
            else:
                actions[row] = _as_action(answer)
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
    """An object is itself, reseeded; a class is called; a function is wrapped."""
    check_form(bot)
    agent: Agent = bot
    if isinstance(bot, type):
        agent = bot(rules, seed)
        if not is_agent(agent):
            raise TypeError(f"The class {bot.__name__} has no method `act`.")
    elif is_agent(bot):
        reseed(agent, seed)
    else:
        agent = FunctionPlayer(bot, rules, seed)
    return agent


def reseed(agent: object, seed: int) -> None:
    method = getattr(agent, "seed", None)
    if callable(method):  # A bot may well keep its seed, a number, under this name.
        method(seed)
