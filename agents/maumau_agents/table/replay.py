"""A saved match, to be stepped through forth and back, or made into an animation."""

import io
from itertools import pairwise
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
        self._narrator = narrator = Narrator(players_of(record), seat)
        # By position, which is the number of moves made: what the last move did.
        self.stories = [[], *(narrator.step(self._game, action) for action in record.moves)]
        ends = [position for position, story in enumerate(self.stories) if len(story) > 1]
        if not self._game.is_over:
            ends.append(len(record.moves))
        # From each deal to just after the round's last move.
        self.rounds = [range(deal, end + 1) for deal, end in pairwise([0, *ends])]
        for offender, why in record.forfeits:
            self.stories[-1].append(f"{narrator.names[offender]} forfeited: {printable(why)}")
        if record.forfeits and record.winner is not None:
            self.stories[-1].append(f"{narrator.names[record.winner]} won the match by forfeit")

    def render(self, position: int, renderer: Renderer, caption: str = "") -> Any:
        if position < len(self._game.history):
            self._game = self._record.game(0)
        for action in self._record.moves[len(self._game.history) : position]:
            self._game.step(action)
        seat, names = self._narrator.seat, self._narrator.names
        return renderer.render(self._game, seat, players=names, caption=caption)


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
        return playback.render(position, renderer, "; ".join(playback.stories[position][:2]))

    # With one palette for all, a frame stores only the pixels that changed.
    samples = [*positions[:: len(positions) // _PALETTE_FRAMES + 1], positions[-1]]
    strip = Image.fromarray(np.vstack([picture(position) for position in samples]))
    palette = strip.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    frames, durations = [], []
    with progress_meter(True, len(positions), "frames") as show:
        for position in positions:
            frame = Image.fromarray(picture(position))
            frames.append(frame.quantize(palette=palette, dither=Image.Dither.NONE))
            lingers = len(playback.stories[position]) > 1 or position == positions[-1]
            durations.append(round(1000 * seconds * (_LINGER if lingers else 1)))
            show(len(frames))
    file = io.BytesIO()
    how = {"append_images": frames[1:], "duration": durations, "loop": 0, "comment": "maumau"}
    frames[0].save(file, "GIF", save_all=True, **how)
    return file.getvalue()
