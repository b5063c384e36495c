"""The Gymnasium shell for one match."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from maumau_env import Game, Renderer, as_seed

from ..players.protocol import Floats, Masks
from .tables import Tables, spaces


class MauMauEnv(gymnasium.Env[Floats, Any]):
    """One seat of one match. docs/gymnasium.md lists the options."""

    metadata = {"render_modes": list(Renderer.MODES), "render_fps": Renderer.FPS}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        self._tables = Tables(1, None, **options)
        self.rules, self.render_mode = self._tables.rules, options.get("render_mode")
        self.observation_space, self.action_space = spaces()
        self._terminated = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        if seed is not None:
            seed = as_seed(seed)  # Gymnasium takes plain ints only.
            self._tables.seed(seed)
        super().reset(seed=seed)
        self._tables.reset()
        self._terminated = False
        return self._show()

    def step(self, action: SupportsIndex) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._terminated:
            raise ResetNeeded("The match is over. Call reset() to start another.")
        rewards, dones = self._tables.step(np.ravel(np.asarray(action)))
        self._terminated = bool(dones[0])
        observation, info = self._show()
        if self._terminated:
            info.update(self._tables.outcome(0))
        return observation, float(rewards[0]), self._terminated, False, info

    def _show(self) -> tuple[Floats, dict[str, Any]]:
        self._tables.refresh_window()
        return self._tables.observe()[0], {"action_mask": self.action_masks()}

    def action_masks(self) -> Masks:
        mask: Masks = self._tables.masks()[0]
        return mask

    @property
    def seat(self) -> int:
        """The learner's seat in this match."""
        return int(self._tables.seats[0])

    @property
    def game(self) -> Game:
        """A copy of the match as it stands, for referees and displays."""
        return self._tables.batch.game(0)

    def render(self) -> Any:
        return self._tables.render()[0]

    def close(self) -> None:
        self._tables.renderer.close()
