"""The faces and the back of the cards."""

from functools import cache

import pygame

from ..cards import ACE, EIGHT, JACK, KING, NINE, QUEEN, RANK_NAMES, SEVEN, TEN, rank_of, suit_of
from .pen import Pen, Point, stamp

WIDTH, HEIGHT = 84, 118
INDEX_WIDTH, INDEX_HEIGHT = 19, 40  # The corner that must stay in sight when cards overlap.

PAPER, BLACK, RED, BLUE, GOLD = "#fdfcf7", "#1b1b22", "#c8202f", "#27478f", "#f2c14e"
SUIT_COLOURS = (BLACK, RED, RED, BLACK)
_EDGE, _SKIN, _CREAM = "#6f7570", "#f7d3ac", "#fbf1d5"

_MIDDLE: Point = (WIDTH / 2, HEIGHT / 2)
_PIP = 14.5

# Pips as offsets from the middle: those that repeat upside down, and those that do not.
_SIDES: list[Point] = [(-14, -37), (14, -37)]
_FOUR_ROWS: list[Point] = [*_SIDES, (-14, -12.5), (14, -12.5)]
_PIPS: dict[int, tuple[list[Point], list[Point]]] = {
    SEVEN: (_SIDES, [(-14, 0), (14, 0), (0, -18.5)]),
    EIGHT: ([*_SIDES, (0, -18.5)], [(-14, 0), (14, 0)]),
    NINE: (_FOUR_ROWS, [(0, 0)]),
    TEN: ([*_FOUR_ROWS, (0, -25)], []),
}


@cache
def card_picture(card: int | None) -> pygame.Surface:
    """That card, or a back for `None`."""
    blank = Pen(WIDTH, HEIGHT)
    blank.box(_EDGE, (0, 0, WIDTH, HEIGHT), radius=7)
    blank.box(PAPER, (1, 1, WIDTH - 2, HEIGHT - 2), radius=6)
    picture, pen = blank.finish(), Pen(WIDTH, HEIGHT)
    if card is None:
        _draw_back(pen)
    else:
        _draw_face(pen, suit_of(card), rank_of(card))
    stamp(picture, pen.finish(), _MIDDLE)
    return picture


def _around(centre: Point, *offsets: Point) -> list[Point]:
    return [(centre[0] + x, centre[1] + y) for x, y in offsets]


def _draw_back(pen: Pen) -> None:
    pen.box(BLUE, (5, 5, WIDTH - 10, HEIGHT - 10), radius=4)
    for column in range(-3, 4):
        for row in range(-4, 5):
            (centre,) = _around(_MIDDLE, (9 * column, 11 * row))
            pen.polygon("#5476c2", _around(centre, (0, -5.5), (4.5, 0), (0, 5.5), (-4.5, 0)))
    pen.disc(PAPER, _MIDDLE, 16)
    pen.disc(BLUE, _MIDDLE, 14)
    pen.text(PAPER, "M", (_MIDDLE[0], _MIDDLE[1] + 1), 26)


def _draw_face(pen: Pen, suit: int, rank: int) -> None:
    colour = SUIT_COLOURS[suit]
    repeated, single = _PIPS.get(rank, ([], []))
    pen.text(colour, RANK_NAMES[rank], (10.5, 14), 24, widest=16)
    pen.suit(colour, suit, (10.5, 30), 13)
    for centre in _around(_MIDDLE, *repeated):
        pen.suit(colour, suit, centre, _PIP)
    if rank in (JACK, QUEEN, KING):
        _draw_figure(pen, suit, rank)
    pen.repeat_upside_down()
    for centre in _around(_MIDDLE, *single):
        pen.suit(colour, suit, centre, _PIP)
    if rank == ACE:
        pen.suit(colour, suit, _MIDDLE, 42)


def _draw_figure(pen: Pen, suit: int, rank: int) -> None:
    """The upper half of a court card."""
    colour = SUIT_COLOURS[suit]
    robe, trim = (RED, BLUE) if colour == RED else (BLUE, RED)
    hair = {JACK: "#7a4a21", QUEEN: "#d9912a", KING: "#aeb2ba"}[rank]
    head = (_MIDDLE[0], 31)

    def shape(paint: str, *right_half: Point) -> None:
        """A shape that is the same on both sides of the figure's nose."""
        left_half = [(-x, y) for x, y in reversed(right_half)]
        pen.polygon(paint, _around(head, *right_half, *left_half))

    pen.box(robe, (19.5, 8, WIDTH - 39, HEIGHT / 2 - 8))
    pen.box(_CREAM, (20.5, 9, WIDTH - 41, HEIGHT / 2 - 9))
    shape(robe, (5, 9), (16, 13), (21.5, 20), (21.5, 28))
    shape(trim, (7, 10), (4, 28))
    shape(GOLD, (21.5, 26.5), (21.5, 28))
    if rank == QUEEN:
        shape(hair, (7, -9), (11, -3), (11, 6), (14, 14), (6, 14))
    else:
        shape(hair, (8, -8), (10.5, -2), (11, 6), (6, 7))
    shape(GOLD if rank == KING else PAPER, (6, 8), (11, 11), (0, 18))
    pen.disc(_SKIN, head, 8)
    if rank == KING:
        shape(hair, (0, 2), (4, 2.5), (8.5, 1), (7, 8), (0, 15))
        shape(GOLD, (0, -19), (3.5, -12), (11, -18), (9, -5))
        pen.disc(trim, (head[0], head[1] - 8.5), 1.8)
    elif rank == QUEEN:
        shape(GOLD, (0, -16), (2.5, -10), (8, -14), (7, -5.5))
        for pearl in _around(head, (-8, -14.5), (0, -16.5), (8, -14.5)):
            pen.disc(trim, pearl, 1.7)
    else:
        pen.polygon(GOLD, _around(head, (3, -10), (9, -18), (18, -20), (14, -13)))
        pen.polygon(trim, _around(head, (-14, -6), (-10, -12), (2, -14), (10, -10), (10, -5)))
    for eye in _around(head, (-3, -1), (3, -1)):
        pen.disc(BLACK, eye, 1)
    shape(RED, (2.2, 3.8), (1, 5))
    for centre in _around(head, (-13, 21), (13, 21)):
        pen.suit(PAPER, suit, centre, 7.5)
