"""Cards and actions: their ids, names and points."""

from .checks import in_range

NUM_CARDS = 32
NUM_ACTIONS = 41

SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING, ACE = range(8)
WISH_C, WISH_D, WISH_H, WISH_S, DRAW, PASS, MAU, MAU_MAU, CATCH = range(NUM_CARDS, NUM_ACTIONS)

SUIT_LETTERS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
RANK_NAMES = ("7", "8", "9", "10", "J", "Q", "K", "A")
RANK_POINTS = (7, 8, 9, 10, 20, 10, 10, 10)

_NAMES = (
    *(rank + suit for suit in SUIT_LETTERS for rank in RANK_NAMES),
    *(f"WISH_{suit}" for suit in SUIT_LETTERS),
    *("DRAW", "PASS", "MAU", "MAU_MAU", "CATCH"),
)
_ACTIONS = {name: action for action, name in enumerate(_NAMES)}


def suit_of(card: int) -> int:
    """0 to 3: clubs, diamonds, hearts, spades."""
    return in_range("card", card, 0, NUM_CARDS - 1) // 8


def rank_of(card: int) -> int:
    """0 to 7: seven, eight, nine, ten, Jack, Queen, King, Ace."""
    return in_range("card", card, 0, NUM_CARDS - 1) % 8


def points_of(card: int) -> int:
    """What the card costs a player who still holds it when the round ends."""
    return RANK_POINTS[rank_of(card)]


def action_name(action: int) -> str:
    """The text of an action or a card, such as `7D`, `WISH_H` or `DRAW`."""
    return _NAMES[in_range("action", action, 0, NUM_ACTIONS - 1)]


def parse_action(text: str) -> int:
    """The action of that name, in any letter case; a space or a hyphen may stand for `_`."""
    if not isinstance(text, str):
        raise TypeError(f"An action's name must be a string, not {text!r}.")
    name = "_".join(text.upper().replace("-", " ").split())
    if name not in _ACTIONS:
        raise ValueError(
            f"{text!r} is no action. Use a card such as 7C, 10H or JS, "
            "or WISH_C, WISH_D, WISH_H, WISH_S, DRAW, PASS, MAU, MAU_MAU or CATCH."
        )
    return _ACTIONS[name]
