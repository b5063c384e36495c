"""A `MaskablePPO` model that the user saved. Loading one runs its pickled code."""

import base64
import io
import json
import re
import sys
import threading
import zipfile
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Rules

from ..._util.extras import require_extra
from ..agent import Ints, Probabilities, checked_rows
from ..player import one_hot
from .user_code import describe

# Players share a loaded policy, which keeps each call's logits on itself, and torch's generator.
_ONE_AT_A_TIME = threading.RLock()

# What only training needs. With its saved seed, `load` would reseed every global generator.
_UNUSED = {
    **dict.fromkeys(("seed", "clip_range_vf")),
    **dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0),
    "n_envs": 1,
}


class ZipPlayer:
    """Plays the policy's most likely legal action, so it needs no seed."""

    def __init__(self, data: bytes, name: str, rules: Rules, seed: int) -> None:
        with _ONE_AT_A_TIME:
            self._policy = _load_policy(data, name)
        history = _parts(self._policy.observation_space).get("history")
        self.history: int = 0 if history is None else history.shape[0]

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        if self.history and np.asarray(histories).shape != (len(seen), self.history):
            raise ValueError(f"This model needs histories of shape ({len(seen)}, {self.history}).")
        if not len(seen):
            return np.empty(0, np.int64)
        inputs = {"observation": seen, "history": histories} if self.history else seen
        with _ONE_AT_A_TIME:
            actions, _ = self._policy.predict(inputs, deterministic=True, action_masks=masks != 0)
        return np.asarray(actions, np.int64)

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Probabilities:
        return one_hot(self.act(observations, action_masks, histories))


@lru_cache(maxsize=4)
def _load_policy(data: bytes, name: str) -> Any:
    require_extra("train", "A MaskablePPO zip", "torch", "sb3_contrib")
    import torch
    from sb3_contrib import MaskablePPO

    try:
        python, foreign = _foreign_code(data)
        needed = foreign & {"policy_class", "policy_kwargs"}
        if not needed:
            skipped = dict.fromkeys(foreign) | _UNUSED
            with torch.random.fork_rng(devices=[]):  # New layers draw from it.
                model = MaskablePPO.load(io.BytesIO(data), device="cpu", custom_objects=skipped)
    except Exception as error:
        raise ValueError(f"{name} is no saved MaskablePPO model. {describe(error)}.") from error
    if needed:
        raise ValueError(
            f"{name} holds code in its {min(needed)} that only Python {python} can run. Use that "
            "version, or save the model with that code in a module that can be imported."
        )
    _check_inputs(model, name)
    return model.policy


def _foreign_code(data: bytes) -> tuple[str, set[str]]:
    """The Python that saved a model, and the entries whose bytecode would crash this one."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = json.loads(archive.read("data"))
        info = archive.read("system_info.txt") if "system_info.txt" in archive.namelist() else b""
    found = re.search(r"Python: (\d+\.\d+)", info.decode(errors="replace"))
    if not found or found[1] == f"{sys.version_info.major}.{sys.version_info.minor}":
        return "", set()
    return found[1], {
        key
        for key, entry in entries.items()
        if isinstance(entry, dict)
        and b"CodeType" in base64.b64decode(entry.get(":serialized:", ""))
    }


def _check_inputs(model: Any, name: str) -> None:
    space, actions = model.observation_space, getattr(model.action_space, "n", None)
    parts = _parts(space)
    shape = parts["observation"].shape if set(parts) == {"observation", "history"} else space.shape
    if shape != (OBSERVATION_SIZE,) or actions != NUM_ACTIONS:
        raise ValueError(
            f"{name} is a model for another environment: it takes observations of shape "
            f"{shape} and has {actions} actions, not ({OBSERVATION_SIZE},) and {NUM_ACTIONS}."
        )
    if _was_scaled(model):
        raise ValueError(
            f"{name} was trained on scaled observations, as VecNormalize gives them, and a zip "
            "does not hold the scaling. Give a bot that applies it: see 'A model trained under "
            "VecNormalize' in docs/bots.md."
        )


def _was_scaled(model: Any) -> bool:
    """A model keeps the last observations that it trained on, and ours lie between 0 and 1."""
    last = model._last_obs
    if last is None:
        return model._last_original_obs is not None
    last = last["observation"] if isinstance(last, dict) else last
    return bool(last.min() < 0 or last.max() > 1)


def _parts(space: Any) -> dict[str, Any]:
    """The spaces that a `Dict` is made of; none for a `Box`."""
    return dict(getattr(space, "spaces", {}))
