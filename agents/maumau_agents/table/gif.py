"""A match as an animation."""

import io

import numpy as np
from PIL import Image
from rich.console import Console
from rich.progress import track

from maumau_env import Renderer

from .playback import Playback

MAX_FRAMES = 1000

_COLOURS = 127
_PALETTE_FRAMES = 12
_LINGER = 3  # How many times as long the end of a round stays.


def animate(playback: Playback, positions: range, seconds: float) -> bytes:
    """One frame per position, each shown for that long."""
    if len(positions) > MAX_FRAMES:
        raise ValueError(
            f"This would be {len(positions):,} frames, and a GIF has at most {MAX_FRAMES:,}. "
            "Choose one round with --round."
        )
    renderer = Renderer("rgb_array")

    def picture(position: int) -> Image.Image:
        playback.seek(position)
        return Image.fromarray(playback.render(renderer, "; ".join(playback.story[:2])))

    # With one palette for all, a frame stores only the pixels that changed.
    samples = [*positions[:: len(positions) // _PALETTE_FRAMES + 1], positions[-1]]
    strip = Image.fromarray(np.vstack([np.asarray(picture(position)) for position in samples]))
    palette = strip.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    console, frames, durations = Console(stderr=True), [], []
    quiet = not console.is_terminal
    for position in track(positions, "Drawing", console=console, transient=True, disable=quiet):
        frames.append(picture(position).quantize(palette=palette, dither=Image.Dither.NONE))
        lingers = len(playback.story) > 1 or position == positions[-1]
        durations.append(round(1000 * seconds * (_LINGER if lingers else 1)))
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
