"""Plays games on through the moves that need no choice, and lines up the choices that remain.

A game's place in the line is one number: its wave, and below that the agent who must choose.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._util.jit import Direct, compiled, inlined
from ..cards import CATCH, MAU, MAU_MAU, NUM_CARDS
from .bitsets import ActionSet, count, has
from .kernels import Ints, Seeds, fetch_ahead
from .legal import allows
from .moves import apply
from .observe import (
    Floats,
    Mask,
    prefetch_observation,
    write_cards,
    write_mask,
    write_observation,
)
from .rewards import pay
from .state import NONE, OVER, State, States
from .step import Work, show_legal, tell_seats

CALLER = -1  # In place of an agent's index.
SKIPS = ("nothing", "forced", "routine")  # Which of a seat's moves are made by rule.
NOTHING, FORCED, ROUTINE = range(len(SKIPS))

WAVE = 1 << 12
BY_RULE = WAVE - 1  # Stands in line like an agent, for moves that a short stride has left over.
RENEWING, WAITING, STOPPED = range(1 << 62, (1 << 62) + 3)  # Places behind every wave.
ROUND = 1 << 32


class Books(NamedTuple):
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
    if skip == ROUTINE and legal >> MAU:
        return CATCH if has(legal, CATCH) else MAU_MAU if has(legal, MAU_MAU) else MAU
    return count(legal - 1) if skip != NOTHING and count(legal) == 1 else NONE


@inlined
def line_up(work: Work, books: Books, row: int, wave: int) -> None:
    state = work.states[row]
    agent = books.seating[row, state.mover]
    books.due[row] = by_rule(state.legal, books.skips[agent])
    if state.phase == OVER:
        books.places[row] = RENEWING if work.renew else STOPPED
    elif books.due[row] != NONE:
        books.places[row] = wave * WAVE + BY_RULE
    else:
        books.places[row] = WAITING if agent == CALLER else wave * WAVE + agent


@compiled
def enter(work: Work, books: Books, rows: Ints) -> None:
    """These rows hold matches that are new to the books."""
    for row in rows:
        books.clocks[row] = books.lengths[row] = 0
        books.endgame_rounds[row] = books.blocked_rounds[row] = 0
        if not work.renew:  # Renewal comes in mid-step, before the rewards are paid out.
            books.rewards[row] = 0
        line_up(work, books, row, 0)


@inlined
def note_round(work: Work, books: Books, row: int) -> None:
    state: State = work.states[row]
    paid, winner = work.drafts[0], state.round_winner
    paid[: state.num_players] = 0
    pay(state, work.by_points, paid)
    for seat in range(state.num_players):
        books.rewards[row, seat] += paid[seat]
        if not books.round_ended[row] and winner != NONE:
            books.round_points[row, seat] -= state.round_losses[seat]
            books.round_points[row, winner] += state.round_losses[seat]
    if not books.round_ended[row]:
        books.round_ended[row], books.round_winners[row] = True, winner
    books.endgame_rounds[row] += state.round_endgame
    books.blocked_rounds[row] += state.round_blocked
    if state.phase == OVER and books.winners[row] == NONE:
        books.winners[row] = winner
    books.clocks[row] = (books.clocks[row] // ROUND + 1) * ROUND


@inlined
def play_on(work: Work, books: Books, row: int, action: int, stride: int) -> None:
    """Take the action, and what follows it by rule: at most `stride` moves in all."""
    state, made, stops = work.states[row], 0, False
    first = books.seating[row, state.mover]
    while action != NONE and made < stride and not stops:
        if books.moves.shape[1]:
            books.moves[row, books.lengths[row] + made] = action
        books.clocks[row] += 1
        made += 1
        if apply(state, action):
            note_round(work, books, row)
            stops = books.one_round
        tell_seats(work, row)
        action = by_rule(state.legal, books.skips[books.seating[row, state.mover]])
    books.lengths[row] += made
    wave = books.places[row] % RENEWING // WAVE
    if not books.lockstep:  # Then an agent later in this wave need not wait for the next.
        made = books.seating[row, state.mover] <= first
    line_up(work, books, row, wave + made)
    if stops:
        books.places[row] = STOPPED
    show_legal(work, row)


@Direct
def play(work: Work, books: Books, rows: Ints, actions: Ints, stride: int) -> tuple[int, int]:
    """The index of an illegal action, if so, and nothing moves. And the longest `lengths`."""
    longest = 0
    for index, row in enumerate(rows):
        if books.places[row] != STOPPED and not allows(work.legal[row], actions[index]):
            return index, longest
    for index, row in enumerate(rows):
        fetch_ahead(work.states, rows, index)
        if books.places[row] != STOPPED:
            play_on(work, books, row, actions[index], stride)
            longest = max(longest, books.lengths[row])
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
def show_movers(states: States, rows: Ints, seats: Ints, seen: Floats, masks: Mask) -> None:
    """Whole observations, or their first field, the hand, if `seen` has room for no more."""
    for index, row in enumerate(rows):
        fetch_ahead(states, rows, index)
        state = states[row]
        seats[index] = state.mover
        if seen.shape[1] == NUM_CARDS:
            write_cards(state.hands[state.mover], seen[index], 0)
        else:
            prefetch_observation(seen[min(index + 1, len(rows) - 1)])
            write_observation(state, state.mover, seen[index])
        write_mask(state.legal, masks[index])


@Direct
def draw_uniforms(keys: Seeds, clocks: Ints, rows: Ints, out: NDArray[np.float64]) -> None:
    """Each depends on nothing but the match's key, its round, and the move within that round."""
    for index, row in enumerate(rows):
        bits = keys[row] ^ np.uint64(clocks[row])
        for _ in range(3):
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        out[index] = np.int64(bits >> np.uint64(11)) * 2.0**-53
