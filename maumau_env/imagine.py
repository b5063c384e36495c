"""Full games that fit what a seat has seen, for `Game` and `Batch`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine.search.determinize import FITS, PROBLEMS, sample
from ._engine.state import States, blank_states
from .cards import NUM_CARDS
from .observation import OBSERVATION_FIELDS, OBSERVATION_SIZE
from .rules import Rules


def imagine_states(
    rules: Rules, observations: ArrayLike, seeds: NDArray[np.uint64], weights: ArrayLike | None
) -> States:
    """One sampled state for each observation and seed."""
    seen = np.array(observations, np.float32, order="C")
    if seen.shape != (len(seeds), OBSERVATION_SIZE):
        raise ValueError(
            f"An observation must have shape ({OBSERVATION_SIZE},), not {seen.shape[1:]}."
        )
    if not (seen.min() >= 0 and seen.max() <= 1):
        raise ValueError("An observation's values must all lie from 0 to 1.")
    states = blank_states(rules, len(seen))
    scratch = np.empty(OBSERVATION_SIZE, np.float32)
    row, problem = sample(states, seeds, seen, _as_weights(weights, states), scratch)
    if problem != FITS:
        which = "this observation" if len(seen) == 1 else f"observation {row}"
        reason, seats = PROBLEMS[problem], np.count_nonzero(seen[row, OBSERVATION_FIELDS["seats"]])
        if seats not in (0, rules.num_players):
            reason = f"it shows {seats} players, and the rules say {rules.num_players}"
        raise ValueError(f"No game fits {which}: {reason}.")
    return states


def _as_weights(weights: ArrayLike | None, states: States) -> NDArray[np.float32]:
    if weights is None:
        return np.empty((0, 0, 0), np.float32)
    array = np.array(weights, np.float32, order="C")
    shape = (len(states), int(states["num_players"][0]) - 1, NUM_CARDS)
    if array.shape != shape:
        raise ValueError(f"weights must have shape {shape}, not {array.shape}.")
    if not (array.min() > 0 and array.max() < np.inf):
        raise ValueError("weights must all be finite and above 0.")
    return array
