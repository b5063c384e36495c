"""The window of the "human" mode."""

import pygame


class Window:
    """Each has a window of its own, so that two environments can be watched side by side."""

    def __init__(self, size: tuple[int, int]) -> None:
        try:
            pygame.display.init()
            self._window: pygame.Window | None = pygame.Window("Mau Mau", size)
        except pygame.error as error:
            raise OSError(f"No window opens ({error}). Use render_mode='rgb_array'.") from None
        self._clock = pygame.time.Clock()

    def show(self, picture: pygame.Surface, fps: int) -> None:
        """Draw, and wait out the frame. Once a person has closed the window, do neither."""
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                self.close()
        if self._window is not None:
            self._window.get_surface().blit(picture)
            self._window.flip()
            self._clock.tick(fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
