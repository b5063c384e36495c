"""An agent that leaves its calls and catches to the rule."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import Rules

from .adapters import is_agent
from .agent import Probabilities, checked_rows
from .backend import as_actions, history_of, put_rows, take_rows
from .loading.factory import AgentLike, Maker, factory_for
from .player import CHOICE, one_hot, routine_actions


def with_routine(agent: AgentLike) -> Any:
    """That agent, with its calls, catches and forced moves made by rule.

    A learner under `PlayLoop(skip="routine")` never meets a call, and would miss them in an
    evaluation. With this it is asked just what it was asked in training.

    Args:
        agent: Anything that `make_agent` takes.

    Returns:
        For an object with `act`, such an object, with the same memory and `probabilities`. For a
        name, a class or a function, a stand-in to give wherever that was taken.

    Example:
        >>> from maumau_agents import evaluate, with_routine
        >>> evaluate([with_routine("random")], rules="german", matches=20)[0].missed_calls
        0
    """
    if is_agent(agent):
        return RoutineAgent(agent)
    factory = factory_for(agent)
    make, full_name = partial(_make, factory.make), f"{factory.full_name} with routine"
    return replace(factory, full_name=full_name, make=make, command=None)


def _make(make: Maker, rules: Rules, seed: int) -> "RoutineAgent":
    return RoutineAgent(make(rules, seed))


class RoutineAgent:
    """Asks `agent` about the real choices alone. Its other attributes are that agent's."""

    plays_routine = True

    def __init__(self, agent: Any) -> None:
        self.agent, self.history = agent, history_of(agent)
        self.name = getattr(agent, "name", type(agent).__name__)
        if callable(getattr(agent, "probabilities", None)):
            self.probabilities = self._probabilities

    def __getattr__(self, name: str) -> Any:
        if name == "agent" or name.startswith("_"):  # A copy is asked for these while still empty.
            raise AttributeError(name)
        return getattr(self.agent, name)

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, *state: Any, histories: Any = None
    ) -> Any:
        seen, masks = checked_rows(observations, action_masks)
        actions, remembers = routine_actions(masks), hasattr(self.agent, "initial_state")
        memory = take_rows(state[0], np.arange(len(masks))) if remembers else None
        if len(rows := np.flatnonzero(actions == CHOICE)):
            extra = {"histories": np.asarray(histories)[rows]} if histories is not None else {}
            answer = self.agent.act(*take_rows((seen, masks, *state), rows), **extra)
            if remembers:
                answer, changed = answer
                put_rows(memory, rows, changed)
            actions[rows] = as_actions(answer, len(rows))
        return (actions, memory) if remembers else actions

    def _probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, *more: Any, **named: Any
    ) -> Probabilities:
        seen, masks = checked_rows(observations, action_masks)
        actions = routine_actions(masks)
        chances = one_hot(actions)
        if len(rows := np.flatnonzero(actions == CHOICE)):
            arguments = take_rows((seen, masks, *more), rows)
            chances[rows] = self.agent.probabilities(*arguments, **take_rows(named, rows))
        return chances
