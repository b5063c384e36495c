"""`maumau replay`"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from maumau_env import Record, Renderer, iter_records, write_atomically
from maumau_env._util.text import printable

from .._util.extras import require_extra
from .._util.outputs import check_output
from ..scenes.narration import players_of
from ..table.replay import Playback, animate
from ..table.terminal import Screen

_KEYS = "Enter: next move, b: back, r: next round, e: end, a number: that move, q: quit"
_MOST_NAMES = 40
_SHORTEST, _LONGEST = 0.02, 60  # Browsers slow a quicker GIF down.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("record", metavar="RECORD", help="a file of one or more matches, or a folder of such files")
    add("--match", type=int, default=0, metavar="N", help="which match, from 0 (default: 0)")
    add("--lost-by", metavar="NAME", help="count only the matches that this player lost")
    add("--forfeited-by", metavar="NAME", help="count only the matches that this player forfeited")
    add("--list", action="store_true", help="print a line for each match instead")
    add("--round", type=int, metavar="N", help="only this round, from 1")
    add("--seat", type=int, metavar="N", help="show only this seat's hand (default: all)")
    add("--gif", type=Path, metavar="FILE", help="write an animation instead")
    add("--seconds", type=float, default=1, metavar="S", help="per move in the GIF (default: 1)")


def run(arguments: argparse.Namespace) -> None:
    if arguments.list:
        for index, record in enumerate(_picked(arguments)):
            print(f"{index}: {_summary(record)}")
        return
    playback = Playback(_chosen(arguments), arguments.seat)
    rounds = playback.rounds
    if arguments.round is not None:
        if not 1 <= arguments.round <= len(rounds):
            raise ValueError(f"--round must be from 1 to {len(rounds)}, not {arguments.round}.")
        rounds = [rounds[arguments.round - 1]]
    positions = range(rounds[0].start, rounds[-1].stop)
    if arguments.gif is not None:
        check_output(arguments.gif, "gif", [arguments.record])
        _write_gif(playback, positions, arguments.gif, arguments.seconds)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _browse(playback, positions)
    else:
        screen = Screen()
        for position in positions:
            _show(screen, playback, position, positions[-1])


def _chosen(arguments: argparse.Namespace) -> Record:
    if arguments.lost_by is None and arguments.forfeited_by is None:
        try:  # This is quicker, as it does not replay the matches before it.
            return Record.load(arguments.record, arguments.match)
        except IndexError as error:
            raise ValueError(error) from None
    for index, record in enumerate(_picked(arguments)):
        if index == arguments.match:
            return record
    raise ValueError(f"Such matches go from 0 to {index:,}, not to {arguments.match:,}.")


def _picked(arguments: argparse.Namespace) -> Iterator[Record]:
    """The matches that `--lost-by` and `--forfeited-by` leave, which must be some."""
    wanted = {"lost": arguments.lost_by, "forfeited": arguments.forfeited_by}
    wanted = {how: name for how, name in wanted.items() if name is not None}
    everybody: set[str] = set()
    found = False
    for record in iter_records(arguments.record):
        players = players_of(record)
        everybody.update(players)
        offenders = {players[seat] for seat, _ in record.forfeits}
        names = {"lost": _losers(players, record.winner), "forfeited": offenders}
        if all(name in names[how] for how, name in wanted.items()):
            found = True
            yield record
    if absent := sorted(set(wanted.values()) - everybody):
        shown = ", ".join(sorted(everybody)[:_MOST_NAMES])
        raise ValueError(f"{absent[0]} plays in no match of {arguments.record}. These do: {shown}.")
    if not found:
        asked = " and ".join(f"{how} by {name}" for how, name in wanted.items())
        raise ValueError(f"No match in {arguments.record} was {asked}.")


def _losers(players: tuple[str, ...], winner: int | None) -> set[str]:
    """One who fills several seats loses only if another player wins, or if there is no other."""
    if winner is None:
        return set()
    return set(players) - {players[winner]} or set(players)


def _summary(record: Record) -> str:
    players = players_of(record)
    scores = ", ".join(
        f"{name} {score}" for name, score in zip(players, record.scores, strict=True)
    )
    result = "unfinished" if record.winner is None else f"won by {players[record.winner]}"
    forfeits = (f"{players[seat]} forfeited: {reason}" for seat, reason in record.forfeits)
    return printable("; ".join([scores, result, *forfeits]))


def _write_gif(playback: Playback, positions: range, path: Path, seconds: float) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {path}.")
    if not _SHORTEST <= seconds <= _LONGEST:
        raise ValueError(f"--seconds must be from {_SHORTEST} to {_LONGEST}, not {seconds}.")
    require_extra("render", "A GIF", "PIL", "pygame")
    content = animate(playback, positions, seconds)
    write_atomically(path, content)
    Screen().say(f"Wrote {path}: {len(positions):,} frames, {len(content) / 1000:,.0f} kB.")


def _browse(playback: Playback, positions: range) -> None:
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
        next_deal = next((moves.start for moves in playback.rounds if moves.start > position), last)
        targets = {"": position + 1, "b": position - 1, "r": next_deal, "e": last}
        target = int(key) if key.isdecimal() and len(key) < 10 else targets.get(key)
        if target is None:
            screen.say(_KEYS, "dim")
        else:
            position = min(max(target, positions[0]), last)
            _show(screen, playback, position, last)


def _show(screen: Screen, playback: Playback, position: int, last: int) -> None:
    story = "\n".join(playback.stories[position]) or "the deal"
    screen.say(f"\nMove {position} of {last}: {story}", "bold")
    screen.say(playback.render(position, Renderer("ansi")))
