"""The two players that flip coins: `random`, and the fixed yardstick `greedy`."""

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    DRAW,
    NUM_ACTIONS,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    PASS,
    WISH_C,
    Rules,
    compiled,
    inlined,
)

from .protocol import Coins, Floats, Ints, Masks, checked_rows
from .routine import CHOICE, routine_action

JACK = 4
EVERY_ACTION = (1 << NUM_ACTIONS) - 1
PLAIN_CARDS = sum(1 << card for card in range(NUM_CARDS) if card % 8 != JACK)


@inlined
def _random_among(mask: Masks, wanted: int, coin: float) -> int:
    """A uniformly random legal action from a bit set, or `CHOICE` if it has none."""
    options = 0
    for action in range(NUM_ACTIONS):
        options += (mask[action] != 0) & (wanted >> action)
    skip = int(coin * options)
    for action in range(NUM_ACTIONS if options else 0):
        skip -= (mask[action] != 0) & (wanted >> action)
        if skip < 0:
            return action
    return CHOICE


@inlined
def of_suit(cards: Floats, suit: int) -> int:
    """How many of these cards have that suit. Jacks do not count, since they fit anywhere."""
    return int(cards[8 * suit : 8 * suit + 8].sum() - cards[8 * suit + JACK])


@inlined
def _longest_suit(hand: Floats) -> int:
    best, most = 0, -1
    for suit in range(4):
        length = of_suit(hand, suit)
        if length > most:
            best, most = suit, length
    return best


@inlined
def _greedy_choice(hand: Floats, mask: Masks, coin: float) -> int:
    if mask[WISH_C]:
        return WISH_C + _longest_suit(hand)
    card = _random_among(mask, PLAIN_CARDS, coin)
    if card != CHOICE:
        return card
    for jack in range(JACK, NUM_CARDS, 8):
        if mask[jack]:
            return jack
    return DRAW if mask[DRAW] else PASS


@compiled
def _play_greedily(seen: Floats, masks: Masks, hand_at: int, coins: Coins, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = routine_action(masks[row])
        if actions[row] == CHOICE:
            actions[row] = _greedy_choice(seen[row, hand_at:], masks[row], coins[row])


@compiled
def _play_randomly(masks: Masks, coins: Coins, actions: Ints) -> None:
    for row in range(len(masks)):
        action = _random_among(masks[row], EVERY_ACTION, coins[row])
        actions[row] = PASS if action == CHOICE else action


class Seeded:
    """A player with a generator of its own."""

    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)


class RandomPlayer(Seeded):
    """Uniform over the legal actions."""

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        return self.act_with_coins(seen, masks, self._generator.random(len(masks)))

    def act_with_coins(self, seen: Floats, masks: Masks, coins: Coins) -> Ints:
        """`act` on checked rows, with chance that evaluation can repeat for each match."""
        actions = np.empty(len(masks), np.int64)
        _play_randomly(masks, coins, actions)
        return actions


class GreedyPlayer(Seeded):
    """Plays any card that fits and keeps its Jacks for last. Its play never changes."""

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        return self.act_with_coins(seen, masks, self._generator.random(len(masks)))

    def act_with_coins(self, seen: Floats, masks: Masks, coins: Coins) -> Ints:
        actions = np.empty(len(masks), np.int64)
        _play_greedily(seen, masks, OBSERVATION_FIELDS["hand"].start, coins, actions)
        return actions
