"""`maumau play`"""

import argparse
import shlex
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from maumau_env import Record, Rules, as_seed

from .._util.extras import require_extra
from .._util.outputs import check_output
from ..play_loop import Isolation
from ..players.loading.factory import factory_for
from ..table.session import Opponents, Session, seated
from ..table.store import FOLDER, PERSON, MatchFile, MatchStore
from ..table.terminal import Screen, Terminal
from . import options

OPPONENT = "champion"
PORT = 8327  # Always the same, so that an open page finds a restarted server.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "opponents",
        nargs="*",
        metavar="AGENT",
        help=f"one for each other seat, or one for them all (default: {OPPONENT})",
    )
    options.add_rules(parser)
    options.add_seed(parser, default=None)
    add("--save", type=Path, metavar="FILE", help=f"the record (default: a new file in {FOLDER})")
    add("--overwrite", action="store_true", help="in the terminal, let --save replace a record")
    add("--resume", type=Path, metavar="RECORD", help="go on with an unfinished match, in seat 0")
    add("--browser", action="store_true", help="play in the browser, served on this machine")
    add("--port", type=int, metavar="N", help=f"for --browser; 0 is any free one (default: {PORT})")
    add("--no-open", action="store_true", help="with --browser, only print the address")
    options.add_bot_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.browser and (arguments.port is not None or arguments.no_open):
        raise ValueError("--port and --no-open go with --browser.")
    if arguments.browser and arguments.overwrite:
        raise ValueError("The browser table keeps every match. Leave --overwrite out.")
    if arguments.save:
        check_output(arguments.save, "record")
    opponents = Opponents(arguments.opponents, Isolation(**options.bot_options(arguments)))
    start = _resumed(arguments) if arguments.resume else _new_match(arguments)
    names = _opponent_names(arguments.opponents, start)
    if start.players != (PERSON, *names):
        start = seated(start, names)
    if arguments.browser:
        _in_browser(arguments, start, opponents, names)
    else:
        _in_terminal(arguments, start, opponents)


def _in_terminal(arguments: argparse.Namespace, start: Record, opponents: Opponents) -> None:
    store, screen = MatchStore(), Screen()
    if arguments.save and arguments.save.exists() and not arguments.overwrite:
        raise ValueError(f"{arguments.save} exists. Choose another name, or add --overwrite.")
    if arguments.save:
        file = MatchFile(arguments.save.absolute())
    elif arguments.resume and store.holds(arguments.resume, start):
        file = MatchFile(arguments.resume.absolute())
    else:
        file = store.new_file()
    session = Session(start, file, opponents)
    session.start_opponents()
    with suppress(ImportError):
        import readline  # noqa: F401, for it gives `input` the arrow keys.
    screen.say("Type a move such as 7h or draw; or help, hint or quit.")
    try:
        Terminal(session, screen).play()
    finally:
        session.save()
        session.stop_opponents()
        _say_where_saved(session, screen)


def _say_where_saved(session: Session, screen: Screen) -> None:
    if session.save_error:
        print(f"# This match could not be saved. Copy it into a file.\n{session.record}")
        raise session.save_error
    path = session.file.path
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    commands = ["replay", "review"] if session.is_over else ["play --resume"]
    lines = [f"  maumau {command} {shlex.quote(path.as_posix())}" for command in commands]
    screen.say("\n".join(["Saved. To come back to it:", *lines]))


def _in_browser(
    arguments: argparse.Namespace, start: Record, opponents: Opponents, names: list[str]
) -> None:
    require_extra("web", "The browser table", "anyio", "starlette", "uvicorn")
    from ..table import server
    from ..table.server.api import TableApi
    from ..table.server.lobby import Lobby

    store, any_port = MatchStore(arguments.save), arguments.port is None
    api = TableApi(Lobby(opponents, start.rules, names), store, arguments.seed)
    with server.listen(PORT if any_port else arguments.port, any_port) as listener:
        trial = Session(start, store.new_file(), opponents)
        trial.start_opponents()  # One that cannot play is better refused here.
        trial.stop_opponents()
        page = "/"
        if source := arguments.resume:
            match_id = source.stem if store.holds(source, start) else store.continuation(start)
            page = server.address_of(match_id or api.begin(start)["id"])
        address = f"http://{server.LOOPBACK}:{listener.getsockname()[1]}{page}"
        print(f"The table is at {address}\nEvery move is saved. Ctrl-C stops it.", flush=True)
        if not arguments.no_open:  # A text browser would not return.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve(api, listener)


def _new_match(arguments: argparse.Namespace) -> Record:
    if len(arguments.opponents) > 3:
        raise ValueError(f"A table has room for 3 opponents, not {len(arguments.opponents)}.")
    base = Rules(num_players=max(len(arguments.opponents), 1) + 1)
    return Record(options.rules_from(arguments, base, arguments.opponents), as_seed(arguments.seed))


def _resumed(arguments: argparse.Namespace) -> Record:
    if options.typed_rules(arguments) or arguments.seed is not None:
        raise ValueError("--resume takes the rules and the seed from the record.")
    record = Record.load(arguments.resume)
    if record.winner is not None:
        raise ValueError(f"The match in {arguments.resume} is over. Watch it with maumau replay.")
    return record


def _opponent_names(agents: list[str], start: Record) -> list[str]:
    seats = start.rules.num_players - 1
    if not agents and start.players:
        return list(start.players[1:])
    names = [factory_for(agent).name for agent in agents] or [OPPONENT]
    if len(names) not in (1, seats):
        raise ValueError(f"{len(names)} opponents do not fit a match of {seats + 1} players.")
    return names if len(names) == seats else names * seats
