"""A state as one seat sees it, in the layout of `maumau_env.observation`."""

from collections import namedtuple
from typing import Any

import numpy as np

from .._util.jit import inlined
from ..cards import CATCH, MAU, MAU_MAU, NUM_CARDS
from ..observation import (
    CARD_SCALE,
    DEBT_SCALE,
    OBSERVATION_SIZE,
    OVERSHOOT_SCALE,
    SPARE_INDICES,
    STATE_FIELDS,
    STATE_SIZE,
)
from ..rules import MAX_PLAYERS
from .bitsets import ActionSet, CardSet, count, has, only, rank, suit
from .intrinsics import CACHE_LINE, prefetch, stream_line, write_flags
from .state import DRAWN, OVER, Floats, Mask, State

# Where each field starts. Numba reads a named tuple as constants.
Offsets = namedtuple("Offsets", [*STATE_FIELDS, *SPARE_INDICES])  # type: ignore[misc]
AT: Any = Offsets(*(field.start for field in STATE_FIELDS.values()), *SPARE_INDICES.values())
_SHARES = (np.arange(128) / np.arange(128).clip(1)[:, np.newaxis]).astype(np.float32)


@inlined
def share(part: int, whole: int) -> np.float32:
    """`part / max(whole, 1)`, of counts below 128. Dividing would take a tenth of a step."""
    return _SHARES[whole & 127, part & 127]  # type: ignore[no-any-return]


@inlined
def counted_from(state: State, observer: int, seat: int) -> int:
    """How many places to the observer's left a seat is."""
    place = seat - observer + state.num_players * (seat < observer)
    return place & 3  # Shows the compiler that no index made of it counts from the end.


@inlined
def seat_at(state: State, observer: int, place: int) -> int:
    """The seat that many places to the observer's left."""
    seat = observer + place
    return (seat - state.num_players * (seat >= state.num_players)) & 3


@inlined
def prefetch_observation(out: Floats) -> None:
    for index in range(0, OBSERVATION_SIZE, CACHE_LINE // 4):
        prefetch(out, index)


@inlined
def stream_observation(scratch: Floats, out: Floats) -> None:
    for index in range(0, OBSERVATION_SIZE, CACHE_LINE // 4):
        stream_line(out, index, scratch)


@inlined
def write_flag(flag: int, out: Floats, index: int) -> None:
    write_flags(out, index, 1, flag)


@inlined
def write_choice(chosen: int, out: Floats, start: int) -> None:
    """One of four flags, or none of them for `NONE`."""
    write_flags(out, start, 4, only(chosen + 1) >> 1)


@inlined
def write_cards(cards: CardSet, out: Floats, start: int) -> None:
    write_flags(out, start, NUM_CARDS, cards)


@inlined
def write_table(state: State, observer: int, out: Floats) -> None:
    write_cards(state.discarded, out, AT.discard)
    write_cards(state.held, out, AT.held)
    write_cards(only(state.top), out, AT.top_card)
    write_choice(state.suit, out, AT.suit)
    out[AT.dealer + counted_from(state, observer, state.dealer)] = 1
    write_flag(state.direction < 0, out, AT.reversed)
    write_flag(state.debt > 0, out, AT.owing)
    out[AT.debt] = share(state.debt, DEBT_SCALE)
    out[AT.stock_size] = share(state.stock_size, CARD_SCALE)
    out[AT.turn] = np.float32(state.turn) / np.float32(state.max_round_turns)
    out[AT.run_outs] = share(state.run_outs, state.free_stocks)
    write_flag(state.endgame, out, AT.endgame)
    out[AT.redeals] = share(state.redeals, state.max_redeals)
    if state.phase == OVER:
        overshoot = state.scores[state.round_winner] - state.target_score
        out[AT.overshoot] = overshoot / OVERSHOOT_SCALE
    else:
        out[AT.phase + state.phase] = 1
        write_flag(state.skip_pending, out, AT.skip_pending)
        out[AT.mover + counted_from(state, observer, state.mover)] = 1
        out[AT.turn_owner + counted_from(state, observer, state.owner)] = 1


@inlined
def write_seat(state: State, seat: int, place: int, out: Floats) -> None:
    """What everybody knows of a seat, which is `place` seats to the observer's left."""
    size = count(state.hands[seat])
    out[AT.seats + place] = 1
    out[AT.hand_sizes + place] = share(size, CARD_SCALE)
    write_flag(state.calls[seat] == MAU, out, AT.mau + place)
    write_flag(state.calls[seat] == MAU_MAU, out, AT.mau_mau + place)
    score = min(state.scores[seat], state.target_score)
    out[AT.scores + place] = np.float32(score) / np.float32(state.target_score)
    write_flags(out, AT.short_hands + 3 * place, 3, only(size) >> 1)
    write_choice(state.last_wish[seat], out, AT.last_wish + 4 * place)
    write_choice(state.last_suit[seat], out, AT.last_suit + 4 * place)
    for which in range(4):
        out[AT.declined_suits + 4 * place + which] = share(state.declined_suits[seat, which], size)


@inlined
def write_observation(state: State, observer: int, out: Floats) -> None:
    for index in range(AT.suit, AT.held):  # Sets of cards are written whole, and need no clearing.
        out[index] = 0
    for index in range(AT.declined_suits, OBSERVATION_SIZE):
        out[index] = 0
    write_table(state, observer, out)
    for place in range(MAX_PLAYERS):  # Unrolled, so that a seat's fields lie at fixed indices.
        if place < state.num_players:
            write_seat(state, seat_at(state, observer, place), place, out)
    # The only secrets in an observation:
    write_cards(state.hands[observer], out, AT.hand)
    drew = (state.phase == DRAWN) & (state.mover == observer)
    write_flag(drew, out, AT.drawn_suit + suit(state.drawn))
    write_flag(drew, out, AT.drawn_rank + rank(state.drawn))


@inlined
def write_hidden(state: State, observer: int, out: Floats) -> None:
    """The part of the full state that follows the observation."""
    for index in range(OBSERVATION_SIZE, STATE_SIZE):
        out[index] = 0
    for place in range(1, state.num_players):
        hand = state.hands[seat_at(state, observer, place)]
        write_cards(hand, out, AT.other_hands + NUM_CARDS * (place - 1))
    for depth in range(state.stock_size):
        out[AT.stock + state.stock[state.stock_size - 1 - depth]] = 1 - depth / CARD_SCALE
    if state.phase == DRAWN:
        out[AT.drawn_card + state.drawn] = 1


@inlined
def write_mask(actions: ActionSet, out: Mask) -> None:
    write_flags(out, 0, NUM_CARDS, actions)
    write_flags(out, NUM_CARDS, 8, actions >> NUM_CARDS)
    out[CATCH] = has(actions, CATCH)
