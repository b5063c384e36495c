"""What a batch does at every step, each job on one share of its rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cards import NUM_ACTIONS, PASS
from ..compiling import compiled, inlined
from ..fields import OBSERVATION_SIZE
from .chance import NEXT_MATCH, RANDOM_ACTION, below, derive
from .legal import is_legal
from .machine import prefetch
from .moves import apply, begin_match, prepare_match
from .observation import Floats, Mask, write_mask, write_observation
from .rewards import pay
from .sets import count, nth
from .state import NONE, OVER, States

CHOOSE, CHECK, STEP = range(3)
WAIT, NO_SUCH_ACTION = -1, NUM_ACTIONS  # Besides real ones, in `Work.actions`.
CACHE_LINE = 64  # Bytes.


class Work(NamedTuple):
    """A batch's arrays. They never move, so that threads can keep them from step to step."""

    states: States
    renew: bool
    by_points: bool
    dice: NDArray[np.uint64]  # For random actions: a seed, and how often it has been used.
    actions: NDArray[np.int8]  # Narrow, since what passes between threads is what costs time.
    illegal: NDArray[np.int64]  # For each share: its first row with an illegal action, or `NONE`.
    observations: Floats
    masks: Mask
    rewards: Floats
    winners: NDArray[np.int8]
    round_winners: NDArray[np.int8]


@compiled
def hand_in(actions: NDArray[np.int64], active: NDArray[np.bool_], out: NDArray[np.int8]) -> None:
    for row in range(len(out)):
        action = actions[row] if 0 <= actions[row] < NUM_ACTIONS else NO_SUCH_ACTION
        out[row] = action if active[row] else WAIT


@inlined
def choose_randomly(work: Work, first: int, stop: int) -> None:
    stream = derive(work.dice[0], RANDOM_ACTION, int(work.dice[1]))
    for row in range(first, stop):
        legal = work.states[row].legal
        choice = below(derive(stream, RANDOM_ACTION, row), count(legal))
        work.actions[row] = nth(legal, choice) if legal else PASS


@inlined
def first_illegal(work: Work, first: int, stop: int) -> int:
    for row in range(first, stop):
        state, action = work.states[row], work.actions[row]
        if action != WAIT and state.legal and not is_legal(state, action):
            return row
    return NONE


@inlined
def step(work: Work, first: int, stop: int) -> None:
    for row in range(first, stop):
        state, observation = work.states[row], work.observations[row]
        if work.round_winners[row] != NONE:  # Rarely, so the threads seldom write these arrays.
            work.winners[row] = work.round_winners[row] = NONE
            work.rewards[row] = 0
        if work.actions[row] == WAIT or not state.legal:
            continue
        for index in range(0, OBSERVATION_SIZE, CACHE_LINE // 4):
            prefetch(observation, index)  # It arrives while the rules are at work.
        if apply(state, work.actions[row]):
            work.round_winners[row] = state.round_winner
            pay(state, work.by_points, work.rewards[row])
            if state.phase == OVER:
                work.winners[row] = state.round_winner
                if work.renew:
                    prepare_match(state, derive(state.seed, NEXT_MATCH, 0))
                    begin_match(state)
        write_observation(state, state.mover, observation)
        write_mask(state.legal, work.masks[row])


@inlined
def do(job: int, share: int, work: Work) -> None:
    rows, shares = len(work.states), len(work.illegal)
    first, stop = rows * share // shares, rows * (share + 1) // shares
    if job == CHOOSE:
        choose_randomly(work, first, stop)
    elif job == CHECK:
        work.illegal[share] = first_illegal(work, first, stop)
    else:
        step(work, first, stop)
