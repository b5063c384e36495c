"""Plays games on through the moves that need no choice, and lines up the choices that remain.

A game's place in the line is one number: its wave, and below that the agent who must choose.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._util.jit import Direct, compiled, inlined
from ..cards import NUM_CARDS
from .bitsets import ActionSet, only_move, routine_move
from .kernels import fetch_ahead
from .legal import allows
from .moves import apply, pay
from .observe import prefetch_observation, write_cards, write_mask, write_observation
from .state import NONE, OVER, Floats, Ints, Mask, Seeds, State, States
from .step import BatchBuffers, emit_to_seats, write_legal

CALLER = -1  # In place of an agent's index.
SKIPS = ("nothing", "forced", "routine")  # Which of a seat's moves are made by rule.
NOTHING, FORCED, ROUTINE = range(len(SKIPS))

WAVE = 1 << 12
BY_RULE = WAVE - 1  # Stands in line like an agent, for moves that a short stride has left over.
RENEWING, WAITING, STOPPED = range(1 << 62, (1 << 62) + 3)  # Places behind every wave.
ROUND = 1 << 32


class DispatchState(NamedTuple):
    """What is kept of each game, beside its state."""

    one_round: bool
    lockstep: bool
    skips: NDArray[np.int8]  # By agent, and last the caller's.
    seating: Ints
    places: Ints
    due: Ints  # The move that the rule makes next, or `NONE`.
    clocks: Ints  # `ROUND` for each round that has ended, and 1 for each move since.
    lengths: Ints  # Of `moves`, which has no columns unless it is wanted.
    moves: NDArray[np.int8]
    rewards: Floats
    winners: Ints
    round_winners: Ints
    round_points: Ints
    round_ended: NDArray[np.bool_]
    endgame_rounds: Ints
    blocked_rounds: Ints


@inlined
def by_rule(legal: ActionSet, skip: int) -> int:
    return NONE if skip == NOTHING else routine_move(legal) if skip == ROUTINE else only_move(legal)


@inlined
def line_up(buffers: BatchBuffers, loop: DispatchState, row: int, wave: int) -> None:
    state = buffers.states[row]
    agent = loop.seating[row, state.mover]
    loop.due[row] = by_rule(state.legal, loop.skips[agent])
    if state.phase == OVER:
        loop.places[row] = RENEWING if buffers.renew else STOPPED
    elif loop.due[row] != NONE:
        loop.places[row] = wave * WAVE + BY_RULE
    else:
        loop.places[row] = WAITING if agent == CALLER else wave * WAVE + agent


@compiled
def enter(buffers: BatchBuffers, loop: DispatchState, rows: Ints) -> None:
    """These rows hold matches that are new to the loop."""
    for row in rows:
        loop.clocks[row] = loop.lengths[row] = 0
        loop.endgame_rounds[row] = loop.blocked_rounds[row] = 0
        if not buffers.renew:  # Renewal comes in mid-step, before the rewards are paid out.
            loop.rewards[row] = 0
        line_up(buffers, loop, row, 0)


@inlined
def record_round(buffers: BatchBuffers, loop: DispatchState, row: int) -> None:
    state: State = buffers.states[row]
    paid, winner = buffers.scratch[0], state.round_winner
    paid[: state.num_players] = 0
    pay(state, buffers.by_points, paid)
    for seat in range(state.num_players):
        loop.rewards[row, seat] += paid[seat]
        if not loop.round_ended[row] and winner != NONE:
            loop.round_points[row, seat] -= state.round_losses[seat]
            loop.round_points[row, winner] += state.round_losses[seat]
    if not loop.round_ended[row]:
        loop.round_ended[row], loop.round_winners[row] = True, winner
    loop.endgame_rounds[row] += state.round_endgame
    loop.blocked_rounds[row] += state.round_blocked
    if state.phase == OVER and loop.winners[row] == NONE:
        loop.winners[row] = winner
    loop.clocks[row] = (loop.clocks[row] // ROUND + 1) * ROUND


@inlined
def play_on(buffers: BatchBuffers, loop: DispatchState, row: int, action: int, stride: int) -> None:
    """Take the action, and what follows it by rule: at most `stride` moves in all."""
    state, made, stops = buffers.states[row], 0, False
    first = loop.seating[row, state.mover]
    while action != NONE and made < stride and not stops:
        if loop.moves.shape[1]:
            loop.moves[row, loop.lengths[row] + made] = action
        loop.clocks[row] += 1
        made += 1
        if apply(state, action):
            record_round(buffers, loop, row)
            stops = loop.one_round
        emit_to_seats(buffers, row)
        action = by_rule(state.legal, loop.skips[loop.seating[row, state.mover]])
    loop.lengths[row] += made
    wave = loop.places[row] % RENEWING // WAVE
    if not loop.lockstep:  # Then an agent later in this wave need not wait for the next.
        made = loop.seating[row, state.mover] <= first
    line_up(buffers, loop, row, wave + made)
    if stops:
        loop.places[row] = STOPPED
    write_legal(buffers, row)


@Direct
def play(
    buffers: BatchBuffers, loop: DispatchState, rows: Ints, actions: Ints, stride: int
) -> tuple[int, int]:
    """The index of an illegal action, if so, and nothing moves. And the longest `lengths`."""
    longest = 0
    for index, row in enumerate(rows):
        if loop.places[row] != STOPPED and not allows(buffers.legal[row], actions[index]):
            return index, longest
    for index, row in enumerate(rows):
        fetch_ahead(buffers.states, rows, index)
        if loop.places[row] != STOPPED:
            play_on(buffers, loop, row, actions[index], stride)
            longest = max(longest, loop.lengths[row])
    return NONE, longest


@Direct
def first_in_line(places: Ints, rows: Ints) -> tuple[int, int]:
    """The first place, and how many games share it. They are written to `rows`."""
    first, size = STOPPED, 0
    for row in range(len(places)):
        first = min(first, places[row])
    for row in range(len(places) if first < WAITING else 0):
        rows[size] = row
        size += places[row] == first
    return first, size


@Direct
def write_movers(states: States, rows: Ints, seats: Ints, observation: Floats, masks: Mask) -> None:
    """Whole observations, or their first field, the hand, if `observation` has room for no more."""
    for index, row in enumerate(rows):
        fetch_ahead(states, rows, index)
        state = states[row]
        seats[index] = state.mover
        if observation.shape[1] == NUM_CARDS:
            write_cards(state.hands[state.mover], observation[index], 0)
        else:
            prefetch_observation(observation[min(index + 1, len(rows) - 1)])
            write_observation(state, state.mover, observation[index])
        write_mask(state.legal, masks[index])


@Direct
def draw_uniforms(keys: Seeds, clocks: Ints, rows: Ints, out: NDArray[np.float64]) -> None:
    """Each depends on nothing but the match's key, its round, and the move within that round."""
    for index, row in enumerate(rows):
        bits = keys[row] ^ np.uint64(clocks[row])
        for _ in range(3):
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        out[index] = np.int64(bits >> np.uint64(11)) * 2.0**-53
