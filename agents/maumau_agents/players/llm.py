"""A function of text to text, such as a call to a language model, as an agent."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    RulesLike,
    View,
    action_name,
    as_history,
    as_rules,
    describe,
    event_name,
    in_range,
    view,
)

from .._util.signals import raise_if_interrupted
from .agent import Ints, checked_rows
from .replies import UnusableReply, find_move

MAX_CONCURRENCY = 1024

_INTRODUCTION = (
    "You are playing the card game Mau Mau. A card is written as its rank and its suit: "
    "C clubs, D diamonds, H hearts, S spades. You are seat +0, and seat +1 is on your left."
)
_REQUEST = 'Choose one of the legal moves. End your reply with a line of the form "Move: ...".'
_COUNTERS = "replies", "unusable_replies", "fallbacks"
_QUOTED = 500  # How many characters from the end of an unusable reply are shown again.

_counting = threading.Lock()


class TextAgent:
    """Puts each choice to `ask` as one text: the rules, the round so far and the position.

    After a reply without a clear legal move it asks again, with the reason, and at last it moves at
    random. The attributes `replies`, `unusable_replies` and `fallbacks` count these.

    Args:
        ask: A function from the question to the reply, such as a call to a language model.
        retries: How often to ask again after an unusable reply.
        concurrency: How many threads call `ask` at once, each about another match.
        history: The most events of the round to tell.

    Example:
        >>> def ask(prompt):
        ...     return "Move: " + prompt.split("Legal moves:")[1].split()[1]
        >>> agent = TextAgent(ask)
        >>> evaluate([agent], rules="prsi", matches=2)[0].matches, agent.unusable_replies
        (2, 0)
    """

    def __init__(
        self, ask: Callable[[str], str], retries: int = 2, concurrency: int = 1, history: int = 256
    ) -> None:
        if not callable(ask):
            raise TypeError(f"ask must be a function of text to text, not {ask!r:.80}.")
        self.ask, self.name = ask, getattr(ask, "__name__", type(self).__name__)
        self.retries = in_range("retries", retries, 0, 100)
        self.concurrency = in_range("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.history = as_history(history)
        self.replies = self.unusable_replies = self.fallbacks = 0
        self._original: TextAgent | None = None
        self.use_rules(None)
        self.seed(0)

    def use_rules(self, rules: RulesLike) -> None:
        self.rules = as_rules(rules)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Ints:
        observations, masks = checked_rows(observations, action_masks)
        events = np.zeros((len(masks), 0), int) if histories is None else np.asarray(histories)
        if events.ndim != 2 or len(events) != len(masks):
            raise ValueError(f"histories must have {len(masks)} rows, not shape {events.shape}.")
        actions: Ints = ((1 + self._rng.random(masks.shape)) * masks).argmax(axis=1)

        def choose(row: int) -> None:
            action = self._converse(
                view(self.rules, observations[row], masks[row]), events[row].tolist()
            )
            if action is not None:
                actions[row] = action

        _for_all(np.flatnonzero(masks.sum(axis=1) > 1).tolist(), choose, self.concurrency)
        return actions

    def _converse(self, position: View, events: list[int]) -> int | None:
        prompt = _question(position, events)
        for _ in range(1 + self.retries):
            reply = self.ask(prompt)
            raise_if_interrupted()
            if not isinstance(reply, str | None):  # Services give None for an empty reply.
                raise TypeError(f"ask must return a string, not {reply!r:.80}.")
            self._count("replies")
            try:
                return find_move(reply or "", position.legal_actions)
            except UnusableReply as reason:
                self._count("unusable_replies")
                prompt += _complaint(reply or "", reason, position)
        self._count("fallbacks")
        return None

    def _count(self, counter: str) -> None:
        with _counting:
            setattr(self, counter, getattr(self, counter) + 1)
        if self._original:
            self._original._count(counter)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An evaluation plays with copies. They share `ask`, and count for the original too."""
        twin = copy.copy(self)
        vars(twin).update(
            dict.fromkeys(_COUNTERS, 0), _original=self, _rng=copy.deepcopy(self._rng)
        )
        return twin


def _question(position: View, events: list[int]) -> str:
    parts = [_INTRODUCTION, f"The rules:\n{position.rules.describe()}"]
    if told := [event_name(event) for event in events if event]:
        heading = "This round so far:" if events[0] == 0 else "The latest events of this round:"
        parts.append("\n".join([heading, *told]))
    return "\n\n".join([*parts, describe(position), _REQUEST])


def _complaint(reply: str, reason: UnusableReply, position: View) -> str:
    quoted = reply if len(reply) <= _QUOTED else f"...{reply[-_QUOTED:]}"
    moves = ", ".join(map(action_name, position.legal_actions))
    return (
        f"\n\nYou replied:\n{quoted}\n\n"
        f"That reply cannot be used. {reason} Reply with exactly one of: {moves}"
    )


def _for_all(rows: list[int], work: Callable[[int], None], threads: int) -> None:
    if threads == 1:
        for row in rows:
            work(row)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(work, rows))
    finally:  # After an error or Ctrl-C, no further match is asked about.
        pool.shutdown(wait=False, cancel_futures=True)
