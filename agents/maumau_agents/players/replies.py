"""Finds the move in a reply that may be wordy. Where the reply is unclear, it does not guess."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from maumau_env import WISH_C, action_name, parse_action

# Stricter than `parse_action`: in a sentence, "as", "a heart" and the "d" of "I'd" are no moves.
_RANK, _SUIT = r"(?:10|[789jqka])", r"(?:club|diamond|heart|spade)s?"
_MENTION = "|".join(
    [
        rf"\b(?:{_RANK}|seven|eight|nine|ten|jack|queen|king|ace) of {_SUIT}\b",
        r"\b(?:(?:10|[789jqk])[cdhs]|(?-i:A[CDHS])|[cdhs](?:10|[789]))\b",
        rf"\b{_RANK}[♣♦♥♠]|[♣♦♥♠]{_RANK}\b|[♣♦♥♠]|\b{_SUIT}\b",
        rf"\bwish[ _-](?:{_SUIT}|[cdhs])\b",
        r"\b(?:draw|pass|catch|mau[ _-]?mau|mau)\b",
    ]
)
_THINKING = re.compile(r"(?s)^.*</think(?:ing)?>|<think(?:ing)?>.*")
_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII  # Some scripts put no space around a word.
_ANY = re.compile(f"({_MENTION})", _FLAGS)
# "Their last move:" and "the reason for this choice:" are no labels.
_LABEL = re.compile(
    r"(?:(?:(?:^|[.!?,{])\W{0,8}|\b(?:my|final|best|chosen|selected) )"
    r"""(?:move|answer|action|choice)[ *_"']*[:=]|<answer>|\\boxed\{(?:\\text\w*)?)"""
    r"\W*?(?=[\w♣♦♥♠])(.*)",
    _FLAGS,
)
_DECISION = re.compile(
    r"(?:(?<!if )\bI(?:'ll| will| shall|'m going to| am going to)?|\blet(?: me|'s)"
    r"|\b(?:move|answer|choice|play) is)"
    r"(?: (?:play|choose|pick|go with|call|say|wish|for|to|the|my|just))*"
    rf"[ *`\"']+({_MENTION})",
    _FLAGS,
)
_REASONS = re.compile(r"[.,;:(]| - |\b(?:because|since|so|and)\b")
_DENIAL = re.compile(
    r"(?:\b(?:not|cannot|never|instead of|rather than)|n't)\b.*?(?=[.,;:!?]|\b(?:so|but)\b|$)",
    _FLAGS,
)


class UnusableReply(ValueError):
    """Says why, in words for the one who replied."""


def find_move(reply: str, legal: Sequence[int]) -> int:
    """The legal action that the reply settles on."""
    meant = _meant(_THINKING.sub("", reply).replace("\u2019", "'").strip(), legal)
    allowed = [action for action in meant if action in legal]
    if len(allowed) == 1:
        return allowed[0]
    if allowed:
        raise UnusableReply(f"It names several moves: {_names(allowed)}.")
    if meant:
        raise UnusableReply(f"It names only what is not legal now: {_names(meant)}.")
    raise UnusableReply("It names no move.")


def _meant(reply: str, legal: Sequence[int]) -> list[int]:
    """By the clearest sign: `Move: 7H`, a last line of `7H`, "I play 7H", or any mention."""
    labelled = _LABEL.findall(reply)[-1:]
    for line in labelled or reply.splitlines()[-1:]:
        with suppress(ValueError):
            return [parse_action(line, legal)]
    for line in labelled:
        if found := _actions(_ANY.findall(_REASONS.split(line)[0]), legal):
            return found
    decided = _actions(_DECISION.findall(reply), legal)
    return decided or _actions(_ANY.findall(_DENIAL.sub("", reply)), legal)


def _actions(mentions: Iterable[str], legal: Sequence[int]) -> list[int]:
    """Each once. A suit is a move only when a wish is due."""
    found = dict.fromkeys(parse_action(mention, legal) for mention in mentions)
    return [each for each in found if WISH_C in legal or each not in range(WISH_C, WISH_C + 4)]


def _names(actions: Iterable[int]) -> str:
    return ", ".join(map(action_name, actions))
