"""What an agent is."""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE

Floats: TypeAlias = NDArray[np.float32]
Masks: TypeAlias = NDArray[np.int8]
Ints: TypeAlias = NDArray[np.int64]
Coins: TypeAlias = NDArray[np.float64]  # One uniform number in [0, 1) per row.


class Agent(Protocol):
    """Anything that chooses one action per row. The rows are unrelated games."""

    def act(self, observations: Floats, action_masks: Masks) -> Ints: ...


def checked_rows(observations: ArrayLike, action_masks: ArrayLike) -> tuple[Floats, Masks]:
    """The arguments of `act`, in the shapes and types that compiled code relies on."""
    seen = np.require(observations, np.float32, ("C", "A", "W"))
    masks = np.require(action_masks, np.int8, ("C", "A", "W"))
    if seen.ndim != 2 or seen.shape[1] != OBSERVATION_SIZE:
        raise ValueError(f"observations must have shape (n, {OBSERVATION_SIZE}), not {seen.shape}.")
    if masks.shape != (len(seen), NUM_ACTIONS):
        raise ValueError(
            f"action_masks must have shape ({len(seen)}, {NUM_ACTIONS}), not {masks.shape}."
        )
    return seen, masks
