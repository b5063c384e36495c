"""A user's bot, in any of its three forms, as an agent; and any agent as a `Player`."""

import enum
import inspect
import operator
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, Rules, View, as_history, view

from .._util.signals import raise_if_interrupted
from .agent import Agent, Ints, Probabilities, checked_rows
from .baselines.heuristics import GreedyPlayer
from .player import CHOICE, Capabilities, Player, Query, one_hot, routine_actions
from .user_code import import_switch


class _Deferral(enum.Enum):
    """What a function bot returns to take `greedy`'s choice, calls and catches included.

    Examples:
        >>> evaluate(lambda view: DEFER, matches=2)[0].deferred_share
        1.0
    """

    DEFER = "DEFER"

    def __repr__(self) -> str:
        return "DEFER"


DEFER: Final = _Deferral.DEFER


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
        _check_parameters(bot, "rules", "seed")
        agent = bot(rules, seed)
        if not is_agent(agent):
            raise TypeError(f"The class {bot.__name__} has no method `act`.")
    elif is_agent(bot):
        tell_rules(agent, rules)
        reseed(agent, seed)
    else:
        _check_parameters(bot, "view")
        agent = FunctionPlayer(bot, rules, seed)
    return agent


def _check_parameters(bot: Any, *names: str) -> None:
    try:
        with suppress(ValueError):  # Not all that is written in C has a signature.
            inspect.signature(bot, follow_wrapped=False).bind(*names)
    except TypeError:
        raise TypeError(
            "A class must take (rules, seed), and a function one view. For "
            "act(observations, action_masks), give an object with that method."
        ) from None


def as_player(agent: Any) -> Player:
    """A user's subclass of one of ours is asked like any object, since it may replace `act`."""
    is_ours = isinstance(agent, Player) and type(agent).__module__.startswith("maumau_agents.")
    return agent if is_ours and "act" not in vars(agent) else ObjectPlayer(agent)


def tell_rules(agent: object, rules: Rules) -> None:
    if callable(method := getattr(agent, "use_rules", None)):
        method(rules)


def reseed(agent: object, seed: int) -> None:
    method = getattr(agent, "seed", None)
    if callable(method):  # A bot may well keep its seed, a number, under this name.
        method(seed)


class FunctionPlayer(Player):
    """Asks a function about one `View` at a time."""

    capabilities = Capabilities(row_by_row=True)

    def __init__(self, function: Callable[[View], Any], rules: Rules, seed: int) -> None:
        self.function, self._greedy = function, GreedyPlayer(rules, seed)
        self.answers = self.deferrals = self._batches = 0
        self._enter_imports = import_switch(function)
        super().__init__(rules, seed)

    def seed(self, seed: int) -> None:
        self._greedy.seed(seed)

    def act_on(self, query: Query) -> Ints:
        self._enter_imports()
        observations, masks, actions = query.observations, query.masks, self._greedy.act_on(query)
        for row in np.flatnonzero(masks.any(axis=1)).tolist():
            self.culprit = row
            answer = self.function(view(self.rules, observations[row], masks[row]))
            if answer is DEFER:
                self.deferrals += 1
            else:
                actions[row] = _as_action(answer)
            self.answers += 1
            raise_if_interrupted()  # The function may have swallowed it.
        self.culprit = None
        if len(masks) > 1 and inspect.isfunction(self.function):
            self._warn_of_memory()
        return actions

    def _warn_of_memory(self) -> None:
        """Compares its variables after the first batch, which may load a model, and the eighth."""
        self._batches += 1
        if self._batches == 1:
            self._variables = _variables(self.function)
        elif self._batches == 8 and (changed := _variables(self.function) - self._variables):
            warnings.warn(
                f"The function {self.function.__module__}.{self.function.__name__} changes "
                f"`{min(dict(changed))}` between its choices. It is asked about many matches in "
                "turn, so a global memory mixes them. For a memory of each match, write a class "
                "with `initial_state`.",
                stacklevel=1,
            )


def _variables(function: Any) -> set[tuple[str, object]]:
    """Each place in which a function's memory could outlast a call, and a sign of its value."""

    def sign(value: Any) -> object:
        if type(value).__module__ == function.__module__:
            value = getattr(value, "__dict__", value)
        if not isinstance(value, list | tuple | set | dict | deque | np.ndarray):
            return id(value)
        return repr(value) if (length := operator.length_hint(value)) < 1000 else length

    places = function.__globals__ | vars(function) | {"a default argument": function.__defaults__}
    return {(name, sign(value)) for name, value in places.items() if not name.startswith("__")}


def _as_action(answer: Any) -> int:
    if isinstance(answer, bool | np.bool_) or not hasattr(answer, "__index__"):
        raise TypeError(f"A function bot must return an action or DEFER, not {answer!r:.80}.")
    action = operator.index(answer)
    if not 0 <= action < NUM_ACTIONS:
        raise ValueError(f"{action} is no action: actions go from 0 to {NUM_ACTIONS - 1}.")
    return action


class ObjectPlayer(Player):
    """Calls an object with copies of the arrays, and keeps a row of its state for each slot."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self._enter_imports = import_switch(agent.act, getattr(agent, "ask", None))
        remembers = hasattr(agent, "initial_state")
        self.capabilities = Capabilities(
            remembers=remembers,
            watches=remembers and hasattr(agent, "watch"),
            history=_history_of(agent),
            has_probabilities=not remembers and callable(getattr(agent, "probabilities", None)),
            plays_routine=hasattr(agent, "plays_routine"),
            lockstep=True,
        )
        self._state: Any = None
        self._slots = 0

    def seed(self, seed: int) -> None:
        reseed(self.agent, seed)

    def act_on(self, query: Query) -> Ints:
        if not self.capabilities.remembers:
            return _as_actions(self._call(self.agent.act, query), len(query.masks))
        actions: Ints = query.masks.argmax(axis=1)
        if len(asked := np.flatnonzero(np.count_nonzero(query.masks, axis=1) > 1)):
            query = query.take(asked)
            answer = self._call(self.agent.act, query, _take_rows(self._state, query.slots))
            actions[asked] = _keep_state(answer, self._state, query.slots)
        return actions

    def probabilities_of(self, query: Query) -> Probabilities:
        return np.asarray(self._call(self.agent.probabilities, query), np.float64)

    def _call(self, method: Callable[..., Any], query: Query, *state: Any) -> Any:
        self._enter_imports()
        extra = {"histories": np.array(query.histories)} if self.capabilities.history else {}
        return method(query.observations.copy(), query.masks.copy(), *state, **extra)

    def reset_slots(self, slots: Ints) -> None:
        self._enter_imports()
        if (needed := int(slots.max()) + 1) > self._slots:  # A larger batch has begun.
            state = self.agent.initial_state(needed)
            _check_rows(state, needed)
            self._state, self._slots = _take_rows(state, np.arange(needed)), needed  # Our own copy.
        else:
            _put_rows(self._state, slots, self.agent.initial_state(len(slots)))

    def watch_slots(self, slots: Ints, movers: Ints, actions: Ints) -> None:
        self._enter_imports()
        state = self.agent.watch(movers.copy(), actions.copy(), _take_rows(self._state, slots))
        _put_rows(self._state, slots, state)


class RoutineAgent:
    """Asks `agent` about the real choices alone. Its other attributes are that agent's."""

    plays_routine = True

    def __init__(self, agent: Any) -> None:
        self.agent, self.history = agent, _history_of(agent)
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
        observations, masks = checked_rows(observations, action_masks)
        actions, remembers = routine_actions(masks), hasattr(self.agent, "initial_state")
        memory = _take_rows(state[0], np.arange(len(masks))) if remembers else None
        if len(rows := np.flatnonzero(actions == CHOICE)):
            extra = {"histories": np.asarray(histories)[rows]} if histories is not None else {}
            answer = self.agent.act(*_take_rows((observations, masks, *state), rows), **extra)
            actions[rows] = (
                _keep_state(answer, memory, rows) if remembers else _as_actions(answer, len(rows))
            )
        return (actions, memory) if remembers else actions

    def _probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, *more: Any, **named: Any
    ) -> Probabilities:
        observations, masks = checked_rows(observations, action_masks)
        actions = routine_actions(masks)
        chances = one_hot(actions)
        if len(rows := np.flatnonzero(actions == CHOICE)):
            arguments = _take_rows((observations, masks, *more), rows)
            chances[rows] = self.agent.probabilities(*arguments, **_take_rows(named, rows))
        return chances


def _history_of(agent: Any) -> int:
    """How many events the agent is given. A bot may well keep other things under this name."""
    length = getattr(agent, "history", 0)
    if not isinstance(length, Real) or not length:
        return 0
    names = list(inspect.signature(agent.act).parameters)
    is_its_state = hasattr(agent, "initial_state") and names[2:3] == ["histories"]
    return as_history(length) if "histories" in names and not is_its_state else 0


def _as_actions(answer: Any, rows: int) -> Ints:
    wanted = f"act must return integers of shape ({rows},)"
    if isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]):
        raise TypeError(f"{wanted}, not a pair. Of a pair such as SB3's predict gives, return [0].")
    try:
        actions = np.asarray(answer)
    except ValueError:
        raise ValueError(f"{wanted}, not entries of different lengths.") from None
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        found = "None" if answer is None else f"{actions.dtype} of shape {actions.shape}"
        raise ValueError(f"{wanted}, not {found}.")
    return actions.astype(np.int64)


# A state is an array, a tensor or a list with one entry per row, or a tuple or dict of states.


def _keep_state(answer: Any, state: Any, slots: Ints) -> Ints:
    """Of the pair that an agent with memory answers: stores the state, and returns the actions."""
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise TypeError("An agent with memory must return (actions, state) from act.")
    actions = _as_actions(answer[0], len(slots))
    _put_rows(state, slots, answer[1])
    return actions


def _parts(state: Any) -> list[Any] | None:
    """The keys of a state that is made of others."""
    if isinstance(state, dict):
        return list(state)
    return list(range(len(state))) if isinstance(state, tuple) else None


def _check_rows(state: Any, rows: int) -> None:
    if (keys := _parts(state)) is not None:
        for key in keys:
            _check_rows(state[key], rows)
    elif getattr(state, "shape", None) == () or not hasattr(state, "__len__") or len(state) != rows:
        raise ValueError(f"The agent's state must have {rows} rows, not be {state!r:.80}.")


def _take_rows(state: Any, slots: Ints) -> Any:
    if isinstance(state, dict):
        return {key: _take_rows(part, slots) for key, part in state.items()}
    if isinstance(state, tuple):
        return getattr(state, "_make", tuple)(_take_rows(part, slots) for part in state)
    return [state[slot] for slot in slots] if isinstance(state, list) else state[slots]


def _put_rows(state: Any, slots: Ints, new: Any) -> None:
    _check_rows(new, len(slots))
    if (keys := _parts(state)) is not None:
        for key in keys:
            _put_rows(state[key], slots, new[key])
    elif isinstance(state, list):
        for slot, entry in zip(slots, new, strict=True):
            state[slot] = entry
    elif isinstance(state, np.ndarray) and state.dtype.kind in "biu" and _has_fractions(new):
        raise TypeError(f"The agent's state began as {state.dtype}, which cannot hold fractions.")
    else:
        state[slots] = new


def _has_fractions(values: Any) -> bool:
    return bool(np.any(np.asarray(values) % 1))
