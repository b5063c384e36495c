"""What the arena counts."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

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
COUNTED = {  # By `play_matches`.
    "choices": CHOICES,
    "calls": CALLS,
    "missed_calls": MISSED_CALLS,
    "catches": CATCHES,
    "missed_catches": MISSED_CATCHES,
    "answers": ANSWERS,
    "deferrals": DEFERRALS,
    "replies": REPLIES,
    "unusable_replies": UNUSABLE_REPLIES,
    "fallbacks": FALLBACKS,
    "timed_choices": TIMED_CHOICES,
    "seconds": SECONDS,
}
