"""The Gymnasium shell for many matches."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from maumau_env import as_seed

from ..players.agent import Floats, Masks
from .env import RowView, seed_env
from .episodes import Episodes, Flags


class MauMauVectorEnv(VectorEnv[Any, Any, Any]):
    """Many matches on one `Batch`. A finished one is replaced at the next step."""

    metadata = {**RowView.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int, **options: Any) -> None:
        options.pop("disable_env_checker", None)  # `make_vec` hands it on, but adds no checker.
        self._episodes = episodes = Episodes(num_envs, **options)
        self.rules, self.render_mode = episodes.rules, options.get("render_mode")
        self.num_envs = len(episodes.rows)
        self.single_observation_space = episodes.observation_space
        self.single_action_space = episodes.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, np.bool_)
        seed_env(self, episodes, as_seed(None))

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` may give a `dealer`, a `deck`, and in `reset_mask` the matches to reset."""
        chosen = options.get("reset_mask") if isinstance(options, Mapping) else None
        rows = None if chosen is None else np.flatnonzero(self._as_flags(chosen))
        seed_env(self, self._episodes, seed)
        self._episodes.deal(rows, [options] * self.num_envs)
        self._ended[slice(None) if rows is None else rows] = False
        return self._show()

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        episodes, renewed = self._episodes, self._ended
        rewards = episodes.step(actions)
        seed_env(self, episodes, None)
        episodes.deal(np.flatnonzero(renewed))
        terminated, truncated = episodes.terminated & ~renewed, episodes.truncated.copy()
        self._ended = terminated | truncated
        observations, info = self._show()
        if len(rows := np.flatnonzero(terminated)):
            info["won"], info["_won"] = terminated.copy(), terminated.copy()
            info["won"][rows] = episodes.won(rows)
        if episodes.forfeited.any():
            info["illegal_action"], info["_illegal_action"] = np.tile(episodes.forfeited, (2, 1))
        return observations, rewards, terminated, truncated, info

    def _show(self) -> tuple[Any, dict[str, Any]]:
        self._episodes.refresh_window()
        everywhere = np.ones(self.num_envs, np.bool_)
        info = {"action_mask": self.action_masks(), "_action_mask": everywhere}
        return self._episodes.observe(), info

    def action_masks(self) -> Masks:
        return self._episodes.masks()

    def render(self) -> tuple[Any, ...] | None:
        pictures = tuple(self._episodes.render())
        return None if pictures[0] is None else pictures

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_episodes"):  # Gymnasium 1.2 also closes one whose options were refused.
            self._episodes.renderer.close()

    def _as_flags(self, chosen: ArrayLike) -> Flags:
        flags = np.asarray(chosen)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {flags.dtype} of {flags.shape}."
            )
        return flags
