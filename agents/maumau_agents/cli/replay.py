"""`maumau replay`"""

import argparse
import sys
from pathlib import Path

from maumau_env import Record, Renderer, write_atomically

from ..extras import require_extra
from ..table.playback import Playback
from ..table.screen import Screen

_KEYS = "Enter: next move, b: back, r: next round, e: end, a number: that move, q: quit"
_SHORTEST, _LONGEST = 0.02, 60  # Browsers slow a quicker GIF down.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("record", metavar="RECORD", help="a file of one or more matches, or a folder of such files")
    add("--match", type=int, default=0, metavar="N", help="which match, from 0 (default: 0)")
    add("--round", type=int, metavar="N", help="only this round, from 1")
    add("--seat", type=int, metavar="N", help="show only this seat's hand (default: all)")
    add("--gif", type=Path, metavar="FILE", help="write an animation instead")
    add("--seconds", type=float, default=1, metavar="S", help="per move in the GIF (default: 1)")


def run(arguments: argparse.Namespace) -> None:
    try:
        record = Record.load(arguments.record, arguments.match)
    except IndexError as error:
        raise ValueError(error) from None
    playback = Playback(record, arguments.seat)
    rounds = list(playback.rounds())
    if arguments.round is not None:
        if not 1 <= arguments.round <= len(rounds):
            raise ValueError(f"--round must be from 1 to {len(rounds)}, not {arguments.round}.")
        rounds = [rounds[arguments.round - 1]]
    positions = range(rounds[0].start, rounds[-1].stop)
    if arguments.gif is not None:
        _write_gif(playback, positions, arguments.gif, arguments.seconds)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _browse(playback, positions, [each.start for each in rounds])
    else:
        screen = Screen()
        for position in positions:
            _show(screen, playback, position, positions[-1])


def _write_gif(playback: Playback, positions: range, path: Path, seconds: float) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {path}.")
    if not _SHORTEST <= seconds <= _LONGEST:
        raise ValueError(f"--seconds must be from {_SHORTEST} to {_LONGEST}, not {seconds}.")
    require_extra("render", "A GIF", "PIL", "pygame")
    from ..table.gif import animate

    content = animate(playback, positions, seconds)
    write_atomically(path, content)
    Screen().say(f"Wrote {path}: {len(positions):,} frames, {len(content) / 1000:,.0f} kB.")


def _browse(playback: Playback, positions: range, deals: list[int]) -> None:
    screen, position, last = Screen(), positions[0], positions[-1]
    _show(screen, playback, position, last)
    screen.say(_KEYS, "dim")
    while True:
        try:
            key = screen.ask().lower()
        except EOFError:
            return
        if key in ("q", "quit", "exit") or (not key and position == last):
            return
        next_deal = next((deal for deal in deals if deal > position), last)
        targets = {"": position + 1, "b": position - 1, "r": next_deal, "e": last}
        target = int(key) if key.isdecimal() and len(key) < 10 else targets.get(key)
        if target is None:
            screen.say(_KEYS, "dim")
        else:
            position = min(max(target, positions[0]), last)
            _show(screen, playback, position, last)


def _show(screen: Screen, playback: Playback, position: int, last: int) -> None:
    playback.seek(position)
    story = "\n".join(playback.story) or "the deal"
    screen.say(f"\nMove {position} of {last}: {story}", "bold")
    screen.say(playback.render(Renderer("ansi")))
