"""The two players that pick evenly among some actions: `random`, and the yardstick `greedy`."""

import numpy as np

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

from ..agent import Floats, Ints, Masks, Probabilities, Uniforms
from ..player import CHOICE, Capabilities, Player, Query, legal_set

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
def _greedy_choice(obs: Floats, legal: int, wilds: int) -> int:
    if has(legal, WISH_C):
        return only(WISH_C + _longest_suit(as_set(obs, _HAND, NUM_CARDS) & ~wilds))
    plain, others = legal & _ALL_CARDS & ~wilds, legal & (wilds | only(DRAW)) | only(PASS)
    return plain if plain else others & -others  # The lowest of them.


@compiled
def _greedy_options(obs: Floats, masks: Masks, wilds: int, options: Ints) -> None:
    for row in range(len(masks)):
        legal = legal_set(masks[row])
        routine, choice = routine_move(legal), _greedy_choice(obs[row], legal, wilds)
        options[row] = choice if routine == CHOICE else only(routine)


@compiled
def _legal_options(masks: Masks, options: Ints) -> None:
    for row in range(len(masks)):
        options[row] = legal_set(masks[row])


@compiled
def _pick(options: Ints, uniforms: Uniforms) -> None:
    """Replace each set by one of its members."""
    for row in range(len(options)):
        options[row] = nth(options[row], int(uniforms[row] * count(options[row])))


class RandomPlayer(Player):
    """Takes each legal action with the same chance."""

    capabilities = Capabilities(has_probabilities=True, follows_probabilities=True, hand_only=True)

    def _options(self, query: Query) -> Ints:
        """A set of actions for each row."""
        options = np.empty(len(query.masks), np.int64)
        _legal_options(query.masks, options)
        return options

    def act_on(self, query: Query) -> Ints:
        options = self._options(query)
        _pick(options, self._rng.random(len(options)) if query.uniforms is None else query.uniforms)
        return options

    def probabilities_of(self, query: Query) -> Probabilities:
        flags = (self._options(query)[:, np.newaxis] >> np.arange(NUM_ACTIONS)) & 1
        return np.asarray(flags / flags.sum(axis=1, keepdims=True))


class GreedyPlayer(RandomPlayer):
    """Plays any card that fits and keeps its wild cards for last. Its play never changes."""

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.use_rules(rules)

    def use_rules(self, rules: Rules) -> None:
        self.rules, self._wilds = rules, cards_with(rules, "wild")

    def _options(self, query: Query) -> Ints:
        options = np.empty(len(query.masks), np.int64)
        _greedy_options(query.observations, query.masks, self._wilds, options)
        return options
