"""Where a driver's agent runs: the interface, and its form in this process.

A *slot* is one seat of one match. An agent with memory has a row of state for each.
"""

import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from maumau_env import as_history

from .adapters import FunctionPlayer, reseed
from .agent import Floats, Histories, Ints, Masks, Probabilities, Uniforms
from .baselines.expert import ExpertPlayer
from .baselines.heuristics import GreedyPlayer, RandomPlayer
from .player import Player, acts_in_place
from .user_code import enter_imports, imports_of

COUNTERS = "answers", "deferrals", "replies", "unusable_replies", "fallbacks"  # That agents keep.


class Capabilities(NamedTuple):
    remembers: bool = False
    watches: bool = False
    history: int = 0  # How many events it is given.
    has_probabilities: bool = False
    plays_routine: bool = False  # Its calls and catches are those that the loop would make.
    row_by_row: bool = False  # It makes one choice after another.
    hand_only: bool = False  # It reads no other field of an observation.
    lockstep: bool = False  # Its moves depend on which matches it is asked about together.


class Provenance(NamedTuple):
    """What a trained agent tells of itself."""

    weights_sha256: str | None = None
    unfamiliar_rules: tuple[str, ...] = ()  # The fields that its training had otherwise.


class Query(NamedTuple):
    """The rows that an agent is asked about. `probabilities` needs the first three alone."""

    observations: Floats
    masks: Masks
    histories: Histories | None = None
    uniforms: Uniforms | None = None
    slots: Any = None

    def take(self, rows: Any) -> "Query":
        return Query._make(None if array is None else array[rows] for array in self)


class Backend(ABC):
    """The methods are those of `Driver`, by slot."""

    capabilities: Capabilities
    provenance: Provenance

    @abstractmethod
    def act(self, query: Query) -> Ints: ...
    @abstractmethod
    def probabilities(self, query: Query) -> Probabilities: ...
    @abstractmethod
    def reset(self, slots: Ints) -> None: ...
    @abstractmethod
    def watch(self, slots: Ints, movers: Ints, actions: Ints) -> None: ...
    @abstractmethod
    def seed(self, seed: int) -> None: ...
    @abstractmethod
    def counts(self) -> Counter[str]: ...
    @abstractmethod
    def close(self) -> None: ...


class LocalBackend(Backend):
    """Calls an agent in whichever way it takes, with copies of the arrays, and keeps its state."""

    def __init__(self, agent: Any) -> None:
        self.agent, self._in_place = agent, acts_in_place(agent)
        self._imports = imports_of(agent)
        remembers = hasattr(agent, "initial_state")
        kind = type(agent) if self._in_place else None
        overridden = isinstance(agent, Player) and not self._in_place
        self.capabilities = Capabilities(
            remembers=remembers,
            watches=remembers and hasattr(agent, "watch"),
            history=history_of(agent),
            has_probabilities=not remembers and callable(getattr(agent, "probabilities", None)),
            plays_routine=hasattr(agent, "plays_routine") and not overridden,
            row_by_row=kind is FunctionPlayer,
            hand_only=kind in (GreedyPlayer, RandomPlayer),
            # Others draw from one generator for all matches, or round differently in a large call.
            lockstep=kind not in (GreedyPlayer, RandomPlayer, ExpertPlayer, FunctionPlayer),
        )
        digest, fields = (getattr(agent, name, None) for name in Provenance._fields)
        self.provenance = Provenance(
            digest if isinstance(digest, str) else None,
            tuple(map(str, fields)) if isinstance(fields, tuple | list) else (),
        )
        self._state: Any = None
        self._slots = 0
        self._counts_at_first = self._counters()

    def act(self, query: Query) -> Ints:
        enter_imports(self._imports)
        rows = len(query.masks)
        if self.capabilities.remembers:
            return self._act_from_memory(query)
        if self._in_place:
            arrays = query.observations, query.masks, np.arange(rows), query.uniforms
            return self.agent.act_on_rows(*arrays)  # type: ignore[no-any-return]
        return as_actions(self._call(self.agent.act, query), rows)

    def _act_from_memory(self, query: Query) -> Ints:
        actions: Ints = query.masks.argmax(axis=1)
        if len(asked := np.flatnonzero(np.count_nonzero(query.masks, axis=1) > 1)):
            query = query.take(asked)
            answer = self._call(self.agent.act, query, take_rows(self._state, query.slots))
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise TypeError("An agent with memory must return (actions, state) from act.")
            actions[asked] = as_actions(answer[0], len(asked))
            put_rows(self._state, query.slots, answer[1])
        return actions

    def probabilities(self, query: Query) -> Probabilities:
        enter_imports(self._imports)
        return np.asarray(self._call(self.agent.probabilities, query), np.float64)

    def _call(self, method: Callable[..., Any], query: Query, *state: Any) -> Any:
        extra = {"histories": np.array(query.histories)} if self.capabilities.history else {}
        return method(query.observations.copy(), query.masks.copy(), *state, **extra)

    def seed(self, seed: int) -> None:
        reseed(self.agent, seed)

    def reset(self, slots: Ints) -> None:
        enter_imports(self._imports)
        if (needed := int(slots.max()) + 1) > self._slots:  # A larger batch has begun.
            state = self.agent.initial_state(needed)
            _check_rows(state, needed)
            self._state, self._slots = take_rows(state, np.arange(needed)), needed  # Our own copy.
        else:
            put_rows(self._state, slots, self.agent.initial_state(len(slots)))

    def watch(self, slots: Ints, movers: Ints, actions: Ints) -> None:
        enter_imports(self._imports)
        state = self.agent.watch(movers.copy(), actions.copy(), take_rows(self._state, slots))
        put_rows(self._state, slots, state)

    def counts(self) -> Counter[str]:
        return self._counters() - self._counts_at_first

    def close(self) -> None:
        """There is nothing to hand back."""

    def _counters(self) -> Counter[str]:
        found = {name: getattr(self.agent, name, 0) for name in COUNTERS}
        return Counter({name: value for name, value in found.items() if type(value) is int})


def culprit_of(agent: object) -> int | None:
    """After an error, the row of the call that is to blame, if that is known."""
    return agent.index if isinstance(agent, FunctionPlayer) else None


def history_of(agent: Any) -> int:
    """How many events the agent is given. A bot may well keep other things under this name."""
    length = getattr(agent, "history", 0)
    if not isinstance(length, Real) or not length:
        return 0
    names = list(inspect.signature(agent.act).parameters)
    is_its_state = hasattr(agent, "initial_state") and names[2:3] == ["histories"]
    return as_history(length) if "histories" in names and not is_its_state else 0


def as_actions(answer: Any, rows: int) -> Ints:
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


def take_rows(state: Any, slots: Ints) -> Any:
    if isinstance(state, dict):
        return {key: take_rows(part, slots) for key, part in state.items()}
    if isinstance(state, tuple):
        return getattr(state, "_make", tuple)(take_rows(part, slots) for part in state)
    return [state[slot] for slot in slots] if isinstance(state, list) else state[slots]


def put_rows(state: Any, slots: Ints, new: Any) -> None:
    _check_rows(new, len(slots))
    if (keys := _parts(state)) is not None:
        for key in keys:
            put_rows(state[key], slots, new[key])
    elif isinstance(state, list):
        for slot, entry in zip(slots, new, strict=True):
            state[slot] = entry
    elif isinstance(state, np.ndarray) and state.dtype.kind in "biu" and _has_fractions(new):
        raise TypeError(f"The agent's state began as {state.dtype}, which cannot hold fractions.")
    else:
        state[slots] = new


def _has_fractions(values: Any) -> bool:
    return bool(np.any(np.asarray(values) % 1))
