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
    inlined,
)
from maumau_env._engine.bitsets import (
    as_set,
    count,
    has,
    nth,
    only,
    rank_cards,
    routine_move,
    suit_cards,
)

from ..agent import Floats, Ints, Masks, Probabilities, Uniforms, checked_rows
from ..player import CHOICE, Player, legal_set

_ALL_CARDS = (1 << NUM_CARDS) - 1
_HAND = OBSERVATION_FIELDS["hand"].start


def cards_with(rules: Rules, *powers: str) -> int:
    """The set of the cards that have any of these powers at this table."""
    return sum(rank_cards(rank) for rank in range(8) if rules.power_of(rank) in powers)


@inlined
def suit_length(cards: int, suit: int) -> int:
    return count(cards & suit_cards(suit))


@inlined
def _longest_suit(cards: int) -> int:
    best = 0
    for suit in range(1, 4):
        best = suit if suit_length(cards, suit) > suit_length(cards, best) else best
    return best


@inlined
def _greedy_choice(seen: Floats, legal: int, wilds: int) -> int:
    if has(legal, WISH_C):
        return only(WISH_C + _longest_suit(as_set(seen, _HAND, NUM_CARDS) & ~wilds))
    plain, others = legal & _ALL_CARDS & ~wilds, legal & (wilds | only(DRAW)) | only(PASS)
    return plain if plain else others & -others  # The lowest of them.


@compiled
def _greedy_options(seen: Floats, masks: Masks, rows: Ints, wilds: int, options: Ints) -> None:
    for index, row in enumerate(rows):
        legal = legal_set(masks[row])
        routine, choice = routine_move(legal), _greedy_choice(seen[row], legal, wilds)
        options[index] = choice if routine == CHOICE else only(routine)


@compiled
def _legal_options(masks: Masks, rows: Ints, options: Ints) -> None:
    for index, row in enumerate(rows):
        options[index] = legal_set(masks[row])


@compiled
def _pick(options: Ints, uniforms: Uniforms) -> None:
    """Replace each set by one of its members."""
    for row in range(len(options)):
        options[row] = nth(options[row], int(uniforms[row] * count(options[row])))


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
