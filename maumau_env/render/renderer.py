"""The three render modes of the environments."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..game import Game
from .scene import draw_text, scene_of

if TYPE_CHECKING:
    from .window import Window


class Renderer:
    """Shows games as text ("ansi"), as pictures ("rgb_array") or in a window ("human").

    The last two need the `render` extra.

    Example:
        >>> Renderer("ansi").render(Game(dealer=1, deck=range(32)), seat=0).splitlines()[1]
        'Top card 9D, stock 21, play goes left'
    """

    MODES = ("ansi", "rgb_array", "human")
    FPS = 2

    def __init__(self, render_mode: str | None = None) -> None:
        if render_mode is not None and render_mode not in self.MODES:
            raise ValueError(
                f"render_mode must be 'ansi', 'rgb_array', 'human' or None, not {render_mode!r}."
            )
        self.render_mode = render_mode
        self._window: Window | None = None

    def render(
        self,
        game: Game,
        seat: int | None = None,
        *,
        players: Iterable[str] | None = None,
        caption: str = "",
    ) -> str | NDArray[np.uint8] | None:
        """The table with every hand open, or as `seat` sees it. `players` names the seats."""
        if self.render_mode is None:
            gymnasium.logger.warn(
                "You are calling render method without specifying any render mode. "
                "Pass render_mode='ansi', 'rgb_array' or 'human' when you make the environment."
            )
            return None
        scene = scene_of(game, seat, players, caption)
        if self.render_mode == "ansi":
            return draw_text(scene)
        _import_pygame()
        from .table import draw_table, pixels_of
        from .window import Window

        picture = draw_table(scene)
        if self.render_mode == "rgb_array":
            return pixels_of(picture)
        self._window = self._window or Window()
        self._window.show(picture, self.FPS)
        return None

    def close(self) -> None:
        """Close the window, if there is one. A later `render` opens another."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the window behind."""
        return type(self), (self.render_mode,)


def _import_pygame() -> None:
    if find_spec("pygame") is None:
        raise ImportError(
            "Pictures need pygame-ce. Install the 'render' extra: "
            'pip install ".[render]" in the maumau folder.'
        )
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
