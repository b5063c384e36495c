"""A function of text to text, such as a call to a language model, as an agent."""

import copy
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    WISH_C,
    RulesLike,
    View,
    action_name,
    as_history,
    as_rules,
    describe,
    event_name,
    in_range,
    parse_action,
    view,
)

from .._util.signals import raise_if_interrupted
from .agent import Ints, checked_rows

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

    Examples:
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

        rows = np.flatnonzero(masks.sum(axis=1) > 1).tolist()
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            list((pool.map if self.concurrency > 1 else map)(choose, rows))
        finally:  # After an error or Ctrl-C, no further match is asked about.
            pool.shutdown(wait=False, cancel_futures=True)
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
                prompt += _complaint(reply or "", str(reason), position)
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


def _complaint(reply: str, reason: str, position: View) -> str:
    quoted = reply if len(reply) <= _QUOTED else f"...{reply[-_QUOTED:]}"
    moves = ", ".join(map(action_name, position.legal_actions))
    return (
        f"\n\nYou replied:\n{quoted}\n\n"
        f"That reply cannot be used. {reason} Reply with exactly one of: {moves}"
    )


# Finding the move in a reply that may be wordy. Where the reply is unclear, nothing is guessed.


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE | re.ASCII)


# Stricter than `parse_action`: in a sentence, "as", "a heart" and the "d" of "I'd" are no moves.
_RANK, _SUIT = r"(?:10|[789jqka])", r"(?:club|diamond|heart|spade)s?"
_MOVE = "|".join(
    [
        rf"\b(?:{_RANK}|seven|eight|nine|ten|jack|queen|king|ace) of {_SUIT}\b",
        r"\b(?:(?:10|[789jqk])[cdhs]|(?-i:A[CDHS])|[cdhs](?:10|[789]))\b",
        rf"\b{_RANK}[♣♦♥♠]|[♣♦♥♠]{_RANK}\b|[♣♦♥♠]|\b{_SUIT}\b",
        rf"\bwish[ _-](?:{_SUIT}|[cdhs])\b",
        r"\b(?:draw|pass|catch|mau[\s_,.!*-]{0,8}mau|mau)\b",
    ]
)
_VERB = r"(?:play|choose|pick|take|go with|call|say|wish)\b"
_ANY_OF_A_SUIT = _pattern(rf"\b(?-i:a) (?:{_SUIT}|[♣♦♥♠])")  # "Play a heart" names no Ace.
_MENTION = _pattern(_MOVE)
_OPENING = _pattern(rf"(?:[ *_`\"']|(?:I|I'll|I will|{_VERB}|for|the|my)\b)*({_MOVE})")

_TAG = r"(?:think|thinking|thought|thoughts|reasoning|analysis|scratchpad)[>\]]"
_THOUGHT = _pattern(rf"(?s)[<\[]{_TAG}.*?(?:[<\[]/{_TAG}|\Z)")
_UNOPENED_THOUGHT = _pattern(rf"(?s)\A.*[<\[]/{_TAG}")

_LABEL = _pattern(
    r"""(?:\b(?P<before>[a-z']+) [*_"']*)?(?<![a-z])(?P<word>move|answer|action|choice)"""
    r"""[ *_"']{0,8}[:=]|<(?:answer|move|action)>|\\boxed\{(?:\\text\w*)?"""
)
_LABELLED = _pattern(r"""[^\w♣♦♥♠]*(.*?)(?:"\s*,|\}|</|$)""")  # To the end of its line or value.
_OWN = {"", "my", "final", "best", "chosen", "selected"}  # As the word before a label.
_OTHER = {"last", "previous", "their", "this", "that"}  # "The reason for this choice:" is no label.

_DECISION = _pattern(
    r"(?:\bI(?:'ll| will| shall|'m going to| am going to)?|\blet(?: me|'s))(?: just| choose to)? "
    rf"(?={_VERB}|(?:draw|pass|catch)\b)"
    r"|\b(?:(?:my|the)(?: best| final)?|best|final) (?:move|answer|choice|play) is "
)
_CONDITION = _pattern(
    r"(?:\b(?:if|unless|when|whether|should|could|can|suppose|not|never|next|later)|n't)\b"
    r"[^.!?;:\n]{0,80}(?<!\bso )(?<!\bbut )\Z"
)
_REASON = r"(?:because|since|so|as|to|which|keeping|saving)\b"
_FOLLOWER = _pattern(
    rf"[ *_`\"']*(?:$|[^\w? *`\"']|{_REASON}|(?:and|now|here|is my|an?|one|two|four|six|\d+)\b)"
)
_ASIDE = _pattern(rf"\A\W*{_REASON}[^.!?;\n]*|\b(?:they|them|must|player)(?: must| to)? draw\b")
_SECOND_THOUGHT = _pattern(
    r"\A\W*or\b|, or\b|\b(?:actually|on second thought|instead(?! of))\b|\b(?:no|wait)(?:,| wait)"
)


class UnusableReply(ValueError):
    """Says why, in words for the one who replied."""


def find_move(reply: str, legal: Sequence[int]) -> int:
    """The legal action that the reply settles on. Its last label alone decides, if it has one."""
    text = _UNOPENED_THOUGHT.sub("", _THOUGHT.sub("\n", _plain(reply))).strip()
    meant = _labelled(text, legal)
    if meant is None:
        meant = _decided(text, legal)
    if not meant:
        raise UnusableReply("It names no move as its choice.")
    if meant[0] not in legal:
        raise UnusableReply(f"It names what is not legal now: {action_name(meant[0])}.")
    if len(allowed := [action for action in dict.fromkeys(meant) if action in legal]) > 1:
        raise UnusableReply(f"It names several moves: {', '.join(map(action_name, allowed))}.")
    return meant[0]


def _plain(reply: str) -> str:
    """With one kind of space, dash, apostrophe and line end, and no invisible characters."""
    by_category = {"Zs": " ", "Pd": "-", "Cf": "", "Mn": ""}
    text = "\n".join(unicodedata.normalize("NFKC", reply).replace("\u2019", "'").splitlines())
    return "".join(by_category.get(unicodedata.category(letter), letter) for letter in text)


def _labelled(text: str, legal: Sequence[int]) -> list[int] | None:
    """By the last label, such as `Move:`; `None` without one."""
    doubtful: list[int] = []  # After words such as "a safer move:", which may overrule a label.
    for label in reversed(list(_LABEL.finditer(text))[-100:]):
        before = (label["before"] or "").lower()
        if before in _OTHER or before.endswith("'s"):
            continue
        line = _LABELLED.findall(text[label.end() : label.end() + 2000])[0]
        if before in _OWN or label["word"] == "Move":
            meant = _alone(line, legal) or _stated(line, legal)
            return meant and meant + doubtful
        doubtful += _actions(_MENTION.findall(line), legal)
    return None


def _decided(text: str, legal: Sequence[int]) -> list[int]:
    """By a sentence such as "I'll play 7H", or else by a last line that is only a move."""
    starts = [
        decision.end()
        for decision in _DECISION.finditer(text)
        if not _CONDITION.search(text, max(0, decision.start() - 100), decision.start())
    ]
    if starts:
        clear = all(_OPENING.match(text, start) for start in starts)
        return _stated(text[starts[0] :], legal) if clear else []
    *earlier, last = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    continues = earlier and not earlier[-1].endswith((".", "!", "?"))  # As in a list of options.
    return [] if continues or last.endswith("?") else _alone(last, legal)


def _alone(line: str, legal: Sequence[int]) -> list[int]:
    with suppress(ValueError):
        return [] if _ANY_OF_A_SUIT.search(line) else [parse_action(line, legal)]
    return []


def _stated(text: str, legal: Sequence[int]) -> list[int]:
    """The move that the text opens with, and any others that it goes on to name but in a reason."""
    opening = _OPENING.match(text)
    if not opening or not _actions([opening[1]], legal):
        return []
    rest = text[opening.end() :]
    meant = _actions([opening[1], *_MENTION.findall(_ASIDE.sub("", rest))], legal)
    doubted = _SECOND_THOUGHT.search(rest) or not _FOLLOWER.match(rest)
    return [] if doubted and set(meant) & set(legal) == {meant[0]} else meant


def _actions(mentions: Iterable[str], legal: Sequence[int]) -> list[int]:
    """A suit is a move only when a wish is due."""
    found = (parse_action(mention, legal) for mention in mentions)
    return [move for move in found if WISH_C in legal or move not in range(WISH_C, WISH_C + 4)]
