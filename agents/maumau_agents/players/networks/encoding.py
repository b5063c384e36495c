"""What a network sees: the mask and chosen fields, with the suits in one canonical order.

All four suits are alike, so relabelling them spares a network 23 of every 24 positions. Suits
that a smaller deck lacks hold no card, so they sort last and keep their names.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import (
    MAX_PLAYERS,
    NUM_ACTIONS,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    PASS,
    SPARE_INDICES,
    STATE_FIELDS,
    STATE_SIZE,
    WISH_C,
    Rules,
    compiled,
    inlined,
    relabel_suits,
)
from maumau_env._engine.bitsets import as_set, count

from ..agent import Floats, Histories, Ints, Masks, checked_rows

NUM_CHOICES = PASS + 1  # Calls and catches are made by rule, so a network has no output for them.

# The fields that a network may read, each as (seats, suits, values). A 1 means "not by that".
SHAPES = {
    **dict.fromkeys(("hand", "top_card", "discard", "held"), (1, 4, 8)),
    **dict.fromkeys(("suit", "drawn_suit"), (1, 4, 1)),
    **dict.fromkeys(("declined_suits", "last_wish", "last_suit"), (4, 4, 1)),
    **dict.fromkeys(("dealer", "mau", "mau_mau", "hand_sizes", "scores"), (4, 1, 1)),
    **dict.fromkeys(("reversed", "owing", "debt", "stock_size", "turn"), (1, 1, 1)),
    "short_hands": (4, 1, 3),
    "drawn_rank": (1, 1, 8),
    "phase": (1, 1, 5),
}
# The values of `spare` are read by name too, each at the tables where this rule can set it.
_SPARE_RULES = {
    "skip_pending": "counter_skip",
    "run_outs": "free_stocks",
    "endgame": "free_stocks",
    "redeals": "max_redeals",
}
_SHAPES = SHAPES | dict.fromkeys(_SPARE_RULES, (1, 1, 1))
_STARTS = {name: field.start for name, field in STATE_FIELDS.items()} | dict(SPARE_INDICES)
_HIDDEN_SHAPE = (3, 4, 8)
_SCALES = {"hand_sizes": 6, "debt": 16, "turn": 4}  # These rarely come near 1 by themselves.

# Every order of the suits; the real card and the real action behind each relabelled one.
_ORDERS = np.array(list(permutations(range(4))))
REAL_CARDS = np.arange(NUM_CARDS).reshape(4, 8)[_ORDERS].reshape(len(_ORDERS), NUM_CARDS)
REAL_ACTIONS = np.hstack([REAL_CARDS, WISH_C + _ORDERS, np.tile([PASS - 1, PASS], (24, 1))])
NEW_SUITS = np.argsort(_ORDERS)  # What each real suit is called in that order.

_SUIT, _HAND, _DISCARD = (_STARTS[name] for name in ("suit", "hand", "discard"))


def fields_for(rules: Rules) -> tuple[str, ...]:
    """The fields that a new network reads at this table."""
    return (*SHAPES, *(name for name, rule in _SPARE_RULES.items() if getattr(rules, rule)))


@inlined
def _suit_key(suit: int, in_force: int, hand: int, discard: int) -> int:
    """The suit in force comes first, then the longer in hand; the cards themselves break ties."""
    held, played = hand >> 8 * suit & 0xFF, discard >> 8 * suit & 0xFF
    return 4 * ((in_force >> suit & 1) << 20 | count(held) << 16 | held << 8 | played) - suit


def suit_key_weights() -> Floats:
    """What each flag of an observation adds to each suit's key, for a graph that has no bits."""
    weights = np.zeros((OBSERVATION_SIZE, 4), np.float32)
    for card in range(NUM_CARDS):
        suit = card // 8
        weights[_SUIT + suit, suit] = _suit_key(suit, 1 << suit, 0, 0) + suit
        weights[_HAND + card, suit] = _suit_key(suit, 0, 1 << card, 0) + suit
        weights[_DISCARD + card, suit] = _suit_key(suit, 0, 0, 1 << card) + suit
    return weights


@inlined
def _order(obs: Floats) -> int:
    """The row of `_ORDERS` that sorts the suits, by its Lehmer code."""
    sets = as_set(obs, _SUIT, 4), as_set(obs, _HAND, NUM_CARDS), as_set(obs, _DISCARD, NUM_CARDS)
    keys = _suit_key(0, *sets), _suit_key(1, *sets), _suit_key(2, *sets), _suit_key(3, *sets)
    order = 0
    for suit in range(1, 4):
        place = overtaken = 0
        for other in range(4):
            place += keys[other] > keys[suit]
            overtaken += (other < suit) & (keys[other] < keys[suit])
        order += overtaken * (6, 2, 1, 0)[place]
    return order


@compiled
def _encode(
    obs: Floats,
    masks: Masks,
    sources: NDArray[np.uint16],
    scales: Floats,
    features: Floats,
    orders: Ints,
) -> None:
    for row in range(len(obs)):
        values, mask, out = obs[row], masks[row], features[row]
        orders[row] = order = _order(values)
        source = sources[order]
        for choice in range(NUM_CHOICES):
            out[choice] = mask[source[choice]] != 0
        # An unsigned index spares the test for one that counts from the end.
        for index in range(np.uint64(NUM_CHOICES), np.uint64(len(out))):
            out[index] = values[source[index]] * scales[index]


class Encoding:
    """Features are the mask, then `fields`, and for a full state also the other hands."""

    def __init__(self, num_players: int, fields: Sequence[str]) -> None:
        for name in fields:
            if name not in _SHAPES:
                raise ValueError(f"{name!r} is none of the fields {', '.join(_SHAPES)}.")
        self.fields = tuple(fields)
        parts = [REAL_ACTIONS, *(_sources(name, _SHAPES[name], num_players) for name in fields)]
        parts.append(_sources("other_hands", _HIDDEN_SHAPE, num_players - 1))
        scales = [_SCALES.get(name, 1) for name in ("mask", *fields, "other_hands")]
        self._lay_out(parts, scales)
        self.size -= parts[-1].shape[1]

    def _lay_out(self, parts: Sequence[Ints], scales: Sequence[int]) -> None:
        self._sources = np.ascontiguousarray(np.hstack(parts), np.uint16)
        self._scales = np.repeat(np.array(scales, np.float32), [part.shape[1] for part in parts])
        self.size: int = len(self._scales)
        self.full_size = self.size

    @property
    def positions(self) -> NDArray[np.uint16]:
        """For each feature after the mask, its index in a state whose suits keep their names."""
        return self._sources[0, NUM_CHOICES:]

    @property
    def layout(self) -> tuple[Ints, Floats]:
        """Each feature's index in the mask or the observation, by order of the suits; its scale."""
        return self._sources[:, : self.size].astype(np.int64), self._scales[: self.size]

    def __call__(self, obs: Floats, masks: Masks) -> tuple[Floats, Ints]:
        """The features of checked observations or states, and each row's order of the suits."""
        width = self.full_size if obs.shape[1] == STATE_SIZE else self.size
        features, orders = np.empty((len(obs), width), np.float32), np.empty(len(obs), np.int64)
        _encode(obs, masks, self._sources, self._scales, features, orders)
        return features, orders


class WholeEncoding(Encoding):
    """For a user's network: the mask, then the observation in its own layout and scale.

    A field that could be among `fields`, and is not, reads as zeros.
    """

    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = tuple(fields)
        parts = [
            _sources(name, SHAPES.get(name, (1, 1, span.stop - span.start)), MAX_PLAYERS)
            for name, span in OBSERVATION_FIELDS.items()
        ]
        self._lay_out([REAL_ACTIONS, *parts], [1] * (1 + len(parts)))
        for name in _SHAPES.keys() - fields:
            self._scales[NUM_CHOICES + _STARTS[name] :][: np.prod(_SHAPES[name])] = 0

    def rows(self, obs: Floats, masks: Masks, histories: Histories | None) -> tuple[Floats, Ints]:
        """As a call, but each row ends with its history, in the same order of the suits."""
        features, orders = self(obs, masks)
        if histories is not None and histories.size:
            features = np.hstack([features, relabel_suits(histories, NEW_SUITS[orders])])
        return features, orders


def canonicalize(observations: ArrayLike, masks: ArrayLike) -> tuple[Floats, Masks, Ints]:
    """Relabel the suits into the one order that our learners use, since all four are alike.

    Args:
        observations: Of shape (rows, 256).
        masks: Of shape (rows, 41).

    Returns:
        The relabelled observations and masks, and the way back: `actions[row, relabelled_action]`
        is the action to play.

    Examples:
        >>> batch = Batch(num_games=8, seed=0)
        >>> observations, masks, actions = canonicalize(batch.observations, batch.action_masks)
        >>> _ = batch.step(actions[range(8), masks.argmax(axis=1)])
    """
    observations, masks = checked_rows(observations, masks)
    features, orders = _WHOLE(observations, masks)
    calls = np.tile(np.arange(NUM_CHOICES, NUM_ACTIONS), (len(orders), 1))
    actions = np.hstack([REAL_ACTIONS[orders], calls])
    return features[:, NUM_CHOICES:].copy(), np.take_along_axis(masks, actions, axis=1), actions


def _sources(name: str, shape: tuple[int, int, int], seats: int) -> Ints:
    """For each order of the suits, the positions in a state that this field is read from."""
    positions = _STARTS[name] + np.arange(np.prod(shape)).reshape(shape)[:seats]
    return np.array(
        [(positions[:, order] if shape[1] > 1 else positions).ravel() for order in _ORDERS]
    )


_WHOLE = WholeEncoding(tuple(_SHAPES))
