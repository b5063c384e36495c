"""The table from above, with the viewer at the bottom and the next seat on the left."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pygame
from numpy.typing import NDArray

from . import cards
from .cards import BLACK, GOLD, PAPER, RED, SUIT_COLOURS, card_picture
from .pen import Pen, Point, label, stamp
from .scene import Scene, SeatPicture

WIDTH, HEIGHT = 960, 640

_ROOM, _WOOD, _WOOD_EDGE, _FELT, _FELT_MARK = "#15181d", "#6b4226", "#4a2c18", "#1f6e46", "#4d9a70"
_PLATE, _FAINT = "#123f2a", "#a9b4ad"

_CENTRE: Point = (480, 302)
_STOCK, _DISCARD, _SIGN = (400, 302), (502, 302), (594, 302)
_FOOTER = 622
_FACE_STEP, _BACK_STEP = 62, 24  # From card to card, in a hand with room to spare.


class _Place(NamedTuple):
    hand: Point
    width: int
    plate_side: int  # -1 above the cards, 1 below


_BOTTOM, _TOP = _Place((480, 474), 760, 1), _Place((480, 130), 760, -1)
_LEFT, _RIGHT = _Place((160, 322), 244, -1), _Place((800, 322), 244, -1)
_PLACES = {
    2: (_BOTTOM, _TOP),
    3: (_BOTTOM, _Place((170, 216), 260, -1), _Place((790, 216), 260, -1)),
    4: (_BOTTOM, _LEFT, _TOP, _RIGHT),
}


def draw_table(scene: Scene) -> pygame.Surface:
    picture = _empty_table().copy()
    stamp(picture, _arrows(scene.direction), _CENTRE)
    _draw_piles(picture, scene)
    for offset, place in enumerate(_PLACES[len(scene.seats)]):
        _draw_seat(picture, scene.seats[(scene.viewer + offset) % len(scene.seats)], place)
    _draw_footer(picture, scene)
    return picture


def pixels_of(picture: pygame.Surface) -> NDArray[np.uint8]:
    """A new array of shape (height, width, 3)."""
    pixels = np.frombuffer(pygame.image.tobytes(picture, "RGB"), np.uint8)
    return pixels.reshape(picture.height, picture.width, 3).copy()


@cache
def _empty_table() -> pygame.Surface:
    pen = Pen(WIDTH, HEIGHT, zoom=2)
    pen.box(_ROOM, (0, 0, WIDTH, HEIGHT))
    for colour, inset in ((_WOOD_EDGE, 4), (_WOOD, 6), (_WOOD_EDGE, 15), (_FELT, 17)):
        pen.box(colour, (inset, inset, WIDTH - 2 * inset, 606 - 2 * inset), radius=110 - inset)
    width, height = cards.WIDTH - 4, cards.HEIGHT - 4
    pen.box(_FELT_MARK, (_STOCK[0] - width / 2, _STOCK[1] - height / 2, width, height), 7, line=2)
    return pen.finish()


@cache
def _arrows(direction: int) -> pygame.Surface:
    """Two arcs around the piles. Play to the left goes clockwise."""
    across, down = 178, 97
    pen = Pen(2 * across + 30, 2 * down + 30)

    def at(degrees: float, out: float) -> Point:
        x, y = math.cos(math.radians(degrees)) * direction, math.sin(math.radians(degrees))
        return across + 15 + (across + out) * x, down + 15 + (down + out) * y

    arc = range(205, 322)
    head = [at(arc.stop, 10), at(arc.stop + 11, 0), at(arc.stop, -10)]
    pen.polygon(_FELT_MARK, [*(at(d, 2.5) for d in arc), *head, *(at(d, -2.5) for d in arc[::-1])])
    pen.repeat_upside_down()
    return pen.finish()


def _draw_piles(picture: pygame.Surface, scene: Scene) -> None:
    for layer in reversed(range(math.ceil(scene.stock_size / 6))):
        stamp(picture, card_picture(None), (_STOCK[0] - 2 * layer, _STOCK[1] + 2 * layer))
    stamp(picture, _tag(str(scene.stock_size), PAPER, _PLATE), (_STOCK[0], _STOCK[1] + 62))
    for card in scene.discard[-4:-1]:
        stamp(picture, _askew(card), _DISCARD)
    stamp(picture, card_picture(scene.discard[-1]), _DISCARD)
    if scene.wish is not None or scene.debt or scene.skip_pending:
        stamp(picture, _sign(scene.wish, scene.debt), _SIGN)


@cache
def _askew(card: int) -> pygame.Surface:
    """Each card falls at an angle of its own, so the pile keeps still from frame to frame."""
    return pygame.transform.rotozoom(card_picture(card), (-13, 8, -6, 14, 5)[card % 5], 1)


@cache
def _sign(wish: int | None, debt: int) -> pygame.Surface:
    """The wished suit, or else the cards owed, or else a skip."""
    pen = Pen(64, 104)
    pen.disc(GOLD, (32, 52), 29)
    pen.disc(RED if wish is None else PAPER, (32, 52), 26)
    if wish is not None:
        pen.suit(SUIT_COLOURS[wish], wish, (32, 52), 33)
    elif debt:
        pen.text(PAPER, f"+{debt}", (32, 53), 38, widest=42)
    else:
        pen.box(PAPER, (14, 47, 36, 10), radius=2)
    pen.text(GOLD, "WISH" if wish is not None else "DRAW" if debt else "SKIP", (32, 94), 21)
    return pen.finish()


def _draw_seat(picture: pygame.Surface, seat: SeatPicture, place: _Place) -> None:
    """The hand in as many rows as keep each card's corner in sight, and the name plate."""
    spare, count = place.width - cards.WIDTH, max(len(seat.cards), 1)
    rows = math.ceil(count / (spare // cards.INDEX_WIDTH + 1))
    columns = math.ceil(count / rows)
    step = min(_BACK_STEP if None in seat.cards else _FACE_STEP, spare // max(columns - 1, 1))
    x, y = place.hand
    rise = (rows - 1) * cards.INDEX_HEIGHT / 2
    for index, card in enumerate(seat.cards):
        row, column = divmod(index, columns)
        centre = x + (column - (columns - 1) / 2) * step, y - rise + row * cards.INDEX_HEIGHT
        stamp(picture, card_picture(card), centre)
    plate_y = y + place.plate_side * (rise + cards.HEIGHT / 2 + 26)
    stamp(picture, _plate(seat.name, seat.score, seat.moves or seat.won, seat.deals), (x, plate_y))
    if seat.won:
        stamp(picture, _tag("Winner", BLACK, GOLD, 40), (x, y))
    elif seat.call:
        stamp(picture, _tag(seat.call, PAPER, RED, 28), (x + 62, y - 26))


@lru_cache(maxsize=256)
def _plate(name: str, score: int, lit: bool, deals: bool) -> pygame.Surface:
    pen, ink = Pen(256, 34), BLACK if lit else PAPER
    pen.box(GOLD if lit else _PLATE, (30, 0, 196, 34), radius=17)
    pen.box(_ROOM, (166, 3, 57, 28), radius=14)
    pen.text(GOLD, str(score), (194, 18), 27, widest=46)
    if deals:
        pen.disc(PAPER, (13, 17), 12)
        pen.text(BLACK, "D", (13.5, 18), 22)
    plate = pen.finish()
    stamp(plate, label(ink, name, 24, widest=120), (102, 18))
    return plate


@cache
def _tag(text: str, ink: str, ground: str, size: int = 21) -> pygame.Surface:
    width, height = label(ink, text, size).width + size, size + 2
    pen = Pen(width, height)
    pen.box(ground, (0, 0, width, height), radius=height / 2)
    pen.text(ink, text, (width / 2, height / 2 + 1), size)
    return pen.finish()


def _draw_footer(picture: pygame.Surface, scene: Scene) -> None:
    heading, status = label(_FAINT, scene.heading, 23), label(GOLD, scene.status, 23, widest=380)
    room = WIDTH - heading.width - status.width - 80
    stamp(picture, heading, (16 + heading.width / 2, _FOOTER))
    stamp(picture, label(PAPER, scene.caption, 23, room), (heading.width + 40 + room / 2, _FOOTER))
    stamp(picture, status, (WIDTH - 16 - status.width / 2, _FOOTER))
