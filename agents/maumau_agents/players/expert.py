"""`expert`: rules of thumb, taken from what the champion does differently from `greedy`.

Each legal move gets a merit, and the highest is played.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    DRAW,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    PASS,
    WISH_C,
    Rules,
    compiled,
    inlined,
)

from .protocol import Floats, Ints, Masks, checked_rows
from .routine import CHOICE, routine_action
from .simple import JACK, of_suit

SEVEN, EIGHT = 0, 1

# Shed the dear cards first, and keep a Jack for the end.
RANK_MERITS = (10, 17, 12, 18, -6, 18, 18, 18)


class Offsets(NamedTuple):
    hand: int
    discard: int
    suit: int
    hand_sizes: int
    declined_suits: int
    last_wish: int
    reversed: int
    owing: int


class Situation(NamedTuple):
    hand: Floats
    discard: Floats
    suit: int
    cards: int
    jacks: int
    owing: bool
    two_players: bool
    fewest_cards: int  # Of any opponent. The rest is about the next player.
    next_cards: int
    next_declined: Floats
    next_wish: Floats


@inlined
def _of_rank(cards: Floats, rank: int) -> int:
    return int(cards[rank] + cards[8 + rank] + cards[16 + rank] + cards[24 + rank])


@inlined
def _staying_power(now: Situation, followers: int) -> float:
    """Keep to a suit that you can follow yourself, above all near the end."""
    return followers + 10 * (followers > 0 and now.cards <= 3)


@inlined
def _hindrance(now: Situation, suit: int, same_rank: int) -> float:
    """Leave the next player a suit that it drew on, not one that it wished, and few answers."""
    answers = 7 - of_suit(now.hand, suit) - of_suit(now.discard, suit) + same_rank
    return float(
        now.next_declined[suit] * (8 if now.next_cards <= 2 else 4)
        - now.next_wish[suit] * 4
        - answers * (2 if now.next_cards == 1 else 1)
    )


@inlined
def _jack_merit(now: Situation) -> float:
    """Twenty points must not stay in hand when somebody is about to go out."""
    danger = 22 if now.fewest_cards == 1 else 11 if now.fewest_cards == 2 else 0
    return RANK_MERITS[JACK] + danger + 6 * (now.jacks > 1)


@inlined
def _card_merit(now: Situation, suit: int, rank: int) -> float:
    followers, twins = of_suit(now.hand, suit) - 1, _of_rank(now.hand, rank) - 1
    merit = RANK_MERITS[rank] + _staying_power(now, followers)
    if rank == EIGHT and now.two_players:  # It gives another turn, so have a use for that.
        goes_out = now.cards == 2 and followers + twins + now.jacks > 0
        return merit - 5 + 7 * (followers + twins > 0) + 10 * goes_out
    if rank == SEVEN:  # Sevens are for stopping a short hand.
        merit += 13 * (now.next_cards <= 2) + 2 * (twins > 0) - 4 * (followers > 0)
    elif now.hand[8 * suit + SEVEN]:  # Save the suit of a 7, to play on after it.
        merit -= 6
    if now.two_players and now.hand[8 * suit + EIGHT] and followers == 1:
        merit -= 8  # An 8 and one card of its suit go in a single turn. Keep them together.
    return merit + _hindrance(now, suit, 3 - twins - _of_rank(now.discard, rank))


@inlined
def _wish_merit(now: Situation, suit: int) -> float:
    """Wish for a suit in which you have dear cards to shed, rather than sevens and eights."""
    cheap = int(now.hand[8 * suit + SEVEN] + now.hand[8 * suit + EIGHT])
    return _staying_power(now, of_suit(now.hand, suit)) + _hindrance(now, suit, 0) - 5 * cheap


@inlined
def _waiting_merit(now: Situation, action: int) -> float:
    """Waiting beats wasting a Jack, the more so if the next player is stuck on this suit too."""
    if now.owing:
        return -9
    stuck: int = 7 * (now.next_declined[now.suit] == 1)
    return stuck - (9 if action == PASS else 21 if now.cards <= 3 else 13)


@inlined
def _merit(now: Situation, action: int) -> float:
    if action < NUM_CARDS:
        return _jack_merit(now) if action % 8 == JACK else _card_merit(now, action // 8, action % 8)
    if action < DRAW:
        return _wish_merit(now, action - WISH_C)
    return _waiting_merit(now, action)


@inlined
def _situation(seen: Floats, at: Offsets, players: int) -> Situation:
    sizes, following = seen[at.hand_sizes :], players - 1 if seen[at.reversed] else 1
    suit, fewest = 0, sizes[1]
    for other in range(1, 4):
        suit = other if seen[at.suit + other] else suit
        fewest = min(fewest, sizes[other]) if other < players else fewest
    return Situation(
        seen[at.hand :],
        seen[at.discard :],
        suit,
        int(sizes[0] * NUM_CARDS),
        _of_rank(seen[at.hand :], JACK),
        seen[at.owing] > 0,
        players == 2,
        int(fewest * NUM_CARDS),
        int(sizes[following] * NUM_CARDS),
        seen[at.declined_suits + 4 * following :],
        seen[at.last_wish + 4 * following :],
    )


@compiled
def _play(seen: Floats, masks: Masks, at: Offsets, players: int, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = routine_action(masks[row])
        if actions[row] == CHOICE:
            now, best = _situation(seen[row], at, players), 0.0
            for action in range(PASS + 1):
                if masks[row, action]:
                    merit = _merit(now, action)
                    if actions[row] == CHOICE or merit > best:
                        actions[row], best = action, merit


_AT = Offsets(*(OBSERVATION_FIELDS[name].start for name in Offsets._fields))


class ExpertPlayer:
    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        actions = np.empty(len(masks), np.int64)
        _play(seen, masks, _AT, self.rules.num_players, actions)
        return actions
