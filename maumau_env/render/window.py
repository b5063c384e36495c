"""The window of the "human" mode. It is pygame's one display, which other code may close."""

import os
import warnings

import pygame


class Window:
    def __init__(self) -> None:
        self._clock = pygame.time.Clock()
        self._dismissed = False

    def show(self, picture: pygame.Surface, fps: int) -> None:
        """Draw, and wait out the frame. Once a person has closed the window, do neither."""
        if self._dismissed:
            return
        display = pygame.display.get_surface()
        if display is None or display.size != picture.size:
            display = _open(picture.size)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            return
        display.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(fps)

    def close(self) -> None:
        if not self._dismissed:
            self._dismissed = True
            pygame.display.quit()


def _open(size: tuple[int, int]) -> pygame.Surface:
    advice = "Use render_mode='rgb_array' or 'ansi'."
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # Or `kill` would only close the window.
    try:
        pygame.display.init()
        display = pygame.display.set_mode(size)
    except pygame.error as error:
        raise OSError(f"No window opens: {error}. {advice}") from None
    if (
        pygame.display.get_driver() in ("offscreen", "dummy")
        and "SDL_VIDEODRIVER" not in os.environ
    ):
        warnings.warn(f"There is no display to show the table on. {advice}", stacklevel=2)
    pygame.display.set_caption("Mau Mau")
    return display
