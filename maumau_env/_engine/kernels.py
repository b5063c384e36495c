"""The functions that Python calls. They trust every index, shape and type."""

import numpy as np

from .._util.jit import Direct, compiled, inlined
from ..observation import OBSERVATION_SIZE
from .history import emit_events
from .intrinsics import prefetch
from .legal import allows
from .moves import apply, begin_match, pay, prepare_match
from .observe import (
    prefetch_observation,
    stream_observation,
    write_hidden,
    write_mask,
    write_observation,
)
from .rng import SLOT, derive
from .state import NONE, Events, Floats, Ints, Mask, Seeds, State, States

ROUND_ENDED = -2
FRESH_ROWS = 3000  # A new array of more observations is in no cache, and would only flush it.


# One game: the only row of `states`


@compiled
def start_one(states: States, seeds: Seeds, dealer: int, deck: Ints) -> None:
    """Start a match. `NONE` and an empty deck leave the dealer and the deck to the seed."""
    state = states[0]
    prepare_match(state, seeds[0])
    if dealer != NONE:
        state.dealer = dealer
    for place, card in enumerate(deck):
        state.stock[len(deck) - 1 - place] = card
    begin_match(state)


@Direct
def step_one(states: States, action: int) -> int:
    """The seat that moves next; or `NONE` if the action is illegal, or else `ROUND_ENDED`."""
    state: State = states[0]
    if not allows(state.legal, action):
        return NONE
    return ROUND_ENDED if apply(state, action) else state.mover


@compiled
def pay_one(states: States, by_points: bool, rewards: Floats) -> None:
    pay(states[0], by_points, rewards)


@Direct
def observe_one(states: States, seat: int, out: Floats) -> None:
    write_observation(states[0], seat, out)


@Direct
def mask_one(states: States, out: Mask) -> None:
    write_mask(states[0].legal, out)


@Direct
def observe_with_mask(states: States, seat: int, out: Floats, mask: Mask) -> None:
    write_observation(states[0], seat, out)
    write_mask(states[0].legal if seat == states[0].mover else 0, mask)


@compiled
def replay_events(states: States, actions: Ints, recalls: Events) -> None:
    """Take these actions, and tell each seat of them."""
    for action in actions:
        if allows(states[0].legal, action):  # Two threads may have jumbled a game's history.
            apply(states[0], action)
            emit_events(states[0], recalls)


# Many games


@inlined
def fetch_ahead(states: States, rows: Ints, index: int) -> None:
    """Where the rows lie scattered, the processor cannot guess which state comes next."""
    prefetch(states, rows[min(index + 4, len(rows) - 1)])


@compiled
def slot_seeds(seed: np.uint64, out: Seeds) -> None:
    for row in range(len(out)):
        out[row] = derive(seed, SLOT, row)


@compiled
def start(states: States, rows: Ints, seeds: Seeds) -> None:
    for index, row in enumerate(rows):
        prepare_match(states[row], seeds[index])
        begin_match(states[row])


@compiled
def emit_rows(states: States, rows: Ints, recalls: Events) -> None:
    """Tell each seat of the last step or deal in those rows."""
    for row in rows:
        emit_events(states[row], recalls[row])


@compiled
def observe(states: States, rows: Ints, seats: Ints, out: Floats, scratch: Floats) -> None:
    """Observations, or full states if `out` is wide enough for them."""
    streams = len(rows) > FRESH_ROWS and out.shape[1] == OBSERVATION_SIZE
    for index, row in enumerate(rows):
        fetch_ahead(states, rows, index)
        if not streams:
            prefetch_observation(out[min(index + 1, len(rows) - 1)])
        write_observation(states[row], seats[index], scratch if streams else out[index])
        if streams:
            stream_observation(scratch, out[index])
        elif out.shape[1] > OBSERVATION_SIZE:
            write_hidden(states[row], seats[index], out[index])
