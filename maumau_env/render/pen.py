"""Smooth shapes and words. pygame's own have hard edges, so these are drawn large and shrunk."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

import pygame

Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]  # Left, top, width, height.

_ZOOM = 4
_CLUBS, _DIAMONDS, _HEARTS, _SPADES = range(4)


def _heart(angle: float) -> Point:
    waves = 13 * math.cos(angle) - 5 * math.cos(2 * angle) - 2 * math.cos(3 * angle)
    return math.sin(angle) ** 3 * 0.47, -(waves - math.cos(4 * angle) + 2.5) / 30


# Outlines in a square of side 1 around the origin.
_HEART = [_heart(math.tau * step / 60) for step in range(60)]
_SPADE = [(x * 0.93, -0.84 * y - 0.11) for x, y in _HEART]
_DIAMOND = [(0, -0.52), (0.18, -0.24), (0.4, 0), (0.18, 0.24)]
_DIAMOND += [(-x, -y) for x, y in _DIAMOND]
_OUTLINES = {_DIAMONDS: _DIAMOND, _HEARTS: _HEART, _SPADES: _SPADE}
_STEM = [(0.03, -0.1), (0.06, 0.33), (0.19, 0.5), (-0.19, 0.5), (-0.06, 0.33), (-0.03, -0.1)]
_LEAVES = [(0.0, -0.27), (-0.25, 0.09), (0.25, 0.09)]


class Pen:
    """Draws on a clear sheet, in the pixels of the finished picture."""

    def __init__(self, width: float, height: float, zoom: int = _ZOOM) -> None:
        self._size, self._zoom = (math.ceil(width), math.ceil(height)), zoom
        self._sheet = pygame.Surface([side * zoom for side in self._size], pygame.SRCALPHA)

    def box(self, colour: str, box: Box, radius: float = 0, line: float = 0) -> None:
        """Filled, or an outline if `line` gives its width."""
        left, top, width, height, radius, line = self._zoomed([*box, radius, line])
        pygame.draw.rect(self._sheet, colour, (left, top, width, height), int(line), int(radius))

    def disc(self, colour: str, centre: Point, radius: float) -> None:
        pygame.draw.circle(self._sheet, colour, self._zoomed(centre), radius * self._zoom)

    def polygon(self, colour: str, points: Iterable[Point]) -> None:
        pygame.draw.polygon(self._sheet, colour, [self._zoomed(point) for point in points])

    def suit(self, colour: str, suit: int, centre: Point, size: float) -> None:
        def placed(points: Iterable[Point]) -> list[Point]:
            return [(centre[0] + x * size, centre[1] + y * size) for x, y in points]

        if suit == _CLUBS:
            for leaf in placed(_LEAVES):
                self.disc(colour, leaf, 0.235 * size)
            self.disc(colour, centre, 0.13 * size)
        else:
            self.polygon(colour, placed(_OUTLINES[suit]))
        if suit in (_CLUBS, _SPADES):
            self.polygon(colour, placed(_STEM))

    def text(self, colour: str, text: str, centre: Point, size: int, widest: float = 1e6) -> None:
        """Words around a centre, squeezed if they are wider than `widest`."""
        font = _font(size * self._zoom)
        if not font.size(text)[0]:  # pygame refuses to draw a lone accent.
            return
        large = font.render(text, True, colour)
        if large.width > widest * self._zoom:
            large = pygame.transform.smoothscale(large, (widest * self._zoom, large.height))
        self._sheet.blit(large, large.get_rect(center=self._zoomed(centre)))

    def repeat_upside_down(self) -> None:
        """Add all that is drawn so far, turned half-way round, as on a playing card."""
        self._sheet.blit(pygame.transform.flip(self._sheet, True, True), (0, 0))

    def finish(self) -> pygame.Surface:
        """The picture, with premultiplied alpha so that its edges get no dark fringe."""
        return pygame.transform.smoothscale(self._sheet.premul_alpha(), self._size)

    def _zoomed(self, numbers: Iterable[float]) -> list[float]:
        return [number * self._zoom for number in numbers]


def stamp(picture: pygame.Surface, finished: pygame.Surface, centre: Point) -> None:
    """Put what a `Pen` has finished on a picture."""
    place = finished.get_rect(center=(round(centre[0]), round(centre[1])))
    picture.blit(finished, place, special_flags=pygame.BLEND_PREMULTIPLIED)


@lru_cache(maxsize=256)
def label(colour: str, text: str, size: int, widest: int = 900) -> pygame.Surface:
    """Finished words, cut short if they are wider than `widest`."""
    font, text = _font(size * _ZOOM), text[:200]
    while font.size(text)[0] > widest * _ZOOM:
        text = text[:-2] + "…"
    width = max(font.size(text)[0] / _ZOOM, 1)
    pen = Pen(width, size)
    pen.text(colour, text, (width / 2, size / 2), size)
    return pen.finish()


def _font(size: int) -> pygame.Font:
    """The font that comes with pygame. It is never kept: a `pygame.quit()` would spoil it."""
    pygame.font.init()
    return pygame.Font(None, size)
