"""What the arena counts. The compiled loop trusts every index, shape and type."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from maumau_env import CATCH, MAU, MAU_MAU, NUM_ACTIONS, compiled

from ...players.agent import Ints, Masks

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
    REPLIES,
    UNUSABLE_REPLIES,
    FALLBACKS,
    FORFEITS,
    TIMED_CHOICES,
    SECONDS,
    TALLY_SIZE,
) = range(18)
Tally: TypeAlias = NDArray[np.float64]
REPORTED = {  # By the agent's host.
    "answers": ANSWERS,
    "deferrals": DEFERRALS,
    "replies": REPLIES,
    "unusable_replies": UNUSABLE_REPLIES,
    "fallbacks": FALLBACKS,
    "timed_choices": TIMED_CHOICES,
    "seconds": SECONDS,
}


@compiled
def count_choices(actions: Ints, masks: Masks, illegal: Ints, tally: Tally) -> int:
    """Tally the legal choices. Returns how many were not, and lists those in `illegal`."""
    found = 0
    for index, action in enumerate(actions):
        mask = masks[index]
        if not (0 <= action < NUM_ACTIONS and mask[action]):
            illegal[found] = index
            found += 1
            continue
        tally[CALLS] += mask[MAU]
        tally[MISSED_CALLS] += mask[MAU] & (action != (MAU_MAU if mask[MAU_MAU] else MAU))
        tally[CATCHES] += mask[CATCH]
        tally[MISSED_CATCHES] += mask[CATCH] & (action != CATCH)
    tally[CHOICES] += len(actions) - found
    return found
