"""The Stable-Baselines3 environment."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from maumau_env import as_seed

from ..players.agent import Ints, Masks
from .episodes import OPTIONS, Episodes, by_row
from .gymnasium import RowView


class MauMauVecEnv(VecEnv):
    """Many matches as one `VecEnv`. A finished one is replaced within the same step."""

    def __init__(self, num_envs: int, seed: int | None = None, **options: Any) -> None:
        self._episodes = episodes = Episodes(num_envs, seed, **options)
        self.rules, self._returns = episodes.rules, np.zeros(num_envs)
        self._envs = [_SubEnv(self, row) for row in range(num_envs)]
        super().__init__(len(self._envs), episodes.observation_space, episodes.action_space)
        self.metadata.update(RowView.metadata)
        self._next_seed: int | None = None
        self._started = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int]:
        """Seed the next `reset`. All the matches follow from this one seed."""
        self._next_seed = as_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> Any:
        if self._next_seed is not None:
            self._episodes.seed(self._next_seed)
        self._episodes.deal(options=self._options)
        self._reset_options()
        self._next_seed, self._returns[:] = None, 0
        self.reset_infos = self._infos()
        self._episodes.refresh_window()
        return self._episodes.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        episodes = self._episodes
        rewards = episodes.step(self._actions)
        self._returns += rewards
        dones = episodes.terminated | episodes.truncated
        rows = np.flatnonzero(dones)
        endings = self._endings(rows)
        self._returns[rows] = 0
        episodes.deal(rows)
        infos = self._infos()
        for row, ending, mask in zip(rows.tolist(), endings, episodes.masks(rows), strict=True):
            self.reset_infos[row] = {"action_mask": mask}
            infos[row].update(ending)
        episodes.refresh_window()
        return episodes.observe(), rewards, dones, infos

    def action_masks(self) -> Masks:
        return self._episodes.masks()

    def _infos(self) -> list[dict[str, Any]]:
        return [{"action_mask": mask} for mask in self._episodes.masks()]

    def _endings(self, rows: Ints) -> list[dict[str, Any]]:
        episodes, seconds = self._episodes, time.time() - self._started
        infos, last = episodes.endings(rows), by_row(episodes.observe(rows))
        returns, lengths = self._returns[rows].tolist(), episodes.lengths[rows].tolist()
        for info, observation, total, length in zip(infos, last, returns, lengths, strict=True):
            info["TimeLimit.truncated"] = "won" not in info
            info["terminal_observation"] = observation
            info["episode"] = {"r": total, "l": length, "t": seconds}
        return infos

    def get_images(self) -> list[Any]:
        return self._episodes.render()

    def render(self, mode: str | None = None) -> Any:
        """The pictures tiled into one, as SB3 does, or the texts one below the other."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        texts = self._episodes.render()
        return "\n\n".join(texts) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self._episodes.close()

    # SB3 expects an environment object behind each row.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        envs = self._some(indices)
        return [getattr(env if hasattr(env, attr_name) else self, attr_name) for env in envs]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in OPTIONS:
            raise AttributeError(f"Cannot set {attr_name!r}: make_vec_env fixes the options.")
        for env in self._some(indices):
            setattr(env, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step.
            return list(self.action_masks())
        return [getattr(env, method_name)(*args, **kwargs) for env in self._some(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor`, whose `info["episode"]` this class provides."""
        return [wrapper_class is Monitor for _ in self._some(indices)]

    def _some(self, indices: VecEnvIndices) -> list["_SubEnv"]:
        rows = [indices] if isinstance(indices, np.integer) else self._get_indices(indices)
        return [self._envs[row] for row in rows]


class _SubEnv(RowView):
    def __init__(self, venv: MauMauVecEnv, row: int) -> None:
        super().__init__(venv._episodes, row)
        self._returns = venv._returns

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            raise ValueError("All rows follow one seed: call seed() and reset() on the VecEnv.")
        self._episodes.deal(np.array([self._row]), [options])
        self._returns[self._row] = 0
        return self._show()
