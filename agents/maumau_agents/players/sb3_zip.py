"""A `MaskablePPO` model that the user saved. Loading one runs its pickled code."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Rules

from ..extras import require_extra
from .bot_code import describe
from .player import one_hot
from .protocol import Ints, Probabilities, checked_rows


class ZipPlayer:
    """Plays the policy's most likely legal action, so it needs no seed."""

    def __init__(self, data: bytes, name: str, rules: Rules, seed: int) -> None:
        self._policy = _load_policy(data, name)

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        if not len(seen):
            return np.empty(0, np.int64)
        actions, _ = self._policy.predict(seen, deterministic=True, action_masks=masks != 0)
        return np.asarray(actions, np.int64)

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> Probabilities:
        return one_hot(self.act(observations, action_masks))


@lru_cache(maxsize=4)
def _load_policy(data: bytes, name: str) -> Any:
    require_extra("train", "A MaskablePPO zip", "torch", "sb3_contrib")
    import torch
    from sb3_contrib import MaskablePPO

    # With its saved seed, `load` reseeds every global generator; and new layers draw from torch's.
    unused = {"seed": None, "n_envs": 1}
    try:
        with torch.random.fork_rng(devices=[]):
            model = MaskablePPO.load(io.BytesIO(data), device="cpu", custom_objects=unused)
    except Exception as error:
        raise ValueError(f"{name} is no saved MaskablePPO model. {describe(error)}.") from error
    sees, actions = model.observation_space, getattr(model.action_space, "n", None)
    if sees.shape != (OBSERVATION_SIZE,) or actions != NUM_ACTIONS:
        raise ValueError(
            f"{name} is a model for another environment: it takes observations of shape "
            f"{sees.shape} and has {actions} actions, not ({OBSERVATION_SIZE},) and {NUM_ACTIONS}."
        )
    return model.policy
