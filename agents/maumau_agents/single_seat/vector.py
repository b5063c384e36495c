"""The Gymnasium shell for many matches."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from maumau_env import as_seed

from ..players.protocol import Floats, Masks
from .env import MauMauEnv
from .tables import Flags, Tables, spaces


class MauMauVectorEnv(VectorEnv[Floats, Any, Any]):
    """Many matches on one `Batch`. A finished one is replaced at the next step."""

    metadata = {**MauMauEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int, **options: Any) -> None:
        self._tables = Tables(num_envs, None, **options)
        self.rules, self.render_mode = self._tables.rules, options.get("render_mode")
        self.num_envs = len(self._tables.batch)
        self.single_observation_space, self.single_action_space = spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """`options["reset_mask"]`, a flag per match, resets only those."""
        chosen = (options or {}).get("reset_mask")
        rows = None if chosen is None else np.flatnonzero(self._as_flags(chosen))
        if seed is not None:
            seed = as_seed(seed)  # Gymnasium takes plain ints only.
            self._tables.seed(seed)
        super().reset(seed=seed)
        if rows is None:
            self._tables.reset()
            self._ended[:] = False
        else:
            self._tables.deal(rows)
            self._ended[rows] = False
        return self._show()

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        tables = self._tables
        rewards, dones = tables.step(actions)
        tables.deal(np.flatnonzero(self._ended))
        self._ended = dones & ~self._ended
        observations, info = self._show()
        if self._ended.any():
            info["won"], info["_won"] = tables.won & self._ended, self._ended.copy()
        if tables.forfeited.any():
            info["illegal_action"], info["_illegal_action"] = np.tile(tables.forfeited, (2, 1))
        return observations, rewards, self._ended.copy(), np.zeros_like(dones), info

    def _show(self) -> tuple[Floats, dict[str, Any]]:
        self._tables.refresh_window()
        everywhere = np.ones(self.num_envs, np.bool_)
        info = {"action_mask": self.action_masks(), "_action_mask": everywhere}
        return self._tables.observe(), info

    def action_masks(self) -> Masks:
        return self._tables.masks()

    def render(self) -> tuple[Any, ...] | None:
        pictures = tuple(self._tables.render())
        return None if pictures[0] is None else pictures

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_tables"):  # Gymnasium 1.2 also closes one whose options were refused.
            self._tables.renderer.close()

    def _as_flags(self, chosen: ArrayLike) -> Flags:
        flags = np.asarray(chosen)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {flags.dtype} of {flags.shape}."
            )
        return flags
