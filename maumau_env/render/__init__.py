"""A game for the eye.

`scene` says what there is to see, and `table` draws it with the `cards` and a `pen`, in pygame.
"""

import os
import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..game import Game
from .scene import draw_text, scene_of


class Renderer:
    """Shows games as text ("ansi"), as pictures ("rgb_array") or in a window ("human").

    The last two need the `render` extra.

    Examples:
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
        self._clock: Any = None  # While the window is open.
        self._dismissed = False  # By a person, so it stays shut until `close`.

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
        if find_spec("pygame") is None:
            raise ImportError(
                "Pictures need pygame-ce. Install the 'render' extra: "
                'pip install ".[render]" in the maumau folder.'
            )
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        from .table import draw_table, pixels_of

        if self.render_mode == "rgb_array":
            return pixels_of(draw_table(scene))
        if not self._dismissed:
            self._show(draw_table(scene))
        return None

    def _show(self, picture: Any) -> None:
        """Draw on pygame's one display, which other code may have closed, and wait a frame."""
        import pygame

        self._clock = self._clock or pygame.time.Clock()
        display = pygame.display.get_surface()
        if display is None or display.size != picture.size:
            display = _open_window(picture.size)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            self._dismissed = True
            return
        display.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(self.FPS)

    def close(self) -> None:
        """Close the window, if there is one. A later `render` opens another."""
        if self._clock:
            import pygame

            pygame.display.quit()
        self._clock, self._dismissed = None, False

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the window behind."""
        return type(self), (self.render_mode,)


def _open_window(size: tuple[int, int]) -> Any:
    import pygame

    advice = "Use render_mode='rgb_array' or 'ansi'."
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # Or `kill` would only close the window.
    try:
        pygame.display.init()
        display = pygame.display.set_mode(size)
    except pygame.error as error:
        raise OSError(f"No window opens: {error}. {advice}") from None
    unseen = pygame.display.get_driver() in ("offscreen", "dummy")
    if unseen and "SDL_VIDEODRIVER" not in os.environ:
        warnings.warn(f"There is no display to show the table on. {advice}", stacklevel=2)
    pygame.display.set_caption("Mau Mau")
    return display
