"""The Gymnasium environments: one match, and many."""

from collections.abc import Mapping
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from maumau_env import Game, Renderer, as_seed

from ..players.agent import Floats, Masks
from .episodes import Episodes, Flags, by_row


class RowView:
    """One row of `Episodes`, with the answers of an environment of its own."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": list(Renderer.MODES),
        "render_fps": Renderer.FPS,
    }

    def __init__(self, episodes: Episodes, row: int) -> None:
        self._episodes, self._row = episodes, row
        self.rules, self.render_mode = episodes.rules, episodes.renderer.render_mode
        self.observation_space = episodes.observation_space
        self.action_space = episodes.action_space

    def action_masks(self) -> Masks:
        mask: Masks = self._episodes.masks([self._row])[0]
        return mask

    @property
    def seat(self) -> int:
        """The learner's seat in this match."""
        return int(self._episodes.seats[self._row])

    @property
    def game(self) -> Game:
        """A copy of the match as it stands, for referees and displays."""
        return self._episodes.batch.game(self._row)

    def render(self) -> Any:
        return self._episodes.renderer.render(self.game)

    def close(self) -> None:
        self._episodes.close()

    def _show(self) -> tuple[Any, dict[str, Any]]:
        self._episodes.refresh_window()
        observations = self._episodes.observe(np.array([self._row]))
        return by_row(observations)[0], {"action_mask": self.action_masks()}


class SingleSeatEnv(RowView, gymnasium.Env[Any, Any]):
    """One seat of one match: what `gymnasium.make("maumau_agents:MauMau-v0")` gives.

    An episode is a match, and a step one choice of the learner. The observation is a `float32`
    vector of 256, the action one of 41, and `info["action_mask"]` flags the legal ones. The
    options are those of `maumau_agents.make_vec_env`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(Episodes(1, **options), 0)
        _seed_env(self, self._episodes, as_seed(None))
        self._over = False

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` may give the first round's `dealer` and `deck`."""
        _seed_env(self, self._episodes, seed)
        self._episodes.deal(options=[options])
        self._over = False
        return self._show()

    def step(self, action: SupportsIndex) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise ResetNeeded("The match is over. Call reset() to start another.")
        episodes = self._episodes
        reward = episodes.step(np.ravel(np.asarray(action))).item()
        terminated, truncated = episodes.terminated.item(), episodes.truncated.item()
        self._over = terminated or truncated
        observation, info = self._show()
        if terminated:
            info.update(*episodes.endings(episodes.rows))
        return observation, reward, terminated, truncated, info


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
        _seed_env(self, episodes, as_seed(None))

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` may give a `dealer`, a `deck`, and in `reset_mask` the matches to reset."""
        chosen = options.get("reset_mask") if isinstance(options, Mapping) else None
        rows = None if chosen is None else np.flatnonzero(self._as_flags(chosen))
        _seed_env(self, self._episodes, seed)
        self._episodes.deal(rows, [options] * self.num_envs)
        self._ended[slice(None) if rows is None else rows] = False
        return self._show()

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        episodes, renewed = self._episodes, self._ended
        rewards = episodes.step(actions)
        _seed_env(self, episodes, None)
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
            self._episodes.close()

    def _as_flags(self, chosen: ArrayLike) -> Flags:
        flags = np.asarray(chosen)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {flags.dtype} of {flags.shape}."
            )
        return flags


def _seed_env(env: Any, episodes: Episodes, seed: int | None) -> None:
    """Let the next deal follow `seed`, or else a generator that the user has put in `np_random`."""
    if seed is not None:
        env._np_random, env._np_random_seed = gymnasium.utils.seeding.np_random(as_seed(seed))
        episodes.seed(env.np_random_seed)
    elif env.np_random_seed == -1:  # Gymnasium's mark for such a generator.
        episodes.seed(int(env.np_random.integers(2**64, dtype=np.uint64)))
