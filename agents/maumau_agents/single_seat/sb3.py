"""The Stable-Baselines3 shell."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from maumau_env import as_seed

from ..players.protocol import Floats, Masks
from .env import MauMauEnv
from .tables import Tables, spaces


class MauMauVecEnv(VecEnv):
    """Many matches as one `VecEnv`. A finished one is replaced within the same step."""

    def __init__(self, num_envs: int, seed: int | None = None, **options: Any) -> None:
        self._tables = Tables(num_envs, seed, **options)
        self.rules, self.render_mode = self._tables.rules, options.get("render_mode")
        self.num_envs = len(self._tables.batch)
        super().__init__(self.num_envs, *spaces())
        self.metadata.update(MauMauEnv.metadata)
        self._next_seed: int | None = None
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._started = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int]:
        """Seed the next `reset`. All the matches follow from this one seed."""
        self._next_seed = as_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> Floats:
        if self._next_seed is not None:
            self._tables.seed(self._next_seed)
            self._next_seed = None
        self._tables.reset()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos()
        self._tables.refresh_window()
        return self._tables.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, dones = self._tables.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        rows = np.flatnonzero(dones)
        endings = list(map(self._ending, rows.tolist(), self._tables.observe(rows)))
        self._returns[rows] = self._lengths[rows] = 0
        self._tables.deal(rows)
        infos = self._infos()
        for row, ending in zip(rows, endings, strict=True):
            infos[row].update(ending)
        self._tables.refresh_window()
        return self._tables.observe(), rewards, dones, infos

    def action_masks(self) -> Masks:
        return self._tables.masks()

    def _infos(self) -> list[dict[str, Any]]:
        return [{"action_mask": mask} for mask in self._tables.masks()]

    def _ending(self, row: int, observation: Floats) -> dict[str, Any]:
        return {
            **self._tables.outcome(row),
            "terminal_observation": observation,
            "TimeLimit.truncated": False,
            "episode": {
                "r": float(self._returns[row]),
                "l": int(self._lengths[row]),
                "t": time.time() - self._started,
            },
        }

    def get_images(self) -> list[Any]:
        return self._tables.render()

    def render(self, mode: str | None = None) -> Any:
        """The pictures tiled into one, as SB3 does, or the texts one below the other."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        texts = self._tables.render()
        return "\n\n".join(texts) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self._tables.renderer.close()

    # SB3 expects an environment object behind each row. Here, this object answers for all.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"Cannot set {attr_name!r}: make_vec_env fixes the options.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"env_method answers only 'action_masks', not {method_name!r}.")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor`, whose `info["episode"]` this class provides."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
