"""The arena's loops over matches, compiled. They trust every index, shape and type."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import CATCH, MAU, MAU_MAU, NUM_ACTIONS, compiled, inlined

from ...players.protocol import Coins, Ints, Masks

Flags: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]

# What is counted for each seat. A tally is a float64 vector of these.
(
    MATCHES,
    WINS,
    ROUNDS,
    POINTS,
    CHOICES,
    CALLS,
    MISSED_CALLS,
    CATCHES,
    MISSED_CATCHES,
    ANSWERS,
    DEFERRALS,
    FORFEITS,
    TIMED_CHOICES,
    SECONDS,
    TALLY_SIZE,
) = range(15)
Tally: TypeAlias = NDArray[np.float64]

NO_MOVE = -1
ROUND_BITS = 32  # A match's clock is its round, shifted by this, plus the steps of that round.


@inlined
def _coin(key: np.uint64, clock: int) -> float:
    """Uniform in [0, 1). It depends on nothing but the match and the step within its round."""
    bits = key ^ np.uint64(clock)
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@compiled
def line_up(
    masks: Masks,
    movers: Ints,
    live: Flags,
    keys: Keys,
    clocks: Ints,
    actions: Ints,
    queues: Ints,
    coins: Coins,
    lengths: Ints,
) -> None:
    """Make each forced move, and queue each other live match at its mover's seat."""
    for seat in range(len(lengths)):
        lengths[seat] = 0
    for row in range(len(live)):
        if not live[row]:
            continue
        options = total = 0
        for action in range(NUM_ACTIONS):
            options += masks[row, action]
            total += masks[row, action] * action
        seat = movers[row]
        actions[row] = total  # The only legal action, or else soon replaced.
        queues[seat, lengths[seat]] = row
        coins[seat, lengths[seat]] = _coin(keys[row], clocks[row])
        lengths[seat] += options > 1


@compiled
def accept(rows: Ints, chosen: Ints, masks: Masks, actions: Ints, tally: Tally) -> int:
    """Enter and count the legal choices. Returns how many were illegal; those get `NO_MOVE`."""
    illegal = 0
    for index, row in enumerate(rows):
        action, mask = chosen[index], masks[row]
        if not (0 <= action < NUM_ACTIONS and mask[action]):
            actions[row] = NO_MOVE
            illegal += 1
            continue
        actions[row] = action
        tally[CALLS] += mask[MAU]
        tally[MISSED_CALLS] += mask[MAU] & (action != (MAU_MAU if mask[MAU_MAU] else MAU))
        tally[CATCHES] += mask[CATCH]
        tally[MISSED_CATCHES] += mask[CATCH] & (action != CATCH)
    tally[CHOICES] += len(rows) - illegal
    return illegal


@compiled
def note_step(
    actions: Ints, round_winners: Ints, live: Flags, clocks: Ints, moves: NDArray[np.int8]
) -> None:
    for row in range(len(live)):
        moves[row] = actions[row] if live[row] else NO_MOVE
        clocks[row] += 1
        if round_winners[row] >= 0:
            clocks[row] = ((clocks[row] >> ROUND_BITS) + 1) << ROUND_BITS
