"""`maumau play`"""

import argparse
import shlex
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from maumau_env import Record, Rules, as_seed

from .._util.extras import require_extra
from ..players.baselines.registry import full_name
from ..table.saving import FOLDER, free_name
from ..table.screen import Screen
from ..table.session import Sitting, label_of
from ..table.terminal import Terminal
from . import options

# The default opponents, which play short rounds.
IN_TERMINAL, IN_BROWSER = "champion-v1", "expert-v2"
PORT = 8327  # Always the same, so that an open page finds a restarted server.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "opponents",
        nargs="*",
        metavar="AGENT",
        help=f"one for each other seat, or one for them all (default: {IN_TERMINAL}; "
        f"in the browser, {IN_BROWSER})",
    )
    options.add_rules(parser)
    options.add_seed(parser, default=None)
    add("--save", type=Path, metavar="FILE", help=f"the record (default: a new file in {FOLDER})")
    add("--overwrite", action="store_true", help="let --save replace a file")
    add("--resume", metavar="RECORD", help="go on with an unfinished match, in seat 0")
    add("--browser", action="store_true", help="play in the browser, served on this machine")
    add("--port", type=int, metavar="N", help=f"for --browser; 0 is any free one (default: {PORT})")
    add("--no-open", action="store_true", help="with --browser, only print the address")


def run(arguments: argparse.Namespace) -> None:
    if arguments.save and arguments.save.is_dir():
        raise ValueError(f"--save needs the name of a file, and {arguments.save} is a folder.")
    if not arguments.browser and (arguments.port is not None or arguments.no_open):
        raise ValueError("--port and --no-open go with --browser.")
    start = _resumed(arguments) if arguments.resume else _new_match(arguments)
    (_in_browser if arguments.browser else _in_terminal)(arguments, start)


def _in_terminal(arguments: argparse.Namespace, start: Record) -> None:
    _check_free(arguments)
    path = arguments.save or FOLDER / time.strftime("%Y-%m-%d-%H%M%S.maumau")
    screen = Screen()
    sitting = Sitting(start, _opponents(arguments.opponents, start, IN_TERMINAL))
    with suppress(ImportError):
        import readline  # noqa: F401, for it gives `input` the arrow keys.
    screen.say("Type a move such as 7h or draw; or help, hint or quit.")
    try:
        Terminal(sitting, screen).play()
    finally:
        _save(sitting.record(), path if arguments.overwrite else free_name(path), screen)


def _in_browser(arguments: argparse.Namespace, start: Record) -> None:
    require_extra("web", "The browser table", "starlette", "uvicorn")
    from ..table.server import server
    from ..table.server.room import Room
    from ..table.server.shelf import Shelf

    opponents = _opponents(arguments.opponents, start, IN_BROWSER)
    any_port = arguments.port is None
    with server.listen(PORT if any_port else arguments.port, any_port) as listener:
        Sitting(start, opponents)  # An opponent that cannot play is better refused here.
        shelf = Shelf(arguments.save, arguments.overwrite)
        room = Room(start.rules, opponents, arguments.seed, shelf)
        if (latest := room.take_up_latest()) is None:
            _check_free(arguments)
        if latest and _is_restart(arguments, start, latest):
            room.go_on()
        elif arguments.resume:
            room.begin(start, opponents)
        address = "http://{}:{}/".format(*listener.getsockname())
        print(f"The table is at {address}\nEvery move is saved. Ctrl-C stops it.", flush=True)
        if not arguments.no_open:  # A text browser would not return.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve(room, listener)


def _is_restart(arguments: argparse.Namespace, start: Record, latest: Record) -> bool:
    """Whether this could be the command that began the latest match, which is unfinished."""
    if arguments.resume:
        alike = all(
            getattr(latest, key) == getattr(start, key) for key in ("rules", "seed", "deck")
        )
        alike &= latest.moves[: len(start.moves)] == start.moves
    else:
        typed = options.typed_rules(arguments).items()
        alike = all(getattr(latest.rules, field) == value for field, value in typed)
        alike &= arguments.seed in (None, latest.seed)
    named = {label_of(name) for name in arguments.opponents}
    return alike and named <= set(latest.players or ()) and latest.winner is None


def _check_free(arguments: argparse.Namespace) -> None:
    if arguments.save and arguments.save.exists() and not arguments.overwrite:
        raise ValueError(f"{arguments.save} exists. Choose another name, or add --overwrite.")


def _new_match(arguments: argparse.Namespace) -> Record:
    if len(arguments.opponents) > 3:
        raise ValueError(f"A table has room for 3 opponents, not {len(arguments.opponents)}.")
    rules = options.rules_from(arguments, Rules(num_players=max(len(arguments.opponents), 1) + 1))
    return Record(rules, as_seed(arguments.seed))


def _resumed(arguments: argparse.Namespace) -> Record:
    if options.typed_rules(arguments) or arguments.seed is not None:
        raise ValueError("--resume takes the rules and the seed from the record.")
    record = Record.load(arguments.resume)
    if record.winner is not None:
        raise ValueError(f"The match in {arguments.resume} is over. Watch it with maumau replay.")
    return record


def _opponents(named: list[str], start: Record, default: str) -> list[str]:
    seats = start.rules.num_players - 1
    if not named and start.players:
        named = list(start.players[1:])
        if not all(map(full_name, named)):  # A record from elsewhere must not choose code to run.
            raise ValueError(f"Name the opponents again. The record has {', '.join(named)}.")
    if len(named) not in (0, 1, seats):
        raise ValueError(f"{len(named)} opponents do not fit a match of {seats + 1} players.")
    return named if len(named) == seats else (named or [default]) * seats


def _save(record: Record, path: Path, screen: Screen) -> None:
    try:
        record.save(path)
    except OSError:
        print(f"# This match could not be saved. Copy it into a file.\n{record}")
        raise
    commands = ["replay", "review"] if record.game().is_over else ["play --resume"]
    lines = [f"  maumau {command} {shlex.quote(path.as_posix())}" for command in commands]
    screen.say("\n".join(["Saved. To come back to it:", *lines]))
