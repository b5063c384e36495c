"""`expert`: rules of thumb, taken from what the champion does differently from `greedy`.

Each legal move gets a merit, and the highest is played. The versions differ only in the table that
they believe they sit at. Both are released, so other numbers here would need a new version.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maumau_env import DRAW, NUM_CARDS, OBSERVATION_FIELDS, PASS, WISH_C, Rules, compiled, inlined
from maumau_env._engine.bitsets import as_set, count, has, rank_cards, routine_move

from ..agent import Floats, Ints, Masks
from ..player import CHOICE, Capabilities, Player, Query, legal_set
from .heuristics import cards_with, suit_length

# By a rank's power: the merit of playing it, and the points at which that holds. Each further point
# adds 1, so the dear cards go first; but a wild one is kept for the end.
_MERITS = {
    None: (18, 10),
    "skip": (17, 8),
    "again": (17, 8),
    "reverse": (12, 9),
    "draw": (10, 7),
    "wild": (-6, 20),
}
MEAN_POINTS = 10.5  # Of the standard deck. Other tables' points are scaled to it.

_HAND, _DISCARD, _SUIT, _SIZES, _DECLINED, _LAST_WISH, _REVERSED, _OWING, _SKIP_PENDING = (
    OBSERVATION_FIELDS[name].start
    for name in (
        *("hand", "discard", "suit", "hand_sizes"),
        *("declined_suits", "last_wish", "reversed", "owing", "spare"),
    )
)


class Knowledge(NamedTuple):
    """Which cards do what, as sets, and what they are worth."""

    players: int
    wilds: int
    sevens: int
    repeats: int  # Those that give their player another turn.
    weapons: int  # Those that cost the next player a turn.
    merits: tuple[float, ...]  # By rank.
    wild_danger: float  # What a wild card in hand costs when somebody is near to going out.


@lru_cache
def _knowledge(rules: Rules) -> Knowledge:
    powers = [rules.power_of(rank) for rank in range(8)]
    points = np.array(rules.card_points) * MEAN_POINTS / np.mean(rules.card_points)
    merits, usual_points = np.array([_MERITS[power] for power in powers]).T
    wild = np.array([power == "wild" for power in powers])
    return Knowledge(
        rules.num_players,
        cards_with(rules, "wild"),
        cards_with(rules, "draw"),
        cards_with(rules, "again", "skip")
        if rules.num_players == 2
        else cards_with(rules, "again"),
        cards_with(rules, "draw", "skip", "again"),
        tuple(np.where(wild, merits, merits + points - usual_points).tolist()),
        float((11 * points / usual_points)[wild].sum()),
    )


class Situation(NamedTuple):
    table: Knowledge
    hand: int  # As a set, and without the wild cards, which belong to no suit.
    discard: int
    suit: int
    cards: int
    wilds: int
    attacked: bool  # By a debt, or by a skip that could be handed on.
    fewest_cards: int  # Of any opponent. The rest is about the next player.
    next_cards: int
    next_declined: Floats
    next_wish: Floats


@inlined
def _of_rank(cards: int, rank: int) -> int:
    return count(cards & rank_cards(rank))


@inlined
def _holds(now: Situation, suit: int, cards: int) -> int:
    return suit_length(now.hand & cards, suit)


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
def _wild_merit(now: Situation, rank: int) -> float:
    """Its many points must not stay in hand when somebody is about to go out."""
    danger = 2 if now.fewest_cards == 1 else 1 if now.fewest_cards == 2 else 0
    return now.table.merits[rank] + danger * now.table.wild_danger + 6 * (now.wilds > 1)


@inlined
def _card_merit(now: Situation, card: int) -> float:
    table, suit, rank = now.table, card // 8, card % 8
    if has(table.wilds, card):
        return _wild_merit(now, rank)
    followers, twins = suit_length(now.hand, suit) - 1, _of_rank(now.hand, rank) - 1
    merit = table.merits[rank] + _staying_power(now, followers)
    if has(table.repeats, card):  # It gives another turn, so have a use for that.
        goes_out = now.cards == 2 and followers + twins + now.wilds > 0
        return merit - 5 + 7 * (followers + twins > 0) + 10 * goes_out
    if has(table.sevens, card):  # Sevens are for stopping a short hand.
        merit += 13 * (now.next_cards <= 2) + 2 * (twins > 0) - 4 * (followers > 0)
    elif _holds(now, suit, table.sevens):  # Save the suit of a 7, to play on after it.
        merit -= 6
    if _holds(now, suit, table.repeats) and followers == 1:
        merit -= 8  # These two cards go in a single turn. Keep them together.
    return merit + _hindrance(now, suit, 3 - twins - _of_rank(now.discard, rank))


@inlined
def _wish_merit(now: Situation, suit: int) -> float:
    """Wish for a suit in which you have dear cards to shed, rather than weapons."""
    followers, weapons = suit_length(now.hand, suit), _holds(now, suit, now.table.weapons)
    return _staying_power(now, followers) + _hindrance(now, suit, 0) - 5 * weapons


@inlined
def _waiting_merit(now: Situation, action: int) -> float:
    """Waiting beats wasting a wild card, the more so if the next player is stuck on this suit."""
    if now.attacked:
        return -9
    stuck: int = 7 * (now.next_declined[now.suit] == 1)
    return stuck - (9 if action == PASS else 21 if now.cards <= 3 else 13)


@inlined
def _merit(now: Situation, action: int) -> float:
    if action < NUM_CARDS:
        return _card_merit(now, action)
    if action < DRAW:
        return _wish_merit(now, action - WISH_C)
    return _waiting_merit(now, action)


@inlined
def _situation(obs: Floats, table: Knowledge) -> Situation:
    players = table.players
    sizes, following = obs[_SIZES:], players - 1 if obs[_REVERSED] else 1
    hand, suit, fewest = as_set(obs, _HAND, NUM_CARDS), 0, sizes[1]
    for other in range(1, 4):
        suit = other if obs[_SUIT + other] else suit
        fewest = min(fewest, sizes[other]) if other < players else fewest
    return Situation(
        table,
        hand & ~table.wilds,
        as_set(obs, _DISCARD, NUM_CARDS) & ~table.wilds,
        suit,
        count(hand),
        count(hand & table.wilds),
        obs[_OWING] + obs[_SKIP_PENDING] > 0,
        int(fewest * NUM_CARDS),
        int(sizes[following] * NUM_CARDS),
        obs[_DECLINED + 4 * following :],
        obs[_LAST_WISH + 4 * following :],
    )


@inlined
def _best_action(now: Situation, legal: int) -> int:
    best, most = PASS, -np.inf
    while legal:
        action = count(~legal & (legal - 1))  # The lowest.
        merit = _merit(now, action)
        best, most = (action, merit) if merit > most else (best, most)
        legal &= legal - 1
    return best


@compiled
def _play(obs: Floats, masks: Masks, table: Knowledge, actions: Ints) -> None:
    for row in range(len(masks)):
        legal = legal_set(masks[row])
        actions[row] = routine_move(legal)
        if actions[row] == CHOICE:
            actions[row] = _best_action(_situation(obs[row], table), legal)


class ExpertPlayer(Player):
    """Knows which rank does what under `rules`, and what each costs."""

    capabilities = Capabilities(
        has_probabilities=True, follows_probabilities=True, plays_routine=True
    )

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self._table = _knowledge(rules)

    def act_on(self, query: Query) -> Ints:
        actions = np.empty(len(query.masks), np.int64)
        _play(query.observations, query.masks, self._table, actions)
        return actions


def first_expert(rules: Rules, seed: int) -> ExpertPlayer:
    """`expert-v1` takes every table for the standard one."""
    return ExpertPlayer(Rules(rules.num_players), seed)
