"""`maumau play`"""

import argparse
import itertools
import shlex
import time
from contextlib import suppress
from pathlib import Path

from maumau_env import Record, Rules, as_seed

from ..players.builtin import full_name
from ..table.screen import Screen
from ..table.sitting import Sitting
from ..table.terminal import Terminal
from . import options

_FOLDER = Path("runs", "matches")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "opponents",
        nargs="*",
        metavar="AGENT",
        help="one for each other seat, or one for them all (default: champion)",
    )
    options.add_rules(parser)
    options.add_seed(parser, default=None)
    add("--save", type=Path, metavar="FILE", help=f"the record (default: a new file in {_FOLDER})")
    add("--overwrite", action="store_true", help="let --save replace a file")
    add("--resume", metavar="RECORD", help="go on with an unfinished match, in seat 0")


def run(arguments: argparse.Namespace) -> None:
    path = arguments.save or _FOLDER / time.strftime("%Y-%m-%d-%H%M%S.maumau")
    if path.is_dir():
        raise ValueError(f"--save needs the name of a file, and {path} is a folder.")
    if arguments.save and path.exists() and not arguments.overwrite:
        raise ValueError(f"{path} exists. Choose another name, or add --overwrite.")
    start = _resumed(arguments) if arguments.resume else _new_match(arguments)
    screen = Screen()
    sitting = Sitting(start, _opponents(arguments.opponents, start))
    with suppress(ImportError):
        import readline  # noqa: F401, for it gives `input` the arrow keys.
    screen.say("Type a move such as 7h or draw; or help, hint or quit.")
    try:
        Terminal(sitting, screen).play()
    finally:
        _save(sitting.record(), path if arguments.overwrite else _free_name(path), screen)


def _new_match(arguments: argparse.Namespace) -> Record:
    if len(arguments.opponents) > 3:
        raise ValueError(f"A table has room for 3 opponents, not {len(arguments.opponents)}.")
    rules = options.rules_from(arguments, Rules(num_players=max(len(arguments.opponents), 1) + 1))
    return Record(rules, as_seed(arguments.seed))


def _resumed(arguments: argparse.Namespace) -> Record:
    if arguments.rule or arguments.players is not None or arguments.seed is not None:
        raise ValueError("--resume takes the rules and the seed from the record.")
    record = Record.load(arguments.resume)
    if record.game().is_over:
        raise ValueError(f"The match in {arguments.resume} is over. Watch it with maumau replay.")
    return record


def _opponents(named: list[str], start: Record) -> list[str]:
    seats = start.rules.num_players - 1
    if not named and start.players:
        named = list(start.players[1:])
        if not all(map(full_name, named)):  # A record from elsewhere must not choose code to run.
            raise ValueError(f"Name the opponents again. The record has {', '.join(named)}.")
    if len(named) not in (0, 1, seats):
        raise ValueError(f"{len(named)} opponents do not fit a match of {seats + 1} players.")
    return named if len(named) == seats else (named or ["champion"]) * seats


def _free_name(path: Path) -> Path:
    """Another match may have taken the name while this one was played."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


def _save(record: Record, path: Path, screen: Screen) -> None:
    try:
        record.save(path)
    except OSError:
        print(f"# This match could not be saved. Copy it into a file.\n{record}")
        raise
    command = "replay" if record.game().is_over else "play --resume"
    screen.say(f"Saved. To come back to it:\n  maumau {command} {shlex.quote(path.as_posix())}")
