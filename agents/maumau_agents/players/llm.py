"""The game in words: a choice as a prompt, the move in a reply, and a model as an agent."""

import copy
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import dropwhile, groupby
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    NUM_ACTIONS,
    SUIT_NAMES,
    WISH_C,
    Rules,
    RulesLike,
    View,
    action_name,
    as_history,
    as_rules,
    describe,
    event_name,
    in_range,
    parse_action,
    suit_of,
    view,
)

from .._util.signals import raise_if_interrupted
from .agent import Ints, checked_rows

MAX_CONCURRENCY = 1024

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
        batched: Whether `ask` takes a list of questions and returns a list, as a local model likes.

    Examples:
        >>> def ask(prompt):
        ...     return "Move: " + prompt.split("Legal moves:")[1].split()[1]
        >>> agent = TextAgent(ask)
        >>> evaluate([agent], rules="prsi", matches=2)[0].matches, agent.unusable_replies
        (2, 0)
    """

    def __init__(
        self,
        ask: Callable[[Any], Any],
        retries: int = 2,
        concurrency: int = 1,
        history: int = 256,
        batched: bool = False,
    ) -> None:
        if not callable(ask):
            raise TypeError(f"ask must be a function of text to text, not {ask!r:.80}.")
        self.ask, self.name = ask, getattr(ask, "__name__", type(self).__name__)
        self.retries = in_range("retries", retries, 0, 100)
        self.concurrency = in_range("concurrency", concurrency, 1, MAX_CONCURRENCY)
        if batched and self.concurrency > 1:
            raise ValueError("A batched ask is called once at a time, so leave out concurrency.")
        self.history, self.batched = as_history(history), batched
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
        rows = np.flatnonzero(masks.sum(axis=1) > 1).tolist()
        positions = {row: view(self.rules, observations[row], masks[row]) for row in rows}
        unanswered = {row: build_prompt(positions[row], events[row]) for row in rows}
        for _ in range(1 + self.retries):
            replies = self._replies([*unanswered.values()])
            for row, reply in zip([*unanswered], replies, strict=True):
                legal = positions[row].legal_actions
                try:
                    actions[row] = find_move(reply, legal)
                    del unanswered[row]
                except UnusableReply as reason:
                    self._count("unusable_replies")
                    quoted = reply if len(reply) <= _QUOTED else f"...{reply[-_QUOTED:]}"
                    unanswered[row] += f"\n\nYou replied:\n{quoted}\n\n{complaint(reason, legal)}"
        self._count("fallbacks", len(unanswered))
        return actions

    def _replies(self, prompts: list[str]) -> Iterator[str]:
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            if self.batched and prompts:
                replies = self.ask(prompts)
                if not isinstance(replies, list | tuple) or len(replies) != len(prompts):
                    raise TypeError(
                        f"ask must return a list of {len(prompts)} replies, not {replies!r:.80}."
                    )
            else:
                replies = (pool.map if self.concurrency > 1 else map)(self.ask, prompts)
            for reply in replies:
                raise_if_interrupted()
                if not isinstance(reply, str | None):  # Services give None for an empty reply.
                    raise TypeError(f"ask must return a string, not {reply!r:.80}.")
                self._count("replies")
                yield reply or ""
        finally:  # After an error or Ctrl-C, no further match is asked about.
            pool.shutdown(wait=False, cancel_futures=True)

    def _count(self, counter: str, number: int = 1) -> None:
        with _counting:
            setattr(self, counter, getattr(self, counter) + number)
        if self._original:
            self._original._count(counter, number)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An evaluation plays with copies. They share `ask`, and count for the original too."""
        twin = copy.copy(self)
        vars(twin).update(
            dict.fromkeys(_COUNTERS, 0), _original=self, _rng=copy.deepcopy(self._rng)
        )
        return twin


# Putting a choice into words. A trainer pays for each token at every step, so they are few.

_INTRODUCTION = "Play Mau Mau. Suits are C D H S. Player +1 is on your left."
_REQUEST = 'End each reply with "Move: " and a legal move.'
_EVENT = re.compile(r"seat (\+\d) (play|get|turn)s (.*)")
_IMPLIED_DRAW = re.compile(r"(You|\+\d) plays? DRAW\. (?=\1 draw)")


def build_prompt(position: View, events: Iterable[int] = (), first: bool = True) -> str:
    """A choice in words, as `TextEnv` and `TextAgent` put it to a model.

    Args:
        position: What the seat sees, from `view`.
        events: From `Game.recall`: those that the model has not been told yet.
        first: Whether the text must stand alone. It then opens with the rules, and if the events
            do not reach back to the deal, it gives the position in full, as `describe` does.

    Returns:
        The text, which ends with the legal moves.

    Examples:
        >>> game = Game("prsi", seed=5)
        >>> position = view(game.rules, game.observe(0), game.action_mask(0))
        >>> print(build_prompt(position, game.recall(0, 64), first=False))
        +1 turns up 8S.
        Top 8S. +1 has 4. Hand 8D 8H KH QS
        Legal moves:
        - 8D
        - 8H
        - QS
        - DRAW
    """
    if not isinstance(position, View):
        raise TypeError(f"position must be a View, as `view` makes it, not {position!r:.80}.")
    names = [event_name(event) for event in events if event]
    # This leaves out the cards dealt, which follow from the hand and the later events.
    from_deal = [*dropwhile(lambda name: "turns up" not in name, names)]
    lines = [introduction(position.rules)] if first else []
    if first and not from_deal:
        seats = map(seat_name, range(position.rules.num_players))
        lines += [narrate(names), describe(position, seats)]
    else:
        standing = _standing(position) if from_deal else ""
        lines += [standing, narrate(from_deal or names), _choice(position)]
    return "\n".join(filter(None, lines))


def introduction(rules: Rules) -> str:
    return f"{_INTRODUCTION}\n{rules.describe()}\n{_REQUEST}"


def seat_name(place: int) -> str:
    return f"+{place}" if place else "You"


def narrate(events: Iterable[str]) -> str:
    """Events, as `event_name` gives them, in short sentences. Only a reshuffle has no seat."""
    parts = (match.groups() if (match := _EVENT.match(name)) else ("", "", "") for name in events)
    sentences: list[str] = []
    for (seat, verb), group in groupby(parts, key=lambda part: part[:2]):
        things = [thing for _, _, thing in group]
        if verb == "get":
            verb, things = "draw", things if seat == "+0" else [str(len(things))]
        subject = f"You {verb}" if seat == "+0" else f"{seat} {verb}s"
        sentences.append(f"{subject} {' '.join(things)}." if seat else "The stock is reshuffled.")
    return _IMPLIED_DRAW.sub("", " ".join(sentences))


def _standing(position: View) -> str:
    """What earlier rounds have left behind."""
    scores = (f"{seat_name(place)} {score}" for place, score in enumerate(position.scores))
    facts = [f"Scores: {', '.join(scores)}."] if any(position.scores) else []
    if position.redeals:
        facts.append(f"Rounds dealt again: {position.redeals}.")
    return " ".join(facts)


def _choice(position: View) -> str:
    """Reminders of what the events have told, and the legal moves."""
    top = [action_name(position.top_card)]
    if position.suit != suit_of(position.top_card):
        top.append(f"{SUIT_NAMES[position.suit]} wished")
    if position.debt:
        top.append(f"{position.debt} owed")
    if position.endgame and position.rules.free_draw:
        top.append("endgame")
    others = [f"+{place} has {size}." for place, size in enumerate(position.hand_sizes) if place]
    hand = " ".join(map(action_name, position.hand))
    moves = "".join(f"\n- {action_name(action)}" for action in position.legal_actions)
    return f"Top {', '.join(top)}. {' '.join(others)} Hand {hand}\nLegal moves:{moves}"


def complaint(reason: Exception, legal: Sequence[int]) -> str:
    moves = ", ".join(map(action_name, legal))
    return f"That reply cannot be used. {reason} Reply with exactly one of: {moves}"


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
    """A reply without a clear legal move. It says why, in words for the one who replied.

    Examples:
        >>> find_move("Move: 7H", [DRAW, PASS])
        Traceback (most recent call last):
        UnusableReply: It names what is not legal now: 7H.
    """


def find_move(reply: str, legal_moves: Iterable[int | str]) -> int:
    """The legal action that a reply settles on. Its last label alone decides, if it has one.

    Args:
        reply: A model's text, which may be wordy.
        legal_moves: Their ids, or their names as `TextEnv` gives them.

    Raises:
        UnusableReply: It names no move, an illegal one, or several.

    Examples:
        >>> action_name(find_move("Nothing fits well, so I'll draw.", [0, DRAW]))
        'DRAW'
    """
    if not isinstance(reply, str):
        raise TypeError(f"A reply must be a string, not {reply!r:.80}.")
    legal = _as_actions(legal_moves)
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


def _as_actions(moves: Iterable[int | str]) -> list[int]:
    """A mask would read as cards, and every reply would be blamed for it."""
    actions = [
        parse_action(move) if isinstance(move, str) else in_range("move", move, 0, NUM_ACTIONS - 1)
        for move in moves
    ]
    if not actions or len(set(actions)) < len(actions):
        raise ValueError("legal_moves must list one move or more, each once. A mask will not do.")
    return actions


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
