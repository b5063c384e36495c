"""Events: the things that a seat sees in a round, each with an id that never changes.

A place is a seat as the observer counts it: 0 is the observer, and 1 sits to its left.
"""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._util.checks import in_range
from .cards import NUM_ACTIONS, NUM_CARDS, WISH_C, action_name
from .observation import Field
from .rules import MAX_PLAYERS

MAX_HISTORY = 2**18  # More than the events of the longest round.

KINDS = (
    Field("padding", 1, "No event."),
    Field(
        "action",
        MAX_PLAYERS * NUM_ACTIONS,
        f"`{NUM_ACTIONS} * place + action`. A call that `auto_calls` makes is one too.",
    ),
    Field(
        "turned up",
        MAX_PLAYERS * NUM_CARDS,
        f"`{NUM_CARDS} * place + card`: the dealer turns up the first card.",
    ),
    Field("own card", NUM_CARDS, "`card`: the observer is dealt it, or takes it."),
    Field("hidden card", MAX_PLAYERS - 1, "`place - 1`: another seat takes a card, face down."),
    Field("reshuffle", 1, "The discards under the top card become the stock."),
)
# The first id of each kind.
ACTION, TURNED_UP, OWN_CARD, HIDDEN_CARD, RESHUFFLE, NUM_EVENTS = accumulate(k.size for k in KINDS)

_NAMES = (
    "padding",
    *(f"seat +{p} plays {action_name(a)}" for p in range(MAX_PLAYERS) for a in range(NUM_ACTIONS)),
    *(f"seat +{p} turns up {action_name(c)}" for p in range(MAX_PLAYERS) for c in range(NUM_CARDS)),
    *(f"seat +0 gets {action_name(card)}" for card in range(NUM_CARDS)),
    *(f"seat +{place} gets a card" for place in range(1, MAX_PLAYERS)),
    "reshuffle",
)


def event_name(event: int) -> str:
    """An event as text, such as `seat +1 plays 7D`. `seat +0` is the observer.

    Examples:
        >>> event_name(Game(seed=7, dealer=1, deck=range(32)).recall(0, 1)[0])
        'seat +1 turns up 9D'
    """
    return _NAMES[in_range("event", event, 0, NUM_EVENTS - 1)]


def as_history(history: Any) -> int:
    """A number of events to keep, from 0 to `MAX_HISTORY`. Anything else raises.

    Examples:
        >>> as_history(64)
        64
    """
    return in_range("history", history, 0, MAX_HISTORY)


def _suit_steps() -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """For each event, its suit, and how far its id moves with that suit: 0 if it has none."""
    suits, steps = np.zeros((2, NUM_EVENTS), np.int16)
    actions = range(ACTION, TURNED_UP, NUM_ACTIONS)
    for first in (*actions, *range(TURNED_UP, HIDDEN_CARD, NUM_CARDS)):
        suits[first : first + NUM_CARDS] = np.arange(NUM_CARDS) // 8
        steps[first : first + NUM_CARDS] = 8
    for first in actions:
        suits[first + WISH_C : first + WISH_C + 4] = range(4)
        steps[first + WISH_C : first + WISH_C + 4] = 1
    return suits, steps


_SUITS, _STEPS = _suit_steps()


def relabel_suits(histories: ArrayLike, suits: ArrayLike) -> NDArray[np.int16]:
    """The histories of the same rounds, had each suit `s` been `suits[s]`.

    `suits` is one order of 0 to 3, or one for each history. What a history holds of the first
    hand is put back into the order of the ids.

    Examples:
        >>> turned_up = Game(dealer=1, deck=range(32)).recall(0, 1)
        >>> event_name(relabel_suits(turned_up, [1, 0, 2, 3])[0])
        'seat +1 turns up 9C'
    """
    events, orders = np.asarray(histories), np.asarray(suits)
    if events.dtype.kind not in "iu" or orders.dtype.kind not in "iu":
        raise TypeError("histories and suits must hold integers.")
    if not events.ndim or (events.size and not 0 <= events.min() <= events.max() < NUM_EVENTS):
        raise ValueError(f"histories must be rows of events from 0 to {NUM_EVENTS - 1}.")
    shape = (*events.shape[:-1], 4)
    if orders.shape not in ((4,), shape) or (np.sort(orders) != np.arange(4)).any():
        raise ValueError("suits must be an order of 0, 1, 2 and 3, or one for each history.")
    old = _SUITS[events]
    new = np.take_along_axis(np.broadcast_to(orders.astype(np.int16), shape), old, -1)
    moved = events.astype(np.int16) + (new - old) * _STEPS[events]
    turned_up = (events >= TURNED_UP) & (events < OWN_CARD)
    first_hand = turned_up.any(-1, keepdims=True) & ~np.logical_or.accumulate(turned_up, -1)
    return np.where(first_hand, np.sort(np.where(first_hand, moved, NUM_EVENTS)), moved)
