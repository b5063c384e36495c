"""What an agent is."""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, compiled
from maumau_env._util.checks import as_observations, plain

Floats: TypeAlias = NDArray[np.float32]
Masks: TypeAlias = NDArray[np.int8]
Ints: TypeAlias = NDArray[np.int64]
Histories: TypeAlias = NDArray[np.int16]
Uniforms: TypeAlias = NDArray[np.float64]  # One random number in [0, 1) per row.
Probabilities: TypeAlias = NDArray[np.float64]  # For each row, the chance of each action.


class Agent(Protocol):
    """Anything that chooses one action for each row. The rows are unrelated games.

    It may also have `probabilities`, `history`, `seed`, `use_rules`, and for a memory
    `initial_state` and `watch`: the manual's page on bots describes each.

    Examples:
        >>> class First:
        ...     def act(self, observations, action_masks):
        ...         return action_masks.argmax(axis=1)
        >>> evaluate(First(), matches=2)[0].matches
        2
    """

    def act(self, observations: Floats, action_masks: Masks) -> Ints:
        """Choose.

        Args:
            observations: Of shape `(n, 256)`.
            action_masks: Of shape `(n, 41)`, with a 1 for each legal action.

        Returns:
            `n` actions.
        """


def checked_rows(observations: ArrayLike, action_masks: ArrayLike) -> tuple[Floats, Masks]:
    """The arguments of `act`, in the shapes and types that compiled code relies on."""
    obs, masks = plain(as_observations(observations)), plain(np.asarray(action_masks, np.int8))
    if obs.ndim != 2 or obs.shape[1] != OBSERVATION_SIZE:
        raise ValueError(f"observations must have shape (n, {OBSERVATION_SIZE}), not {obs.shape}.")
    if masks.shape != (len(obs), NUM_ACTIONS):
        raise ValueError(
            f"action_masks must have shape ({len(obs)}, {NUM_ACTIONS}), not {masks.shape}."
        )
    if _any_not_finite(obs.ravel()):
        row, index = np.argwhere(~np.isfinite(obs))[0]
        raise ValueError(f"observations[{row}, {index}] is {obs[row, index]}, not finite.")
    return obs, masks


@compiled
def _any_not_finite(values: Floats) -> int:
    found = np.int32(0)  # As narrow as the values, so that eight are tested at once.
    for index in range(len(values)):
        found = np.int32(found | (not abs(values[index]) < np.float32(np.inf)))
    return int(found)
