"""A saved match, to be stepped through forth and back, or made into an animation."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from maumau_env import Record, Renderer
from maumau_env._util.text import printable

from .._util.progress import progress_meter
from ..scenes.narration import Narrator, players_of

MAX_FRAMES = 1000

_COLOURS = 127
_PALETTE_FRAMES = 12
_LINGER = 3  # How many times as long the end of a round stays.


class Playback:
    """Shows every hand, or only that of `seat`."""

    def __init__(self, record: Record, seat: int | None) -> None:
        seats = range(record.rules.num_players)
        if seat is not None and seat not in seats:
            raise ValueError(f"The seats of this match go from 0 to {seats[-1]}, not to {seat}.")
        self._record, self._game = record, record.game(0)
        self._narrator = Narrator(players_of(record), seat)
        self.position = 0  # How many moves have been made.
        self._last_move: list[str] = []

    @property
    def story(self) -> list[str]:
        """What the last move did, and after the very last, who forfeited."""
        record, names = self._record, self._narrator.names
        if self.position < len(record.moves) or record.winner is None or not record.forfeits:
            return self._last_move
        forfeits = [f"{names[seat]} forfeited: {printable(why)}" for seat, why in record.forfeits]
        return [*self._last_move, *forfeits, f"{names[record.winner]} won the match by forfeit"]

    def seek(self, position: int) -> None:
        if position not in (self.position, self.position + 1):
            self.position, self._last_move = max(position - 1, 0), []
            self._game = self._record.game(self.position)
        if position > self.position:
            self._last_move = self._narrator.step(self._game, self._record.moves[self.position])
            self.position = position

    def render(self, renderer: Renderer, caption: str = "") -> Any:
        seat, names = self._narrator.seat, self._narrator.names
        return renderer.render(self._game, seat, players=names, caption=caption)

    def rounds(self) -> Iterator[range]:
        """Each round's positions, from its deal to just after its last move."""
        game, first, ended = self._record.game(0), 0, 0
        for position, action in enumerate(self._record.moves, 1):
            game.step(action)
            if game.rounds_played > ended:
                yield range(first, position + 1)
                first, ended = position, ended + 1
        if not game.is_over:
            yield range(first, len(self._record.moves) + 1)


def animate(playback: Playback, positions: range, seconds: float) -> bytes:
    """A GIF with one frame per position, each shown for that long."""
    from PIL import Image

    if len(positions) > MAX_FRAMES:
        raise ValueError(
            f"This would be {len(positions):,} frames, and a GIF has at most {MAX_FRAMES:,}. "
            "Choose one round with --round."
        )
    renderer = Renderer("rgb_array")

    def picture(position: int) -> Any:
        playback.seek(position)
        return playback.render(renderer, "; ".join(playback.story[:2]))

    # With one palette for all, a frame stores only the pixels that changed.
    samples = [*positions[:: len(positions) // _PALETTE_FRAMES + 1], positions[-1]]
    strip = Image.fromarray(np.vstack([picture(position) for position in samples]))
    palette = strip.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    frames, durations = [], []
    with progress_meter(True, len(positions), "frames") as show:
        for position in positions:
            frame = Image.fromarray(picture(position))
            frames.append(frame.quantize(palette=palette, dither=Image.Dither.NONE))
            lingers = len(playback.story) > 1 or position == positions[-1]
            durations.append(round(1000 * seconds * (_LINGER if lingers else 1)))
            show(len(frames))
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
