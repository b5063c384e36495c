"""The table as a picture."""

import numpy as np
import pygame
from numpy.typing import NDArray

from .scene import Scene
from .text import draw_text


def draw_table(scene: Scene) -> pygame.Surface:
    pygame.font.init()
    picture = pygame.Surface((960, 640))
    picture.fill("darkgreen")
    picture.blit(pygame.Font(None, 32).render(draw_text(scene), True, "white"), (24, 24))
    return picture


def pixels_of(picture: pygame.Surface) -> NDArray[np.uint8]:
    """A new array of shape (height, width, 3)."""
    pixels = np.frombuffer(pygame.image.tobytes(picture, "RGB"), np.uint8)
    return pixels.reshape(picture.height, picture.width, 3).copy()
