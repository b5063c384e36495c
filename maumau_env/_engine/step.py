"""What a batch does at every step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._util.jit import Direct, compiled, inlined
from ..cards import PASS
from .bitsets import count, nth
from .history import copy_events, emit_events
from .legal import allows
from .moves import apply, begin_match, pay, prepare_match
from .observe import prefetch_observation, stream_observation, write_mask, write_observation
from .rng import NEXT_MATCH, RANDOM_ACTION, below, derive
from .state import NONE, OVER, Events, Floats, Ints, Mask, States

WAIT = -1  # In place of an action, for a game that does not move.
CACHED_ROWS = 24_000  # More observations than these outgrow a processor's cache.


class BatchBuffers(NamedTuple):
    """A batch's arrays. They never move, so that threads can keep them from step to step."""

    states: States
    legal: Ints  # The states' own, side by side, to be read without the rest.
    renew: bool
    by_points: bool
    rng: NDArray[np.uint64]  # For random actions: a seed, and how often it has been used.
    actions: NDArray[np.int8]  # Narrow, since what passes between threads costs time.
    observations: Floats
    scratch: Floats  # For each chunk: one observation, on its way past the cache.
    masks: Mask
    rewards: Floats
    winners: NDArray[np.int8]
    round_winners: NDArray[np.int8]
    round_ended: NDArray[np.bool_]
    recalls: Events  # By game and seat. Without a history, no seat has room for any.
    histories: Events


@compiled
def write_outputs(buffers: BatchBuffers, rows: Ints, observe: bool) -> None:
    """Bring the arrays up to date with these rows' states; the observations only if asked."""
    for row in rows:
        write_legal(buffers, row)
        if observe:
            write_mover(buffers, row, buffers.observations[row])


@inlined
def write_legal(buffers: BatchBuffers, row: int) -> None:
    buffers.legal[row] = buffers.states[row].legal
    write_mask(buffers.states[row].legal, buffers.masks[row])


@inlined
def write_mover(buffers: BatchBuffers, row: int, observation: Floats) -> None:
    state = buffers.states[row]
    write_observation(state, state.mover, observation)
    if buffers.histories.shape[1]:
        copy_events(buffers.recalls[row, state.mover], buffers.histories[row])


@inlined
def emit_to_seats(buffers: BatchBuffers, row: int) -> None:
    if buffers.histories.shape[1]:
        emit_events(buffers.states[row], buffers.recalls[row])


@compiled
def follow_seeds(seeds: NDArray[np.uint64]) -> None:
    """Replace each seed by that of the next match in its slot."""
    for row in range(len(seeds)):
        seeds[row] = derive(seeds[row], NEXT_MATCH, 0)


@Direct
def accept_actions(
    actions: Ints,
    active: NDArray[np.bool_],
    legal: Ints,
    out: NDArray[np.int8],
) -> int:
    """Note the actions of the games that move. Returns the first illegal one's row, or `NONE`."""
    first_illegal = len(out)
    for row in range(len(out)):  # Without a branch, so that it runs on many rows at once.
        moves = active[row] & (legal[row] != 0)
        out[row] = actions[row] if moves else WAIT
        wrong = moves & (not allows(legal[row], actions[row]))
        first_illegal = min(first_illegal, row if wrong else len(out))
    return NONE if first_illegal == len(out) else first_illegal


@Direct
def choose_randomly(legal: Ints, seed: np.uint64, draws: int, actions: Ints) -> None:
    stream = derive(seed, RANDOM_ACTION, draws)
    for row in range(len(legal)):
        action = nth(legal[row], below(derive(stream, RANDOM_ACTION, row), count(legal[row])))
        actions[row] = action if legal[row] else PASS


@inlined
def step(buffers: BatchBuffers, chunk: int) -> None:
    """Take the accepted actions, in one chunk of the rows."""
    rows, chunks, scratch = len(buffers.states), len(buffers.scratch), buffers.scratch[chunk]
    cached = rows <= CACHED_ROWS
    for row in range(rows * chunk // chunks, rows * (chunk + 1) // chunks):
        state, observation = buffers.states[row], buffers.observations[row]
        if buffers.round_ended[row]:  # Rarely, so the threads seldom write these arrays.
            buffers.round_ended[row] = False
            buffers.winners[row] = buffers.round_winners[row] = NONE
            buffers.rewards[row] = 0
        if buffers.actions[row] == WAIT:
            continue
        if cached:
            prefetch_observation(observation)  # It arrives while the rules are at work.
        if apply(state, buffers.actions[row]):
            buffers.round_ended[row], buffers.round_winners[row] = True, state.round_winner
            pay(state, buffers.by_points, buffers.rewards[row])
            if state.phase == OVER:
                buffers.winners[row] = state.round_winner
                if buffers.renew:
                    prepare_match(state, derive(state.seed, NEXT_MATCH, 0))
                    begin_match(state)
        emit_to_seats(buffers, row)
        write_mover(buffers, row, observation if cached else scratch)
        write_legal(buffers, row)
        if not cached:
            stream_observation(scratch, observation)
