"""The two players that pick evenly among some actions: `random`, and the yardstick `greedy`."""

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
    count_bits,
    inlined,
    nth_bit,
)

from ..agent import Floats, Ints, Masks, Probabilities, Uniforms, checked_rows
from ..bitsets import ALL_CARDS, as_set, cards_with, lowest, suit_length
from ..player import Player
from ..routine import CHOICE, routine_action

_HAND = OBSERVATION_FIELDS["hand"].start


@inlined
def _longest_suit(cards: int) -> int:
    best = 0
    for suit in range(1, 4):
        best = suit if suit_length(cards, suit) > suit_length(cards, best) else best
    return best


@inlined
def _greedy_choice(seen: Floats, legal: int, wilds: int) -> int:
    if legal & 1 << WISH_C:
        return 1 << WISH_C + _longest_suit(as_set(seen, _HAND, NUM_CARDS) & ~wilds)
    plain = legal & ALL_CARDS & ~wilds
    return plain if plain else lowest(legal & (wilds | 1 << DRAW) | 1 << PASS)


@compiled
def _greedy_options(seen: Floats, masks: Masks, rows: Ints, wilds: int, options: Ints) -> None:
    for index, row in enumerate(rows):
        routine, legal = routine_action(masks[row]), as_set(masks[row], 0, NUM_ACTIONS)
        choice = _greedy_choice(seen[row], legal, wilds)
        options[index] = choice if routine == CHOICE else 1 << routine


@compiled
def _legal_options(masks: Masks, rows: Ints, options: Ints) -> None:
    for index, row in enumerate(rows):
        options[index] = as_set(masks[row], 0, NUM_ACTIONS) or 1 << PASS


@compiled
def _pick(options: Ints, uniforms: Uniforms) -> None:
    """Replace each set by one of its members."""
    for row in range(len(options)):
        options[row] = nth_bit(options[row], int(uniforms[row] * count_bits(options[row])))


class EvenPlayer(Player):
    """Takes each of its options with the same chance."""

    def _fill_options(self, seen: Floats, masks: Masks, rows: Ints, options: Ints) -> None:
        """Write a set of actions for each of `rows`."""
        raise NotImplementedError

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        options = np.empty(len(rows), np.int64)
        self._fill_options(seen, masks, rows, options)
        _pick(options, self._rng.random(len(rows)) if uniforms is None else uniforms)
        return options

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> Probabilities:
        seen, masks = checked_rows(observations, action_masks)
        options = np.empty(len(masks), np.int64)
        self._fill_options(seen, masks, np.arange(len(masks)), options)
        flags = (options[:, np.newaxis] >> np.arange(NUM_ACTIONS)) & 1
        return np.asarray(flags / flags.sum(axis=1, keepdims=True))


class RandomPlayer(EvenPlayer):
    """Uniform over the legal actions."""

    def _fill_options(self, seen: Floats, masks: Masks, rows: Ints, options: Ints) -> None:
        _legal_options(masks, rows, options)


class GreedyPlayer(EvenPlayer):
    """Plays any card that fits and keeps its wild cards for last. Its play never changes."""

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.use_rules(rules)

    def use_rules(self, rules: Rules) -> None:
        self.rules, self._wilds = rules, cards_with(rules, "wild")

    def _fill_options(self, seen: Floats, masks: Masks, rows: Ints, options: Ints) -> None:
        _greedy_options(seen, masks, rows, self._wilds, options)
