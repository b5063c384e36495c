"""Cards and actions: their ids, names and points."""

import re
from collections.abc import Container, Iterator
from itertools import product

from ._util.checks import in_range

NUM_CARDS = 32
NUM_ACTIONS = 41

SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING, ACE = range(8)
WISH_C, WISH_D, WISH_H, WISH_S, DRAW, PASS, MAU, MAU_MAU, CATCH = range(NUM_CARDS, NUM_ACTIONS)

SUIT_LETTERS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
RANK_NAMES = ("7", "8", "9", "10", "J", "Q", "K", "A")
RANK_WORDS = ("seven", "eight", "nine", "ten", "jack", "queen", "king", "ace")
RANK_POINTS = (7, 8, 9, 10, 20, 10, 10, 10)

_NAMES = (
    *(rank + suit for suit in SUIT_LETTERS for rank in RANK_NAMES),
    *(f"WISH_{suit}" for suit in SUIT_LETTERS),
    *("DRAW", "PASS", "MAU", "MAU_MAU", "CATCH"),
)
_FILLER = re.compile(r"^\W*(play|wish)(\W+the\b)?|[^\w♣♦♥♠]|_")


def suit_of(card: int) -> int:
    """0 to 3: clubs, diamonds, hearts, spades.

    Examples:
        >>> SUIT_NAMES[suit_of(parse_action("7H"))]
        'hearts'
    """
    return in_range("card", card, 0, NUM_CARDS - 1) // 8


def rank_of(card: int) -> int:
    """0 to 7: seven, eight, nine, ten, Jack, Queen, King, Ace.

    Examples:
        >>> rank_of(parse_action("JS")) == JACK
        True
    """
    return in_range("card", card, 0, NUM_CARDS - 1) % 8


def points_of(card: int) -> int:
    """What the card counts under the standard rules. `Rules.points_of` knows every table.

    Examples:
        >>> points_of(parse_action("JS"))
        20
    """
    return RANK_POINTS[rank_of(card)]


def action_name(action: int) -> str:
    """The text of an action or a card, such as `7D`, `WISH_H` or `DRAW`.

    Examples:
        >>> action_name(8)
        '7D'
    """
    return _NAMES[in_range("action", action, 0, NUM_ACTIONS - 1)]


def _spellings() -> Iterator[tuple[str, int]]:
    """Each way to write each action, in small letters and with no spaces."""
    for suit, (name, symbol) in enumerate(zip(SUIT_NAMES, "♣♦♥♠", strict=True)):
        suits = name, name[:-1], symbol, name[0]
        yield from product(suits, [WISH_C + suit])
        for rank, (short, word) in enumerate(zip(RANK_NAMES, RANK_WORDS, strict=True)):
            # No word takes a mere letter, or "jacks" would be the Jack of spades.
            for r, s in (*product([short.lower()], suits), *product([word], suits[:-1])):
                yield from product((r + s, s + r, f"{r}of{s}"), [8 * suit + rank])
    yield from zip(("draw", "pass", "mau", "maumau", "catch"), range(DRAW, CATCH + 1), strict=True)
    yield from zip(("d", "p", "m", "mm", "c"), range(DRAW, CATCH + 1), strict=True)


_ACTIONS = dict(_spellings())


def parse_action(text: str, legal_actions: Container[int] = ()) -> int:
    """The action that a person means by `7H`, `7 of hearts`, `7♥`, `h7`, `hearts` or `Mau!`.

    A lone `d` or `c` is `DRAW` or `CATCH`, unless `legal_actions` show that a wish is due.

    Examples:
        >>> parse_action("7 of diamonds")
        8
    """
    if not isinstance(text, str):
        raise TypeError(f"An action's name must be a string, not {text!r}.")
    name = _FILLER.sub("", text.casefold())
    if name in ("c", "d") and (WISH_C in legal_actions or "wish" in text.casefold()):
        return WISH_C + "cd".index(name)
    if name not in _ACTIONS:
        raise ValueError(
            f"{text[:40]!r} is no action. Use a card such as 7C, 10H or JS, "
            "or WISH_C, WISH_D, WISH_H, WISH_S, DRAW, PASS, MAU, MAU_MAU or CATCH."
        )
    return _ACTIONS[name]
