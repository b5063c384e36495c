"""`expert`: rules of thumb, taken from what the champion does differently from `greedy`.

Each legal move gets a merit, and the highest is played.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    DRAW,
    EIGHT,
    JACK,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    PASS,
    SEVEN,
    WISH_C,
    compiled,
    count_bits,
    inlined,
)

from .player import Player, one_hot
from .protocol import Floats, Ints, Masks, Probabilities, Uniforms
from .routine import CHOICE, routine_action
from .sets import FOUR_OF_A_RANK, as_set, in_suit, lowest, suit_length

JACKS = FOUR_OF_A_RANK << JACK

# Shed the dear cards first, and keep a Jack for the end.
RANK_MERITS = (10, 17, 12, 18, -6, 18, 18, 18)

_HAND, _DISCARD, _SUIT, _SIZES, _DECLINED, _LAST_WISH, _REVERSED, _OWING = (
    OBSERVATION_FIELDS[name].start
    for name in (
        *("hand", "discard", "suit", "hand_sizes"),
        *("declined_suits", "last_wish", "reversed", "owing"),
    )
)


class Situation(NamedTuple):
    hand: int  # As a set, and without Jacks, which belong to no suit.
    discard: int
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
def _of_rank(cards: int, rank: int) -> int:
    return count_bits(cards & FOUR_OF_A_RANK << rank)


@inlined
def _holds(now: Situation, suit: int, rank: int) -> int:
    return in_suit(now.hand, suit) >> rank & 1


@inlined
def _staying_power(now: Situation, followers: int) -> float:
    """Keep to a suit that you can follow yourself, above all near the end."""
    return followers + 10 * (followers > 0 and now.cards <= 3)


@inlined
def _hindrance(now: Situation, suit: int, same_rank: int) -> float:
    """Leave the next player a suit that it drew on, not one that it wished, and few answers."""
    answers = 7 - suit_length(now.hand | now.discard, suit) + same_rank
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
    followers, twins = suit_length(now.hand, suit) - 1, _of_rank(now.hand, rank) - 1
    merit = RANK_MERITS[rank] + _staying_power(now, followers)
    if rank == EIGHT and now.two_players:  # It gives another turn, so have a use for that.
        goes_out = now.cards == 2 and followers + twins + now.jacks > 0
        return merit - 5 + 7 * (followers + twins > 0) + 10 * goes_out
    if rank == SEVEN:  # Sevens are for stopping a short hand.
        merit += 13 * (now.next_cards <= 2) + 2 * (twins > 0) - 4 * (followers > 0)
    elif _holds(now, suit, SEVEN):  # Save the suit of a 7, to play on after it.
        merit -= 6
    if now.two_players and _holds(now, suit, EIGHT) and followers == 1:
        merit -= 8  # An 8 and one card of its suit go in a single turn. Keep them together.
    return merit + _hindrance(now, suit, 3 - twins - _of_rank(now.discard, rank))


@inlined
def _wish_merit(now: Situation, suit: int) -> float:
    """Wish for a suit in which you have dear cards to shed, rather than sevens and eights."""
    cheap = _holds(now, suit, SEVEN) + _holds(now, suit, EIGHT)
    return _staying_power(now, suit_length(now.hand, suit)) + _hindrance(now, suit, 0) - 5 * cheap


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
def _situation(seen: Floats, players: int) -> Situation:
    sizes, following = seen[_SIZES:], players - 1 if seen[_REVERSED] else 1
    hand, suit, fewest = as_set(seen, _HAND, NUM_CARDS), 0, sizes[1]
    for other in range(1, 4):
        suit = other if seen[_SUIT + other] else suit
        fewest = min(fewest, sizes[other]) if other < players else fewest
    return Situation(
        hand & ~JACKS,
        as_set(seen, _DISCARD, NUM_CARDS) & ~JACKS,
        suit,
        count_bits(hand),
        count_bits(hand & JACKS),
        seen[_OWING] > 0,
        players == 2,
        int(fewest * NUM_CARDS),
        int(sizes[following] * NUM_CARDS),
        seen[_DECLINED + 4 * following :],
        seen[_LAST_WISH + 4 * following :],
    )


@inlined
def _best_action(now: Situation, legal: int) -> int:
    best, most = PASS, -np.inf
    while legal:
        action = count_bits(lowest(legal) - 1)
        merit = _merit(now, action)
        best, most = (action, merit) if merit > most else (best, most)
        legal &= legal - 1
    return best


@compiled
def _play(seen: Floats, masks: Masks, rows: Ints, players: int, actions: Ints) -> None:
    for index, row in enumerate(rows):
        actions[index] = routine_action(masks[row])
        if actions[index] == CHOICE:
            now = _situation(seen[row], players)
            actions[index] = _best_action(now, as_set(masks[row], 0, PASS + 1))


class ExpertPlayer(Player):
    plays_routine = True

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        actions = np.empty(len(rows), np.int64)
        _play(seen, masks, rows, self.rules.num_players, actions)
        return actions

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> Probabilities:
        return one_hot(self.act(observations, action_masks))
