"""The Gymnasium shell for one match."""

from collections.abc import Mapping
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from maumau_env import Game, Renderer, as_seed

from ..players.agent import Masks
from .episodes import Episodes, by_row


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
        self._episodes.renderer.close()

    def _show(self) -> tuple[Any, dict[str, Any]]:
        self._episodes.refresh_window()
        seen = self._episodes.observe(np.array([self._row]))
        return by_row(seen)[0], {"action_mask": self.action_masks()}


class SingleSeatEnv(RowView, gymnasium.Env[Any, Any]):
    """One seat of one match. docs/gymnasium.md lists the options."""

    def __init__(self, **options: Any) -> None:
        super().__init__(Episodes(1, **options), 0)
        seed_env(self, self._episodes, as_seed(None))
        self._over = False

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` may give the first round's `dealer` and `deck`."""
        seed_env(self, self._episodes, seed)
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


def seed_env(env: Any, episodes: Episodes, seed: int | None) -> None:
    """Let the next deal follow `seed`, or else a generator that the user has put in `np_random`."""
    if seed is not None:
        env._np_random, env._np_random_seed = gymnasium.utils.seeding.np_random(as_seed(seed))
        episodes.seed(env.np_random_seed)
    elif env.np_random_seed == -1:  # Gymnasium's mark for such a generator.
        episodes.seed(int(env.np_random.integers(2**64, dtype=np.uint64)))


MauMauEnv = SingleSeatEnv  # A stored `EnvSpec` may name this as its entry point.
